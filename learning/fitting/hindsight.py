"""Prediction errors from Rescorla-Wagner + softmax, fitted to finished trials as in Philiastides 2010."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.offers import Offers
from ..models.scale import RewardScale
from ..models.uncertainty import Experience
from ..trial import Trial
from .likelihood import MODELS, course_of, fit


@dataclass(frozen=True)
class Fit:
    alpha: float
    beta: float
    """For rewards scaled to 0-1."""
    log_likelihood: float
    choices: int
    """How many trials had a choice among several options."""
    p_choice: np.ndarray
    """For each trial, the probability of the choice that was made. NaN without a choice among several options."""


@dataclass(frozen=True)
class Errors:
    """One value per trial, NaN where the trial has no reward."""

    rpe: np.ndarray
    """In the task's reward units. Without a choice, against the reward rate."""
    positive: np.ndarray
    """Valence, 1 or 0: the better of two outcomes; among more, the sign of `rpe`. NaN if that cannot be told."""
    abs_rpe: np.ndarray
    """In units of the reward range. NaN without a choice."""
    expected: np.ndarray
    """The value of the choice before the feedback, in the task's reward units."""
    variance: np.ndarray
    """Uncertainty before the feedback: the variance of a beta distribution over the choice's chance of paying."""
    smoothed_abs_rpe: np.ndarray
    """Uncertainty before the feedback: the running mean of the size of the choice's errors."""
    fit: Fit | None
    """None if no trial had a choice among several options. The errors then rest on a learning rate of 0.31."""


def prediction_errors(trials: Sequence[Trial]) -> Errors:
    """Fit one person's trials, in order, and give their errors.

    The fit has the live learner's weak priors. They matter only where the choices say little, and there keep the
    learning rate from 0 and 1, at which the errors' sizes would mean nothing.
    """
    offers = Offers()
    trials = [offers.complete(trial) for trial in trials]
    scale = RewardScale(trial.reward for trial in trials if trial.reward is not None)
    parameters = fit(MODELS["philiastides"], trials, scale, priors=True)
    course = course_of(MODELS["philiastides"], parameters, trials, scale)
    expected = scale.amount(course.expected[:, 0])

    measures = np.full((len(trials), 6), np.nan)
    experiences: dict[tuple[int, str | None, str | None], Experience] = {}
    for row, trial, value in zip(measures, trials, expected.tolist(), strict=True):
        if trial.reward is not None:
            key, rpe = (trial.block, trial.stimulus, trial.choice), trial.reward - value
            before = experiences.get(key, Experience())
            experiences[key] = before.after(scale.share(trial.reward), rpe / scale.span)
            size = None if trial.choice is None else abs(rpe) / scale.span
            row[:] = [rpe, scale.positive(trial.reward, rpe), size, value, before.variance, before.smoothed_abs_rpe]

    log_p = course.log_p_choices(np.array([parameters["beta"]]))[:, 0]
    p_choice = np.full(len(trials), np.nan)
    p_choice[np.flatnonzero([trial.decided for trial in trials])] = np.exp(log_p)
    fitted = Fit(parameters["alpha"], parameters["beta"], float(log_p.sum()), len(log_p), p_choice)
    return Errors(*measures.T, fit=fitted if len(log_p) else None)
