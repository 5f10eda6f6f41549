"""Recordings in, a validated model out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..decoders.epoch import DEFAULT_HORIZON, LabelledEpoch
from ..decoders.model_file import Model
from ..engine.engine import Engine
from ..engine.reader import LOST_TRIALS
from ..learning.fitting.hindsight import prediction_errors
from ..learning.trial import Trial
from ..schema.events import TrialEvent
from ..schema.limits import MAX_NAME
from ..schema.markers import MarkerMap
from ..schema.neural import RewpSettings
from ..streams.record import play
from ..streams.runs import Run
from .eye_run import EyeRun
from .screening import kind_of
from .training import checked_horizon, train

_READING = 0.6
"""The share of the work that is reading."""
_LABELS_SHOWN = 12


def calibrate(
    runs: Sequence[Run],
    marker_map: MarkerMap,
    *,
    method: str = "default",
    horizon: float = DEFAULT_HORIZON,
    priors: Sequence[Model] = (),
    eyes: Run | None = None,
    rewp: RewpSettings | None = None,
    progress: Progress = silent,
) -> Model:
    """Fit a model to consecutive runs of one person.

    `eyes` is a run of cued blinks and saccades. `rewp` says how the model's sessions measure the reward positivity.
    """
    horizon = checked_horizon(method, horizon, priors)
    if not runs or not runs[0].channels:
        raise InputError("There is no EEG to calibrate on. Give at least one recording that has some.")
    # The matrices are small, so more threads only wait for each other.
    with threadpool_limits(1):
        cued = EyeRun.read(eyes, runs[0].channels) if eyes else None
        evidence, lost, unmapped = gather(runs, marker_map, horizon, lambda done, step: progress(_READING * done, step))
        model = train(
            evidence,
            runs[0].channels,
            method=method,
            horizon=horizon,
            priors=priors,
            cued_eyes=cued,
            rewp=rewp,
            lost=lost,
            progress=lambda done, step: progress(_READING + (1 - _READING) * done, step),
        )
    model.quality.unmapped = unmapped
    model.quality.simulated = any(run.simulated for run in runs)
    progress(1, "Done")
    return model


def gather(
    runs: Sequence[Run], marker_map: MarkerMap, horizon: float = DEFAULT_HORIZON, progress: Progress = silent
) -> tuple[list[LabelledEpoch], Counter[str], dict[str, int]]:
    """The trials as a live session would cut them, labelled by a learner fitted to all.

    Also counts why the rest are lost, and the commonest labels that mean nothing.
    """
    events: dict[int, TrialEvent] = {}
    epochs: dict[int, LabelledEpoch | None] = {}

    def observe(event: TrialEvent, labelled: LabelledEpoch | None) -> None:
        events[event.trial] = event  # A trial with a late outcome comes twice.
        epochs.setdefault(event.trial, labelled)

    engine = Engine(runs[0].rate, runs[0].channels, marker_map, horizon=horizon, observer=observe)
    before = np.cumsum([0, *(run.sample_count for run in runs)])
    for _ in play(engine, runs):
        done = (before[engine.run - 1] + engine.signal.count) / max(1, before[-1])
        progress(min(1.0, float(done)), f"Reading {runs[engine.run - 1].name}")
    seen = [(events[number], epochs[number]) for number in sorted(events)]
    counts = engine.translator.labels()
    ignored = Counter(
        {label: counts[label] for label in engine.translator.unmapped() if not engine.translator.meaning(label)}
    )
    unmapped = {label[:MAX_NAME]: count for label, count in ignored.most_common(_LABELS_SHOWN)}
    if not seen:
        raise InputError(f"{engine.translator.no_feedback()} Map the feedback's in the marker map.")
    labelled_by_task = any(event.labels for event, _ in seen)
    if not labelled_by_task and all(event.reward is None for event, _ in seen):
        raise InputError("No feedback has a reward, so there is nothing to learn. Give each one in the marker map.")

    errors = prediction_errors([Trial.from_event(event) for event, _ in seen])
    if not labelled_by_task and len({event.reward for event, _ in seen} - {None}) == 1:
        raise InputError(
            "Every feedback has the same reward, so there is one class only. "
            "Calibration needs wins and losses: check that the marker map gives them different rewards."
            + (f" It lacks {', '.join(map(repr, unmapped))}." if unmapped else "")
        )
    trials = []
    lost = Counter({reason: count for reason, count in engine.translator.left_out.items() if reason in LOST_TRIALS})
    for (event, evidence), positive, size in zip(seen, errors.positive, errors.abs_rpe, strict=True):
        if evidence is None:
            lost[kind_of(event.reason or "no EEG")] += 1
        elif np.isnan(positive):
            lost["no reward" if event.reward is None else "neither better nor worse than expected"] += 1
        else:
            labelled = replace(evidence, positive=bool(positive), abs_rpe=None if np.isnan(size) else float(size))
            trials.append(replace(labelled, rt=event.rt, run=event.run, block=event.block))
    return trials, lost, unmapped
