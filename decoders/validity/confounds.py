"""What else could make a decoder beat chance, and what to change in the task so that it cannot.

A confounded decoder still tells the outcomes apart, so it is not weak. But it is no evidence of reward processing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...common.channels import mastoids
from ...schema.neural import Score
from ..chance import Stretches, centred
from ..epoch import BASELINE, STEP, LabelledEpoch, bin_times
from ..eyes import blinked
from ..montage import Montage
from .covariates import POSITION, RESPONSE_TIME, SURPRISE, controls, explains, survives
from .patterns import EYES, REACH, SENSORY, named, pattern_evidence

RARE = 1 / 3
"""An outcome that comes less often than this evokes a P300 by its rarity, as the target of an oddball task does."""
P300_SITE, P300_ONSET, P300_SDS = "CPz", 0.25, 0.75
"""Where the P300 is measured, from how many seconds on, and the standard errors by which the rare outcome must be
the more positive. A P300 that a decoder can read nearly always passes this, and a small true effect seldom does."""

ADVICE = {
    SURPRISE: "One outcome is rarer or less expected than the other, and the P300 follows surprise whatever its sign. "
    "Make wins and losses about equally likely, and mark the choices, so that the size of the error can be held "
    "constant.",
    RESPONSE_TIME: "The EEG that follows the cue or the response overlaps the feedback's by an amount that changes "
    "with the response time. Wait 1 s or more, with jitter, between the response and the feedback.",
    POSITION: "The response changes over the first trials of each block, and so do the outcomes. "
    "Use longer blocks, or let the better option change within a block.",
    EYES: "Wins and losses differ most in the pattern that the eyes make. Show both small and at the point of "
    "fixation, ask the participant to keep looking there, and calibrate with a run of cued eye movements.",
    SENSORY: "Wins and losses differ within 200 ms or over the visual cortex, which points to the feedback's colour, "
    "brightness, shape or sound. Match these between outcomes, or swap them between runs.",
}


@dataclass(frozen=True)
class TaskVariables:
    """What the markers say of some trials. Each array is (trials,), in order of time, with NaN where they do not."""

    positive: np.ndarray
    abs_rpe: np.ndarray
    rt: np.ndarray
    blocks: np.ndarray
    """Changes with each block or run."""

    @classmethod
    def of(cls, trials: Sequence[LabelledEpoch]) -> Self:
        columns = [(each.positive, each.abs_rpe, each.rt, each.run, each.block) for each in trials]
        table = np.array(columns, float).reshape(-1, 5)
        blocks = np.diff(table[:, 3:], axis=0, prepend=table[:1, 3:]).any(axis=1).cumsum()
        return cls(table[:, 0], table[:, 1], table[:, 2], blocks)

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches.of(self.blocks)


def valence_confounds(scores: np.ndarray, epochs: np.ndarray, montage: Montage, variables: TaskVariables) -> list[str]:
    """The other accounts of valence that cannot be ruled out.

    `scores`, (trials,), come from fits that never saw their trial. `epochs` is (trials, bins, channels), cleaned.
    """
    positive, times = variables.positive, bin_times(epochs.shape[1] * STEP - BASELINE)
    groups = variables.stretches.steadied(scores, positive).groups()
    held = controls(scores, positive, groups, abs_rpe=variables.abs_rpe, rt=variables.rt, blocks=variables.blocks)
    found = [name for name, control in held.items() if explains([control])]
    ruled_out = SURPRISE in held and survives([held[SURPRISE]])
    if not ruled_out and SURPRISE not in found and like_an_oddball(epochs, times, montage.names, positive, groups):
        found.insert(0, SURPRISE)
    # Whole blinks are projected out and have a warning of their own. Left in, they would drown the small movements.
    calm = np.array([not blinked(epoch, montage) for epoch in epochs])
    return found + named(pattern_evidence(epochs[calm], times, montage.names, positive[calm], groups[calm]))


def magnitude_confounds(scores: np.ndarray, variables: TaskVariables) -> list[str]:
    """The other accounts of magnitude that cannot be ruled out, given held-out scores, (trials,)."""
    groups = variables.stretches.groups(variables.positive)
    held = controls(scores, variables.abs_rpe, groups, rt=variables.rt, blocks=variables.blocks)
    return [name for name, control in held.items() if explains([control])]


def like_an_oddball(
    epochs: np.ndarray, times: np.ndarray, channels: Sequence[str], positive: np.ndarray, groups: np.ndarray
) -> bool:
    """Whether one outcome is rare and the difference may be its P300. The arguments are those of `pattern_evidence`.

    Rare losses that are more negative than wins cannot be, and that is how the reward positivity looks.
    """
    wins, montage = float(positive.mean()), Montage(channels)
    if RARE <= wins <= 1 - RARE:
        return False
    near = montage.around(P300_SITE, REACH)
    if not montage.on_crown:
        return True
    site = near / near.sum()
    if reference := mastoids(channels) or (list(range(montage.size)) if montage.averaged else []):
        site[reference] -= 1 / len(reference)
    waves, late = epochs @ site, times >= P300_ONSET
    amplitudes = waves[:, late].mean(axis=1) - waves[:, times < 0].mean(axis=1) if late.any() else waves[:, -1]
    rarity, amplitudes = math.copysign(1, 0.5 - wins) * centred(positive, groups), centred(amplitudes, groups)
    return bool(rarity @ amplitudes > P300_SDS * np.linalg.norm(rarity) * amplitudes.std())


def qualification(confounds: Sequence[str]) -> str:
    """The words that follow a claim of beating chance.

    >>> qualification(["surprise", "eye movements"]), qualification([])
    (', but surprise and eye movements cannot be ruled out', '')
    """
    return f", but {' and '.join(confounds)} cannot be ruled out" if confounds else ""


def warning(measure: str, confound: str) -> str:
    """A confound of `Valence` or `Magnitude`, and what to change in the task."""
    return f"{measure} may be due to {confound}. {ADVICE[confound]}"


def warnings(valence: Score | None, magnitude: Score | None) -> list[str]:
    """One `warning` for each confound of the two verdicts."""
    scores = {"Valence": valence, "Magnitude": magnitude}
    return [warning(measure, name) for measure, score in scores.items() if score for name in score.confounds]
