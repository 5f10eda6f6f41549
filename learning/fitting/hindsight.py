"""Prediction errors from Rescorla-Wagner + softmax, fitted to finished trials as in Philiastides 2010."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.labels import label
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
    """How many choices there were among several options, counting every stage of a trial."""
    p_choice: np.ndarray
    """For each trial, the probability of the choice that was made. NaN without a choice among several options."""


@dataclass(frozen=True)
class Errors:
    """One value per trial, NaN where it cannot be told. The user's own labels overrule the fit's."""

    rpe: np.ndarray
    """In the task's reward units. Without a choice, against the reward rate."""
    positive: np.ndarray
    """Valence, 1 or 0: the better of two outcomes; among more, the sign of `rpe`. NaN if that cannot be told."""
    abs_rpe: np.ndarray
    """In units of the reward range. NaN without a choice, unless the user gave `expected` or `rpe`."""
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
    staged = [[offers.complete(stage) for stage in [*trial.rewarded_stages(), trial]] for trial in trials]
    stages = [stage for each in staged for stage in each]
    last = np.cumsum([len(each) for each in staged], dtype=int) - 1
    scale = RewardScale(trial.reward for trial in trials if trial.reward is not None)
    parameters = fit(MODELS["philiastides"], stages, scale, priors=True)
    course = course_of(MODELS["philiastides"], parameters, stages, scale)
    valued = list(zip(trials, scale.amount(course.expected[last, 0]).tolist(), strict=True))
    # A first pass shows the scale the largest error, so that all magnitudes are in one unit.
    for trial, value in valued:
        label(trial, value, scale)

    measures = np.full((len(trials), 6), np.nan)
    experiences: dict[tuple[int, str | None, str | None], Experience] = {}
    for row, (trial, value) in zip(measures, valued, strict=True):
        labels = label(trial, value, scale)
        row[:3] = labels.rpe, labels.positive, labels.abs_rpe
        if trial.reward is not None or trial.expected is not None:
            row[3] = labels.expected
        if trial.reward is not None and labels.rpe is not None:
            key = trial.block, trial.stimulus, trial.choice
            before = experiences.get(key, Experience())
            experiences[key] = before.after(scale.share(trial.reward), scale.size(labels.rpe))
            row[4:] = before.variance, before.smoothed_abs_rpe

    log_p = course.log_p_choices(np.array([parameters["beta"]]))[:, 0]
    p_choice = np.full(len(stages), np.nan)
    p_choice[np.flatnonzero([stage.decided for stage in stages])] = np.exp(log_p)
    fitted = Fit(parameters["alpha"], parameters["beta"], float(log_p.sum()), len(log_p), p_choice[last])
    return Errors(*measures.T, fit=fitted if len(log_p) else None)
