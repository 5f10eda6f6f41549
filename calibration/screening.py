"""Bad channels, eye movements and artifacts in the calibration trials. No label is looked at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..common.errors import InputError
from ..decoders.artifacts import ArtifactRejector, RejectedError
from ..decoders.epoch import LabelledEpoch
from ..decoders.eyes import blink_sum, blinked, from_cued_run
from ..decoders.montage import Montage
from ..decoders.training.state import TrainingState
from ..decoders.training.statistics import loudness_weight, power, prewhiten, regressors
from ..decoders.training.trials import TrainingTrials

_SURVEYED = 100
"""How many trials, spread over the whole, are enough to find a channel that is bad in most."""


@dataclass(frozen=True)
class Screened:
    experience: TrainingState
    """Of the good channels and the eyes, with no trials in it yet."""
    trials: TrainingTrials
    bad_channels: dict[str, str]
    lapsed: dict[str, str]
    """Channels that were left out for part of the time."""
    rejected: Counter[str]
    blinks: np.ndarray
    """(2, 2): the trials without and with a blink, for losses and for wins."""


def screen(
    evidence: Sequence[LabelledEpoch], channels: Sequence[str], horizon: float, cued: np.ndarray | None
) -> Screened:
    """`cued` is the binned signal of a run of cued eye movements."""
    bad = _bad_channels(evidence, Montage(channels), horizon)
    good = [at for at in range(len(channels)) if at not in bad]
    bad_channels = {channels[at]: reason for at, reason in sorted(bad.items())}
    if not good:
        raise InputError("Every channel is flat, missing or noisy in most trials. Check the recording and its rig.")
    if bad:
        evidence = [replace(each, epoch=each.epoch[:, good], background=each.background[:, good]) for each in evidence]
    experience = _with_blinks(evidence, Montage([channels[at] for at in good]), horizon)
    if cued is not None:
        experience.cued_eyes = from_cued_run(cued[:, good])
    montage, random = experience.montage, np.random.default_rng(0)
    guard = ArtifactRejector(montage).expect(experience.eyes, _usual_scatter(evidence, experience), len(evidence))

    kept, rejected, lapsed, blinks = [], Counter[str](), {}, np.zeros((2, 2), int)
    for trial in evidence:
        faults, blink = guard.faults(trial.epoch), False
        try:
            epoch, mask = guard.clean(trial.epoch), guard.mask(faults | guard.left_out)
            epoch, background = (guard.fill_for_learning(part, mask, random) for part in (epoch, trial.background))
            blink = blinked(epoch, montage)
            kept.append((epoch, regressors(trial, blink), trial.abs_rpe, prewhiten(background)))
        except RejectedError as rejection:
            rejected[kind_of(str(rejection))] += 1
            blink = str(rejection) == "blink"
        blinks[int(bool(trial.positive)), int(blink)] += 1
        guard.watch(faults)
        lapsed |= {montage.names[at]: reason for at, reason in guard.left_out.items()}
    return Screened(experience, _weighted(kept, guard.nuisances), bad_channels, lapsed, rejected, blinks)


def kind_of(reason: str) -> str:
    """A trial's reason without its particulars."""
    return reason.partition(":")[0]


def _with_blinks(evidence: Sequence[LabelledEpoch], montage: Montage, horizon: float) -> TrainingState:
    experience = TrainingState.empty(montage, horizon)
    for trial in evidence:
        experience.blinks += blink_sum(trial.background, montage)
    return experience


def _bad_channels(evidence: Sequence[LabelledEpoch], montage: Montage, horizon: float) -> dict[int, str]:
    surveyed = evidence[:: max(1, len(evidence) // _SURVEYED)]
    guard = ArtifactRejector(montage).expect(_with_blinks(surveyed, montage, horizon).eyes)
    found: dict[int, Counter[str]] = {}
    for trial in surveyed:
        for at, reason in guard.faults(trial.epoch).items():
            found.setdefault(at, Counter())[reason] += 1
    return {at: reasons.most_common(1)[0][0] for at, reasons in found.items() if reasons.total() * 2 > len(surveyed)}


def _usual_scatter(evidence: Sequence[LabelledEpoch], experience: TrainingState) -> np.ndarray:
    """From the calmer trials, so that artifacts and a channel that fails halfway do not come to seem usual."""
    epochs = np.array([trial.epoch for trial in evidence])
    epochs -= epochs.mean(axis=1, keepdims=True)
    whole = ~np.isnan(epochs).any(axis=(1, 2))
    epochs = epochs[whole] if whole.sum() * 4 > len(whole) else np.nan_to_num(epochs)
    nuisances = experience.montage.nuisances(experience.eyes)
    variances = np.array([(epoch - epoch @ nuisances @ nuisances.T).var(axis=0) for epoch in epochs])
    worst = (variances / (np.median(variances, axis=0) + 1e-9)).max(axis=1)
    calm = epochs[worst <= max(9, np.quantile(worst, 0.3))].reshape(-1, epochs.shape[2])
    return calm.T @ calm / len(calm) * len(evidence)


def _weighted(
    kept: list[tuple[np.ndarray, list[float], float | None, np.ndarray]], nuisances: np.ndarray
) -> TrainingTrials:
    def weights(pieces: Sequence[np.ndarray]) -> list[float]:
        powers = [power(piece, nuisances) for piece in pieces]
        usual = float(np.median(powers)) if powers else 0
        return [loudness_weight(each, usual) for each in powers]

    epochs, design, sizes, backgrounds = zip(*kept, strict=True) if kept else ((),) * 4
    return TrainingTrials(
        np.array(epochs),
        np.array(design, float).reshape(-1, 4),
        np.array(weights([epoch - epoch.mean(axis=0) for epoch in epochs])),
        np.array(sizes, float),
        list(zip(backgrounds, weights(backgrounds), strict=True)),
    )
