"""Whether the mean response to feedback is still the one that a model was calibrated on.

A slower display shifts it, swapped leads invert it, and another reference or unit scales it. None of this takes a
label to see. Each trial is matched against the model's mean response at every shift (Woody 1967), in features whose
noise is white. The matches are summed over recent trials, which gives the likelihood of each shift and gain.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import softmax

from ...schema.events import StatusEvent
from ..epoch import STEP
from ..matched_filter.noise import SENSORY_ONSET, Noise
from ..training.state import TrainingState
from ..training.statistics import regress

SHIFT_STEP, MOST_STEPS = 0.004, 25
SHIFTS = SHIFT_STEP * np.arange(-MOST_STEPS, MOST_STEPS + 1)
"""Seconds by which the response may come later than at calibration."""
SHIFT_SD = 0.033
"""Seconds: the prior SD of a shift, which is two frames of a display at 60 Hz."""
GAIN_SD = 0.4
"""The prior SD of the gain. A peak that the horizon cuts off could otherwise pass for a larger, later one."""
MIX_SD = 0.2
"""The prior SD of the difference between a session's share of wins, or its mean |RPE|, and the model's."""
INVERSION_NATS = 2.0
"""The prior log odds against swapped leads. A wave that is shifted by half its period looks much the same."""

LONG_MEMORY, SHORT_MEMORY, FEWEST_TRIALS = 150, 15, 8
"""Trials: the time constants of the estimate and of the watch for a sudden change, and how many a verdict needs."""
SURE_NATS, CHANGE_NATS = 4.0, 8.0
"""The log Bayes factors that it takes to act, and to forget the past. They are high, being tried after every trial."""
LEAST_SHIFT, ANNOUNCED_CHANGE = 0.008, 0.015
"""Seconds: the smallest shift that is corrected, which costs about 0.01 of AUC, and a change that is announced anew."""
GAINS = (0.4, 2.5)
"""The response fits if its size may be between these multiples of the model's, which leaves room for habituation."""
SURE_SDS, CLEAR_SDS = 3.0, 1.0
"""Standard errors outside `GAINS` at which the response stops fitting, and within which it fits again."""
CLEAR_RESPONSE = 6.0
"""Standard errors by which the model's mean response must stand out from noise, or there is nothing to follow."""

_LEVELLING_BINS = 3
"""A wave keeps its slope for about 30 ms, the width of a component."""
_UNSHIFTED = 2 * MOST_STEPS
_LOG_PRIOR = -0.5 * (SHIFTS / SHIFT_SD) ** 2


class ResponseTemplate:
    """Matched filters for a model's mean response, one for each offset.

    A trial that was itself cut with a shift may be off by twice the largest one, so the offsets reach that far.
    """

    def __init__(self, state: TrainingState) -> None:
        sums = state.sums
        self.trials = sums.trials
        self.features = Noise(state).features(state.horizon, SENSORY_ONSET)
        measured, errors = regress(sums.gram, sums.cross.reshape(len(sums.gram), -1))
        waves = [sums.cross[0] / sums.trials, *measured[errors < 1].reshape(-1, *sums.cross.shape[1:])]
        offsets = SHIFT_STEP * np.arange(-_UNSHIFTED, _UNSHIFTED + 1)
        shifted = np.stack([self.features.of(_shifted(wave, offsets)) for wave in waves], axis=1)
        means, effects = shifted[:, 0], shifted[:, 1:]

        # Each feature counts by the share of it that is response and not noise, for a response of the model's size.
        smooth, noise = self.features.variances[0], 1 / sums.trials
        size = max(float((means[_UNSHIFTED] ** 2 - noise) @ smooth / (smooth @ smooth)), 0.1)
        shares = size * smooth / (size * smooth + noise)

        # More wins, or larger errors, than at calibration add their effect to the mean. That must not pass for a shift.
        gram = (effects * shares) @ effects.mT + np.eye(effects.shape[1]) / (LONG_MEMORY * MIX_SD**2)
        overlaps = np.linalg.solve(gram, (effects * shares) @ means[..., None])
        response = (means - (overlaps * effects).sum(axis=1)) * shares
        self.filters = np.hstack([response[:, None], np.linalg.solve(np.linalg.cholesky(gram), effects * shares)])
        """(offsets, 1 + effects, features): for the response less the effects, and for each effect."""

        energies = (response * means).sum(axis=1) - noise * shares.sum()
        self.is_clear = energies[_UNSHIFTED] > CLEAR_RESPONSE * noise * math.sqrt(2 * shares @ shares)
        self.energies = np.maximum(energies, max(energies.max() / 4, 1e-9))
        """(offsets,): what each filter gives for the response that it is matched to."""

        # Trials differ in the size and the latency of their response, so these two directions hold the most variance.
        probes = np.array([response[_UNSHIFTED], response[_UNSHIFTED + 1] - response[_UNSHIFTED - 1]])
        self.probes = probes / (np.linalg.norm(probes, axis=1, keepdims=True) + 1e-12)


