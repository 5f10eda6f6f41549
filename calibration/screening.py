"""Finds bad channels, eye movements and artifacts in the calibration trials, without looking at any label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..common.errors import InputError
from ..decoders.artifacts import ArtifactRejector, RejectedError
from ..decoders.epoch import LabelledEpoch
from ..decoders.eyes import blink_sum, blinked
from ..decoders.montage import Montage
from ..decoders.training.state import TrainingState
from ..decoders.training.statistics import REGRESSORS, loudness_weight, power, prewhiten, regressors
from ..decoders.training.trials import TrainingTrials
from ..decoders.validity.confounds import TaskVariables
from .eye_run import EyeRun

_SURVEYED = 100
"""How many trials, spread over the whole, are enough to find a channel that is bad in most."""
_CALM_VARIANCE, _CALMEST_SHARE = 9.0, 0.3
"""A trial is calm if no channel has three times its median SD, or if it is among this share of the calmest."""


@dataclass(frozen=True)
class Screened:
    """The trials that are fit to train on, and what was found on the way."""

    state: TrainingState
    """Of the good channels and the eyes, with no trials in it yet."""
    trials: TrainingTrials
    bad_channels: dict[str, str]
    lapsed: dict[str, str]
    """Channels that were left out for part of the time."""
    rejected: Counter[str]
    """How many trials were left out, by reason."""
    blinks: np.ndarray
    """(2, 2): the trials without and with a blink, for losses and for wins."""


def screen(labelled: Sequence[LabelledEpoch], channels: Sequence[str], horizon: float, cued: EyeRun | None) -> Screened:
    """Clean the trials in order, as a live session would, once the channels that are bad in most are dropped."""
    bad = _bad_channels(labelled, Montage(channels), horizon)
    good = [at for at in range(len(channels)) if at not in bad]
    bad_channels = {channels[at]: reason for at, reason in sorted(bad.items())}
    if not good:
        raise InputError("Every channel is flat, missing or noisy in most trials. Check the recording and its rig.")
    if bad:
        labelled = [replace(each, epoch=each.epoch[:, good], background=each.background[:, good]) for each in labelled]
    state = _with_blinks(labelled, Montage([channels[at] for at in good]), horizon)
    if cued is not None:
        state.cued_eyes = cued.pick(good).components(state.montage)
    montage, random = state.montage, np.random.default_rng(0)
    rejector = ArtifactRejector(montage).expect(state.eyes, _usual_scatter(labelled, state), len(labelled))

    kept, rejected, lapsed, blinks = [], Counter[str](), {}, np.zeros((2, 2), int)
    for trial in labelled:
        faults, blink = rejector.faults(trial.epoch), False
        try:
            epoch, _ = rejector.clean(trial.epoch)
            mask = rejector.mask(faults | rejector.left_out)
            epoch, background = (rejector.fill_for_learning(part, mask, random) for part in (epoch, trial.background))
            blink = blinked(epoch, montage)
            kept.append((replace(trial, epoch=epoch, background=prewhiten(background)), blink))
        except RejectedError as rejection:
            rejected[kind_of(str(rejection))] += 1
            blink = str(rejection) == "blink"
        blinks[int(bool(trial.positive)), int(blink)] += 1
        rejector.watch(faults)
        lapsed |= {montage.names[at]: reason for at, reason in rejector.left_out.items()}
    return Screened(state, _weighted(kept, rejector.nuisances), bad_channels, lapsed, rejected, blinks)


def kind_of(reason: str) -> str:
    """A trial's reason without its particulars."""
    return reason.partition(":")[0]


def _with_blinks(labelled: Sequence[LabelledEpoch], montage: Montage, horizon: float) -> TrainingState:
    """An empty state that knows the topography of these trials' blinks."""
    state = TrainingState.empty(montage, horizon)
    for trial in labelled:
        state.blinks += blink_sum(trial.background, montage)
    return state


def _bad_channels(labelled: Sequence[LabelledEpoch], montage: Montage, horizon: float) -> dict[int, str]:
    """The channels that are at fault in most trials, each with its commonest fault."""
    surveyed = labelled[:: max(1, len(labelled) // _SURVEYED)]
    rejector = ArtifactRejector(montage).expect(_with_blinks(surveyed, montage, horizon).eyes)
    found: dict[int, Counter[str]] = {}
    for trial in surveyed:
        for at, reason in rejector.faults(trial.epoch).items():
            found.setdefault(at, Counter())[reason] += 1
    return {at: reasons.most_common(1)[0][0] for at, reasons in found.items() if reasons.total() * 2 > len(surveyed)}


def _usual_scatter(labelled: Sequence[LabelledEpoch], state: TrainingState) -> np.ndarray:
    """The summed covariance of the channels, from calm trials, so that artifacts do not come to seem usual."""
    epochs = np.array([trial.epoch for trial in labelled])
    epochs -= epochs.mean(axis=1, keepdims=True)
    whole = ~np.isnan(epochs).any(axis=(1, 2))
    epochs = epochs[whole] if whole.sum() * 4 > len(whole) else np.nan_to_num(epochs)
    nuisances = state.montage.nuisances(state.eyes)
    variances = np.array([(epoch - epoch @ nuisances @ nuisances.T).var(axis=0) for epoch in epochs])
    worst = (variances / (np.median(variances, axis=0) + 1e-9)).max(axis=1)
    calm = epochs[worst <= max(_CALM_VARIANCE, np.quantile(worst, _CALMEST_SHARE))].reshape(-1, epochs.shape[2])
    return calm.T @ calm / len(calm) * len(labelled)


def _weighted(kept: list[tuple[LabelledEpoch, bool]], nuisances: np.ndarray) -> TrainingTrials:
    """Clean trials, each with whether it holds a blink, weighted so that the loudest count for less."""

    def weights(pieces: Sequence[np.ndarray]) -> list[float]:
        powers = [power(piece, nuisances) for piece in pieces]
        usual = float(np.median(powers)) if powers else 0
        return [loudness_weight(each, usual) for each in powers]

    trials = [trial for trial, _ in kept]
    backgrounds, variables = [trial.background for trial in trials], TaskVariables.of(trials)
    return TrainingTrials(
        epochs=np.array([trial.epoch for trial in trials]),
        design=np.array([regressors(trial, blink) for trial, blink in kept], float).reshape(-1, REGRESSORS),
        weights=np.array(weights([trial.epoch - trial.epoch.mean(axis=0) for trial in trials])),
        sizes=variables.abs_rpe,
        backgrounds=list(zip(backgrounds, weights(backgrounds), strict=True)),
        rt=variables.rt,
        blocks=variables.blocks,
    )
