"""Recordings in, a validated model out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..decoders import moments
from ..decoders.epoch import DEFAULT_HORIZON, Evidence
from ..decoders.model import Model
from ..engine.engine import Engine
from ..learning.hindsight import prediction_errors
from ..learning.trial import Trial
from ..schema.events import TrialEvent
from ..schema.markers import MarkerMap
from ..schema.neural import Quality, Score
from ..streams.runs import Run, play


def calibrate(
    runs: Sequence[Run],
    marker_map: MarkerMap,
    *,
    method: str = "default",
    horizon: float = DEFAULT_HORIZON,
    priors: Sequence[Model] = (),
    eyes: Run | None = None,
    progress: Progress = silent,
) -> Model:
    from scipy.stats import mannwhitneyu

    seen: list[tuple[TrialEvent, Evidence | None]] = []
    channels = list(runs[0].channels)
    progress(0, "Reading")
    engine = Engine(runs[0].rate, channels, marker_map, horizon=horizon, observer=lambda *pair: seen.append(pair))
    for _ in play(engine, runs):
        pass
    errors = prediction_errors(
        [Trial(tuple(e.options or ()), e.choice, e.reward, e.stimulus, e.rt, e.block) for e, _ in seen]
    )
    trials = [
        replace(evidence, positive=bool(positive), abs_rpe=None if np.isnan(size) else float(size))
        for (_, evidence), positive, size in zip(seen, errors.positive, errors.abs_rpe, strict=True)
        if evidence is not None and not np.isnan(positive)
    ]
    labels = np.array([trial.positive for trial in trials], bool)
    if min(labels.sum(), (~labels).sum()) < 5:
        raise InputError("Calibration needs at least 5 positive and 5 negative trials. Check the marker map.")

    def fit(indices: np.ndarray) -> dict[str, np.ndarray]:
        sums = moments.empty(len(channels), horizon)
        for index in indices:
            moments.add(sums, trials[index])
        return sums

    progress(0.7, "Validating")
    everything, scores = np.arange(len(trials)), np.zeros(len(trials))
    for fold in np.array_split(everything, 5):
        weights, mean = moments.solve(fit(np.setdiff1d(everything, fold)), horizon)
        scores[fold] = [np.vdot(weights[0], moments.centre(trials[i].epoch) - mean) for i in fold]
    test = mannwhitneyu(scores[labels], scores[~labels], alternative="greater")
    pairs = labels.sum() * (~labels).sum()
    auc, margin = test.statistic / pairs, 1.96 * np.sqrt((len(labels) + 1) / 12 / pairs)
    valence = Score(
        auc=auc,
        low=max(0, auc - margin),
        high=min(1, auc + margin),
        trials=len(labels),
        beats_chance=auc - margin > 0.5,
    )
    quality = Quality(
        method=method,
        horizon=horizon,
        channels=channels,
        trials=len(trials),
        weak=not valence.beats_chance,
        simulated=any(run.simulated for run in runs),
        valence=valence,
    )
    progress(1, "Done")
    return Model(quality, fit(everything))
