"""Earlier models as a start for a new one, whatever their montage and horizon."""

from collections.abc import Sequence

import numpy as np

from ..common.channels import electrode
from ..common.errors import InputError
from ..decoders.epoch import LabelledEpoch, bin_count
from ..decoders.eyes import removal
from ..decoders.fingerprints import fingerprints, repeats
from ..decoders.model_file import Model
from ..decoders.montage import Montage
from ..decoders.training.state import PriorEffects
from ..decoders.training.statistics import regress

_REACH = 0.09
"""The SD, in metres, of the kernel by which an effect is interpolated from one montage to another."""
_COMMON, _NOISE = 0.5, 0.02
"""Relative to that kernel, the variance that all channels share, and that of each channel's own noise."""


def carry_over(priors: Sequence[Model], montage: Montage, horizon: float) -> PriorEffects:
    """The effects that each model measured, without its eyes' share, interpolated to this montage."""
    effects = np.zeros((len(priors), 2, bin_count(horizon), montage.size), np.float32)
    errors = np.zeros((len(priors), 2))
    for index, prior in enumerate(priors):
        state = prior.state()
        gram, cross = state.sums.gram, state.sums.cross[:, : effects.shape[2]]
        measured, errors[index] = regress(gram, cross.reshape(len(gram), -1))
        measured = measured.reshape(2, *cross.shape[1:])
        scatter = state.sums.scatter
        ridge = (1e-3 * np.trace(scatter) / len(scatter) + 1e-6) * np.eye(len(scatter))
        measured = measured @ removal(state.eyes, scatter + ridge)
        effects[index, :, : cross.shape[1]] = measured @ _interpolation(state.montage, montage, index + 1)
    return PriorEffects(effects, errors)


def has_seen(prior: Model, labelled: Sequence[LabelledEpoch], channels: Sequence[str]) -> bool:
    """Whether the model learned from some of these very trials, which would flatter the validation."""
    names, first = [*map(electrode, channels)], electrode(prior.quality.channels[0])
    if first not in names:
        return False
    known, column = np.unique(prior.arrays["prints"], axis=0), names.index(first)
    return bool(
        repeats(np.vstack([known, fingerprints(trial.epoch[:, column] for trial in labelled)]))[len(known) :].any()
    )


def _interpolation(old: Montage, new: Montage, number: int) -> np.ndarray:
    """Gaussian process weights, (old channels, new channels). A channel that both montages have is copied."""
    between = Montage([*old.names, *new.names]).closeness(_REACH)[: old.size, old.size :]
    between *= np.outer(old.placed, new.placed)
    weights = np.linalg.solve(old.closeness(_REACH) + _COMMON + _NOISE * np.eye(old.size), between + _COMMON)
    same = np.equal.outer([*map(electrode, old.names)], [*map(electrode, new.names)])
    if not same.any() and not between.any():
        raise InputError(
            f"Prior {number} shares no channel with these runs, and their names give no positions. Leave it out."
        )
    return np.where(same.any(axis=0), same, weights)
