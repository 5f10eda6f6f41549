"""What else could explain a finding. The checks are calibration's, made for each person and pooled over a group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..decoders.epoch import DEFAULT_HORIZON, STEP, bin_times
from ..decoders.validity.confounds import like_an_oddball
from ..decoders.validity.covariates import SURPRISE, Control, controls, explains, survives
from ..decoders.validity.patterns import named, pattern_evidence
from .conditions import blocks, column
from .philiastides.sweep import TRIALS_AT_ONCE
from .preprocessing.epochs import Epochs

JUDGED_UNTIL = {"early": 0.28, "late": DEFAULT_HORIZON + 0.02}
"""Seconds after feedback up to which the pattern of a component is judged. It is the end of its latest window."""


@dataclass(frozen=True)
class Checks:
    """One person's evidence on the confounds of one finding."""

    controls: dict[str, Control]
    """The effect with each covariate held constant."""
    patterns: dict[str, float] = field(default_factory=dict)
    """Log Bayes factors for eye movements and for sensory responses, against reward."""
    oddball: bool = False
    """Whether one outcome is rare, and the effect looks like its P300."""


def check_valence(amplitudes: np.ndarray, trials: pd.DataFrame, strata: np.ndarray) -> Checks:
    """Hold |RPE|, response time and position constant in turn. `amplitudes` and `strata` are (trials,)."""
    covariates = {"abs_rpe": column(trials, "abs_rpe"), "rt": column(trials, "rt"), "blocks": blocks(trials)}
    return Checks(controls(amplitudes, column(trials, "positive"), strata, **covariates))


def check_magnitude(amplitudes: np.ndarray, trials: pd.DataFrame, strata: np.ndarray) -> Checks:
    """Hold response time and position constant in turn."""
    size = column(trials, "abs_rpe")
    return Checks(controls(amplitudes, size, strata, rt=column(trials, "rt"), blocks=blocks(trials)))


def with_pattern(checks: Checks, epochs: Epochs, positive: np.ndarray, strata: np.ndarray, period: str) -> Checks:
    """Add where and when wins differ from losses, up to the end of the early or the late range."""
    times, some = bin_times(JUDGED_UNTIL[period]), slice(TRIALS_AT_ONCE)
    # Each bin is a weighted mean of the samples within a step of its centre.
    weights = np.clip(1 - np.abs(epochs.times[:, None] - times) / STEP, 0, None)
    binned = (epochs.data[some] @ (weights / weights.sum(axis=0)).astype(np.float32)).mT
    arguments = binned, times, epochs.channels, positive[some], strata[some]
    return replace(checks, patterns=pattern_evidence(*arguments), oddball=like_an_oddball(*arguments))


def confounds(people: Sequence[Checks]) -> list[str]:
    """The names of the other accounts that these people's data cannot rule out."""
    held: dict[str, list[Control]] = {}
    patterns: dict[str, float] = {}
    for person in people:
        for name, control in person.controls.items():
            held.setdefault(name, []).append(control)
        for name, nats in person.patterns.items():
            patterns[name] = patterns.get(name, 0) + nats
    found = [name for name, each in held.items() if explains(each)]
    oddball = 2 * sum(person.oddball for person in people) > len(people)
    if oddball and SURPRISE not in found and not (SURPRISE in held and survives(held[SURPRISE])):
        found.insert(0, SURPRISE)
    return found + named(patterns)