class ResponseFit(NamedTuple):
    """How well the model's mean response explains a session's, at each of `SHIFTS`."""

    log_posterior: np.ndarray
    """(2, shifts), up to a constant: for the response upright, and inverted."""
    gains: np.ndarray
    """(shifts,): the size of the response as a multiple of the model's."""
    error: float
    """The standard error of a gain."""


class MatchSums:
    """Sums over trials that fade with a time constant of `memory` trials."""

    def __init__(self, template: ResponseTemplate, memory: float) -> None:
        self._template = template
        self._keep = 1 - 1 / memory
        self.totals = np.zeros((len(SHIFTS), 1 + template.filters.shape[1]))
        """For each shift: the match that the model's own response would give, and the output of each filter."""
        self.trials = 0.0
        self.squared_weights = 0.0

    def add(self, row: np.ndarray) -> None:
        self.totals = self._keep * self.totals + row
        self.trials = self._keep * self.trials + 1
        self.squared_weights = self._keep**2 * self.squared_weights + 1

    def restart_from(self, other: "MatchSums") -> None:
        self.totals, self.trials, self.squared_weights = other.totals, other.trials, other.squared_weights

    def fit(self, variance: float) -> ResponseFit:
        """`variance` is that of one trial's features. Both the session's mean and the model's hold such noise."""
        template, expected, matches = self._template, self.totals[:, 0], self.totals[:, 1]
        of_means = variance * (self.squared_weights / self.trials**2 + 1 / template.trials)
        energy = template.energies[_UNSHIFTED]
        error = math.sqrt(of_means) * float(np.linalg.norm(template.filters[_UNSHIFTED, 0]) / energy) + 1e-9
        scale, pull = 1 / (error**2 * self.trials * energy), 1 / GAIN_SD**2
        of_response = (scale * matches + np.array([[pull], [-pull]])) ** 2 / (scale * expected + pull)
        of_effects = scale * (self.totals[:, 2:] ** 2).sum(axis=1) / self.trials
        log_posterior = (of_response + of_effects) / 2 + _LOG_PRIOR - np.array([[0], [INVERSION_NATS]])
        return ResponseFit(log_posterior, matches / expected, error)


