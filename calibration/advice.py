"""What the experimenter should make of a calibration: its confounds, its warnings, and whether to record more."""

import math

import numpy as np
from scipy import special, stats

from ..decoders import positivity
from ..decoders.epoch import DEFAULT_HORIZON
from ..decoders.methods.protocol import EARLY, MAGNITUDE, VALENCE
from ..decoders.validity import confounds
from ..decoders.validity.patterns import SENSORY
from ..schema.neural import Quality, RewpSettings, Score
from .screening import Screened

WORTHWHILE = 0.015
"""A gain in AUC that is worth doubling the calibration for."""
SMALLEST_USUAL_AUC = 0.6
"""An interval that ends below this rules out an effect of the usual size, whose AUC is near 0.65."""
SWAPPED_Z = 3.0
"""Standard errors by which the reward positivity must have the wrong sign to cast doubt on the marker map."""


def advise(
    quality: Quality, screened: Screened, scores: np.ndarray, rewp: RewpSettings, stale_priors: list[int]
) -> Quality:
    """A summary with its confounds, its measure of the reward positivity, its advice and its warnings filled in.

    `scores` holds the held-out scores of any method, (rows, trials). `stale_priors` numbers those that were left out.
    """
    measure, unmeasured = positivity.for_model(rewp, [*quality.channels, *quality.bad_channels], quality)
    quality = quality.model_copy(update=_qualified(quality, screened, scores) | positivity.quality_fields(measure))
    quality.advice = another_run(quality)
    quality.warnings = _warnings(quality, screened, stale_priors) + ([unmeasured] if unmeasured else [])
    return quality


def another_run(quality: Quality) -> str | None:
    """Whether another calibration run is worth recording, in words."""
    if (score := quality.valence) is None:
        return None
    if quality.weak:
        if score.high < SMALLEST_USUAL_AUC:
            return "Probably not: an effect of the usual size would have shown. Check the electrodes and the markers."
        return "Yes: these trials are too few to tell a usual effect from chance."
    gain = expected_gain(quality)
    if gain >= WORTHWHILE:
        return f"Yes: by the curve so far, twice the trials would add about {gain:.2f} to the AUC."
    return f"Hardly: by the curve so far, twice the trials would add less than {WORTHWHILE + 0.005:.2f} to the AUC."


def expected_gain(quality: Quality) -> float:
    """The AUC that twice the trials would add. For a matched filter, 1 / d′² is a straight line in 1 / trials."""
    points = [point for point in quality.curve if point.valence > 0.52]
    if len(points) < 2:
        return WORTHWHILE
    trials = np.array([point.trials for point in points])
    separations = special.ndtri(np.minimum([point.valence for point in points], 0.999))
    slope, floor = np.polyfit(1 / trials, separations**-2, 1, w=separations**3 * np.sqrt(trials))
    slope, floor = max(slope, 0), max(floor, separations[-1] ** -2 / 4)
    now, then = (special.ndtr(1 / math.sqrt(floor + slope / count)) for count in (quality.trials, 2 * quality.trials))
    return float(then - now)


def _qualified(quality: Quality, screened: Screened, scores: np.ndarray) -> dict[str, Score]:
    """The verdicts that beat chance, by their field, each with the confounds that cannot be ruled out."""
    trials = screened.trials
    variables = confounds.TaskVariables(trials.positive.astype(float), trials.sizes, trials.rt, trials.blocks)
    verdicts = {"valence": quality.valence, "early": quality.early, "magnitude": quality.magnitude}
    claims = {field: score for field, score in verdicts.items() if score and score.beats_chance}
    found = {}
    if claims.keys() - {"magnitude"}:
        best = scores[VALENCE if "valence" in claims else EARLY]
        names = confounds.valence_confounds(best, trials.epochs, screened.state.montage, variables)
        if quality.sensory and quality.sensory.beats_chance and SENSORY not in names:
            names.append(SENSORY)
        found["valence"] = found["early"] = names
    if "magnitude" in claims:
        found["magnitude"] = confounds.magnitude_confounds(scores[MAGNITUDE], variables)
    return {field: score.model_copy(update={"confounds": found[field]}) for field, score in claims.items()}


def _warnings(quality: Quality, screened: Screened, stale_priors: list[int]) -> list[str]:
    found = [
        f"Prior {number} had learned from some of these trials, which would flatter the validation. It is left out."
        for number in stale_priors
    ]
    if quality.valence is None:
        found.append(
            "Wins and losses never come close together in time, so valence cannot be told from drift. "
            "Mix them within each block, and keep the trials in the order of their recording."
        )
    if quality.sensory and quality.sensory.beats_chance:
        advice = "" if quality.valence and quality.valence.confounds else f" {confounds.ADVICE[SENSORY]}"
        found.append(f"The first 150 ms alone tell wins from losses, which is too early for reward.{advice}")
    found += confounds.warnings(quality.valence, quality.magnitude)
    if _negative_at_fcz(screened):
        found.append(
            "Wins are more negative than losses at FCz, against the reward positivity. "
            "Check that the marker map has not swapped them."
        )
    if screened.blinks[:, 1].any() and np.array(stats.fisher_exact(screened.blinks))[1] < 0.01:
        losses, wins = screened.blinks[:, 1] / screened.blinks.sum(axis=1)
        done = "They are projected out" if len(screened.state.eyes) else "Those trials are rejected"
        found.append(
            f"Blinks follow {losses:.0%} of losses and {wins:.0%} of wins. {done}, "
            "but ask the participant to blink between trials."
        )
    if (left_out := sum(quality.rejected.values())) * 3 > quality.trials:
        found.append(
            f"{left_out} of {left_out + quality.trials} trials were left out. See to the cause before going on."
        )
    if screened.lapsed:
        named = ", ".join(f"{name} ({reason})" for name, reason in screened.lapsed.items())
        found.append(f"For part of the time these channels were filled in from the others: {named}.")
    return found


def _negative_at_fcz(screened: Screened) -> bool:
    state, trials = screened.state, screened.trials
    measure = positivity.resolve(RewpSettings(), state.montage.names)
    if measure is None or state.horizon < DEFAULT_HORIZON:
        return False
    covariance = state.sums.scatter + np.eye(state.montage.size)
    weights = positivity.epoch_filter(measure, state.montage.names, state.horizon, state.eyes, covariance)
    amplitudes = np.tensordot(trials.epochs, weights, 2)
    return bool(
        amplitudes.any() and np.corrcoef(amplitudes, trials.positive)[0, 1] * len(amplitudes) ** 0.5 < -SWAPPED_Z
    )
