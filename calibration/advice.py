"""What the experimenter should make of a calibration."""

import math

import numpy as np
from scipy import special, stats

from ..decoders.epoch import DEFAULT_HORIZON
from ..decoders.measures import positivity_course, positivity_site
from ..decoders.window_logistic import LATENCIES
from ..schema.neural import Quality
from .screening import Screened

WORTHWHILE = 0.015
"""A gain in AUC that is worth doubling the calibration for."""
USUAL_AUC = 0.65


def another_run(quality: Quality) -> str | None:
    if (score := quality.valence) is None:
        return None
    if quality.weak:
        if score.high < USUAL_AUC - 0.05:
            return "Probably not: an effect of the usual size would have shown. Check the electrodes and the markers."
        return "Yes: these trials are too few to tell a usual effect from chance."
    gain = expected_gain(quality)
    if gain >= WORTHWHILE:
        return f"Yes: by the curve so far, twice the trials would add about {gain:.2f} to the AUC."
    return f"Hardly: by the curve so far, twice the trials would add less than {WORTHWHILE + 0.005:.2f} to the AUC."


def expected_gain(quality: Quality) -> float:
    """From doubling the trials. For a matched filter, 1 / d′² is a straight line in 1 / trials."""
    points = [point for point in quality.curve if point.valence > 0.52]
    if len(points) < 2:
        return WORTHWHILE
    trials = np.array([point.trials for point in points])
    separations = special.ndtri(np.minimum([point.valence for point in points], 0.999))
    slope, floor = np.polyfit(1 / trials, separations**-2, 1, w=separations**3 * np.sqrt(trials))
    slope, floor = max(slope, 0), max(floor, separations[-1] ** -2 / 4)
    now, then = (special.ndtr(1 / math.sqrt(floor + slope / count)) for count in (quality.trials, 2 * quality.trials))
    return float(then - now)


def warnings(quality: Quality, screened: Screened, stale_priors: list[int]) -> list[str]:
    found = [
        f"Prior {number} had learned from some of these trials, which would flatter the validation. It is left out."
        for number in stale_priors
    ]
    if quality.sensory and quality.sensory.beats_chance:
        found.append(
            "The first 150 ms alone tell wins from losses, which is too early for reward. The decoder may be reading "
            "the feedback's colour, brightness or sound. Match these between outcomes, or swap them between runs."
        )
    if _negative_at_fcz(screened):
        found.append(
            "Wins are more negative than losses at FCz, against the reward positivity. "
            "Check that the marker map has not swapped them."
        )
    if screened.blinks[:, 1].any() and np.array(stats.fisher_exact(screened.blinks))[1] < 0.01:
        losses, wins = screened.blinks[:, 1] / screened.blinks.sum(axis=1)
        done = "They are projected out" if len(screened.experience.eyes) else "Those trials are rejected"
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
    experience, trials = screened.experience, screened.trials
    site = positivity_site(
        experience.montage, experience.eyes, experience.sums.scatter + np.eye(experience.montage.size)
    )
    amplitudes = trials.epochs @ site @ positivity_course(LATENCIES["late_valence"], experience.horizon)
    return bool(
        experience.horizon >= DEFAULT_HORIZON
        and amplitudes.any()
        and np.corrcoef(amplitudes, trials.positive)[0, 1] * len(amplitudes) ** 0.5 < -3
    )
