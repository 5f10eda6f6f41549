"""What the choices say: the learner's fit, staying and switching, and uncertainty (Philiastides et al. 2010)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...learning.fitting.hindsight import Errors
from ...learning.fitting.likelihood import MODELS, course_of, fit
from ...learning.models.scale import RewardScale
from ...learning.models.uncertainty import Experience
from ...learning.trial import Trial
from ..conditions import GROUPS, UNSIZED, column
from ..statistics import Numbers, across_people, correlation, mean_known, standard_error
from ..unsupported import Unsupported

MIN_CHOICES = 20
"""With fewer, the priors would decide the learner's fit."""
NO_CHOICES = "The markers give no choices, so no learner can be fitted and prediction errors have no size."
CALIBRATION_BINS = 10
UNCERTAINTIES = ("variance", "smoothed_abs_rpe")
WIN_CHANCES = (0.5, 0.65, 0.75, 0.85, 0.9)
"""The options for which the course of uncertainty is simulated."""


def stays(trials: Sequence[Trial]) -> np.ndarray:
    """1 if a choice was made again when it was next on offer, 0 if not, NaN if it never was."""
    stayed = np.full(len(trials), np.nan)
    waiting: dict[tuple[int, str | None, str | None], int] = {}
    for index, trial in enumerate(trials):
        if trial.decided:
            for option in trial.options:
                if (earlier := waiting.pop((trial.block, trial.stimulus, option), None)) is not None:
                    stayed[earlier] = option == trial.choice
            waiting[trial.block, trial.stimulus, trial.choice] = index
    return stayed


def learner(trials: Sequence[Trial], errors: Errors) -> Numbers:
    """The fit, and how well a fit to the first half of the choices forecasts the second."""
    if errors.fit is None:
        raise Unsupported(NO_CHOICES)
    if errors.fit.choices < MIN_CHOICES:
        raise Unsupported(f"There are {errors.fit.choices} choices; a learner needs {MIN_CHOICES}.")
    decided = [index for index, trial in enumerate(trials) if trial.decided]
    offered = np.array([len(trials[index].options) for index in decided])
    half = len(decided) // 2
    model, scale = MODELS["philiastides"], RewardScale(t.reward for t in trials if t.reward is not None)
    early = fit(model, trials[: decided[half]], scale, priors=True)
    forecast = course_of(model, early, trials, scale).log_p_choices(np.array([early["beta"]]))[half:, 0]

    course = course_of(model, {"alpha": errors.fit.alpha}, trials, scale)
    chances = np.exp(course.advantage[:, 0] * errors.fit.beta) * np.repeat(errors.fit.p_choice[decided], offered)
    taken = np.array([option == trials[index].choice for index in decided for option in trials[index].options])
    # Where several options share the highest chance, each is a fraction of a hit.
    favourite = chances >= np.repeat(np.maximum.reduceat(chances, course.starts), offered) - 1e-9
    bins = np.minimum((chances * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts, forecasts, observed = (np.bincount(bins, each, CALIBRATION_BINS) for each in (None, chances, taken))
    return {
        "alpha": errors.fit.alpha,
        "beta": errors.fit.beta,
        "choices": errors.fit.choices,
        "log_likelihood": errors.fit.log_likelihood,
        "pseudo_r2": 1 + errors.fit.log_likelihood / np.log(offered).sum(),
        "held_out_pseudo_r2": 1 + forecast.sum() / np.log(offered[half:]).sum(),
        "accuracy": np.mean(favourite[taken] / np.add.reduceat(favourite.astype(int), course.starts)),
        "chance": np.mean(1 / offered),
        "calibration": {"count": counts, "forecast": forecasts, "observed": observed},
    }


def pool_learner(people: Sequence[Numbers]) -> Numbers:
    """Means over people, and the calibration of all their choices together."""
    means = {name: np.mean([person[name] for person in people]) for name in people[0] if name != "calibration"}
    count, forecast, observed = np.sum([list(person["calibration"].values()) for person in people], axis=0)
    seen = count > 0
    calibration = {
        "count": count[seen],
        "forecast": forecast[seen] / count[seen],
        "observed": observed[seen] / count[seen],
    }
    return means | {"people": len(people), "calibration": calibration}


def staying(trials: pd.DataFrame) -> Numbers:
    """Figure 6: the chance of staying after each group of errors, and the size of errors before stays and switches."""
    stay, size, positive = (column(trials, name) for name in ("stay", "abs_rpe", "positive"))
    if (count := np.isfinite(stay).sum()) < MIN_CHOICES:
        reason = f"A choice came on offer again {count} times; {MIN_CHOICES} are needed."
        raise Unsupported(reason if any(trials["choice"].notna()) else NO_CHOICES)
    p_stay = {group: mean_known(stay[trials["group"] == group]) for group in GROUPS}
    before = {}
    for sign, valence in enumerate(UNSIZED):
        p_stay[valence] = mean_known(stay[positive == sign])
        for stayed, act in enumerate(("switch", "stay")):
            before[f"{valence}_{act}"] = mean_known(size[(positive == sign) & (stay == stayed)])
    return {"p_stay": p_stay, "abs_rpe_before": before}


def pool_staying(people: Sequence[Numbers]) -> Numbers:
    """Means and standard errors over people, with the paper's three t-tests."""

    def each(part: str, name: str) -> np.ndarray:
        return np.array([person[part][name] for person in people])

    pooled: Numbers = {
        part: {name: {"mean": mean_known(each(part, name)), "se": standard_error(each(part, name))} for name in names}
        for part, names in people[0].items()
    }
    differences = {"p_stay_positive_less_negative": each("p_stay", "positive") - each("p_stay", "negative")}
    for valence in UNSIZED:
        stay, switch = (each("abs_rpe_before", f"{valence}_{act}") for act in ("stay", "switch"))
        differences[f"abs_rpe_{valence}_stay_less_switch"] = stay - switch
    return pooled | {"tests": {name: across_people(values) for name, values in differences.items()}}


def uncertainty(trials: pd.DataFrame, errors: Errors) -> Numbers:
    """Figure S1: whether the size of the errors is only uncertainty under another name."""
    if errors.fit is None:
        raise Unsupported(NO_CHOICES)
    found = {name: correlation(errors.abs_rpe, column(trials, name)) for name in UNCERTAINTIES}
    if errors.fit.choices < MIN_CHOICES or np.isnan(list(found.values())).all():
        raise Unsupported("There are too few choices, or their errors are all of one size.")
    return found | {"alpha": errors.fit.alpha}


def pool_uncertainty(people: Sequence[Numbers]) -> Numbers:
    """The correlations across people, and the simulated course of uncertainty at their mean learning rate."""
    alpha = float(np.mean([person["alpha"] for person in people]))
    return {
        "correlation_with_abs_rpe": {name: across_people(person[name] for person in people) for name in UNCERTAINTIES},
        "simulated": {str(chance): _learning_paths(chance, alpha) for chance in WIN_CHANCES},
    }


def _learning_paths(chance: float, alpha: float, paths: int = 250, samples: int = 40) -> Numbers:
    """The mean course of both measures for an option that pays with this chance."""
    courses = np.empty((paths, samples, len(UNCERTAINTIES)))
    for course, wins in zip(courses, np.random.default_rng(0).random((paths, samples)) < chance, strict=True):
        experience, value = Experience(), 0.5
        for sample, win in enumerate(wins.tolist()):
            course[sample] = experience.variance, experience.smoothed_abs_rpe
            experience, value = experience.after(win, win - value), value + alpha * (win - value)
    return dict(zip(UNCERTAINTIES, courses.mean(axis=0).T, strict=True))