class EvokedTracker:
    """Follows one session. `latency` and `misfit` depend on the EEG alone."""

    def __init__(self, state: TrainingState) -> None:
        self.latency = 0.0
        """Seconds to add to each feedback's onset, so that the response lies where the model expects it."""
        self.misfit: str | None = None
        """How the response differs from the model's, in words, if no shift makes it fit."""
        self._announced = 0.0
        self._template = ResponseTemplate(state)
        self._long = MatchSums(self._template, LONG_MEMORY)
        self._short = MatchSums(self._template, SHORT_MEMORY)
        self._powers: deque[list[float]] = deque(maxlen=4 * SHORT_MEMORY)
        self._probed = np.zeros(2)

    def add(self, epoch: np.ndarray, shift: float) -> list[StatusEvent]:
        """Take a clean epoch, (bins, channels), whose onset had been moved by `shift` seconds. Returns any news."""
        template = self._template
        if not template.is_clear:
            return []
        features = template.features.of(epoch)
        start = MOST_STEPS - max(-MOST_STEPS, min(MOST_STEPS, round(shift / SHIFT_STEP)))
        offsets = slice(start, start + len(SHIFTS))
        row = np.column_stack([template.energies[offsets], template.filters[offsets] @ features])
        self._long.add(row)
        self._short.add(row)
        # Half the squared step from one trial to the next measures variance, whatever the mean does.
        before, self._probed = self._probed, template.probes @ features
        self._powers.append([float(np.mean(features**2)), *((self._probed - before) ** 2 / 2)])
        if len(self._powers) >= FEWEST_TRIALS:
            self._judge(self._fit(float(np.mean(self._powers, axis=0).max())))
        if abs(self.latency - self._announced) < (ANNOUNCED_CHANGE if self._announced else LEAST_SHIFT):
            return []
        self._announced = self.latency
        return [StatusEvent(code="latency_shift", message=_describe_shift(self.latency))]

    def _fit(self, variance: float) -> ResponseFit:
        """From the long memory, unless the latest trials contradict it, as after a change of display or cap."""
        long, short = self._long.fit(variance), self._short.fit(variance)
        best = np.unravel_index(long.log_posterior.argmax(), long.log_posterior.shape)
        moved = short.log_posterior.max() - short.log_posterior[best]
        resized = ((short.gains[best[1]] - long.gains[best[1]]) / max(short.error, GAIN_SD / 3)) ** 2 / 2
        if max(moved, resized) < CHANGE_NATS:
            return long
        self._long.restart_from(self._short)
        return short

    def _judge(self, fit: ResponseFit) -> None:
        upright, inverted = fit.log_posterior
        lead = upright.max() - inverted.max()
        if abs(lead) < SURE_NATS:
            gain = float(np.interp(self.latency, SHIFTS, fit.gains))
        else:
            gain = float(fit.gains[np.argmax(upright if lead > 0 else inverted)])
        beyond = max(GAINS[0] - gain, gain - GAINS[1]) / fit.error
        if beyond < CLEAR_SDS:
            self.misfit = None
        elif beyond > SURE_SDS:
            self.misfit = "is upside down" if gain < -GAINS[0] else f"is {max(gain, 0):.1f} times as large"

        if lead >= SURE_NATS:
            for_a_shift = np.logaddexp.reduce(upright) - np.logaddexp.reduce(_LOG_PRIOR) - upright[MOST_STEPS]
            estimate = float(softmax(upright) @ SHIFTS)
            is_shifted = for_a_shift > (0 if self.latency else SURE_NATS) and abs(estimate) >= LEAST_SHIFT
            self.latency = round(estimate, 3) if is_shifted else 0.0


def _describe_shift(latency: float) -> str:
    if not latency:
        return "The response to feedback is back at the model's latency, so onsets are no longer moved."
    return (
        f"The response to feedback comes {1000 * abs(latency):.0f} ms {'later' if latency > 0 else 'earlier'} than at "
        "calibration, as it does with another display. From now on each trial's onset is moved to match. "
        f"To correct it from the first trial, add {latency:g} s to the rig's `delay`."
    )


def _shifted(wave: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(shifts, bins, channels): a wave, (bins, channels), delayed by each. Past its end it goes on, and levels off."""
    bins = np.arange(len(wave))
    places = bins - shifts[:, None] / STEP
    slope = (wave[-2:] - wave[-4:-2]).mean(axis=0) / 2
    onward = _LEVELLING_BINS * -np.expm1(-np.maximum(places - bins[-1], 0) / _LEVELLING_BINS)
    return make_interp_spline(bins, wave)(np.clip(places, 0, bins[-1])) + onward[..., None] * slope
