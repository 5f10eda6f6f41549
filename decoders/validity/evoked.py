"""Whether the mean response to feedback is still the one that a model was calibrated on.

A slower display shifts it, swapped leads invert it, and another reference or unit scales it. None of this takes a
label to see. Each trial is matched against the model's mean response at every shift (Woody 1967), in features whose
noise is white. The matches are summed over recent trials, which gives the likelihood of each shift and gain.
"""

import math
from collections import deque

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import logsumexp, softmax

from ...schema.events import StatusEvent
from ..epoch import STEP
from ..matched_filter.noise import SENSORY_ONSET, Noise
from ..training.state import TrainingState
from ..training.statistics import regress

SHIFT_STEP, MOST_STEPS = 0.004, 25
SHIFTS = SHIFT_STEP * np.arange(-MOST_STEPS, MOST_STEPS + 1)
"""Seconds by which the response may come later than at calibration."""
USUAL_SHIFT = 0.04
"""Seconds: the prior SD of a shift, which is two or three frames of a display."""
LEAST_SHIFT = 0.008
"""Seconds. A smaller shift costs about 0.01 of AUC, and is as likely to be the estimate's own error."""
ANNOUNCED_CHANGE = 0.015
"""Seconds by which a correction must change to be announced again."""
MEMORY, FEWEST_TRIALS = 80, 8
"""Trials: the time constant with which old ones fade, and how many a verdict needs."""
SURE_NATS = 4.0
"""The log likelihood ratio that it takes to act. It is high because it is tried after every trial."""
GAINS = (0.4, 2.5)
"""The response fits if its size may be between these multiples of the model's. Habituation stays within them."""
SURE_SDS, CLEAR_SDS = 3.0, 1.0
"""Standard errors outside `GAINS` at which the response stops fitting, and within which it fits again."""
CLEAR_RESPONSE = 6.0
"""Standard errors by which the model's mean response must stand out from noise, or there is nothing to follow."""
MIX_SD = 0.25
"""How far a session's share of wins, or its mean |RPE|, may differ from the model's."""
_UNSHIFTED = 2 * MOST_STEPS
_LOG_PRIOR = -0.5 * (SHIFTS / USUAL_SHIFT) ** 2


class EvokedTracker:
    """Follows one session. `latency` and `misfit` depend on the EEG alone."""

    def __init__(self, state: TrainingState) -> None:
        self.latency = 0.0
        """Seconds to add to each feedback's onset, so that the response lies where the model expects it."""
        self.misfit: str | None = None
        """How the response differs from the model's, in words, if no shift makes it fit."""
        self._announced = 0.0
        self._features = features = Noise(state).features(state.horizon, SENSORY_ONSET)
        sums = state.sums
        self._model_trials = sums.trials
        # A trial that was cut with a shift may be off by up to twice the largest one.
        offsets = SHIFT_STEP * np.arange(-_UNSHIFTED, _UNSHIFTED + 1)
        measured, errors = regress(sums.gram, sums.cross.reshape(len(sums.gram), -1))
        waves = [sums.cross[0] / sums.trials, *measured[errors < 1].reshape(-1, *sums.cross.shape[1:])]
        shifted = np.stack([features.of(_shifted(wave, offsets)) for wave in waves], axis=1)
        means, effects = shifted[:, 0], shifted[:, 1:]

        # Each feature counts by the share of it that is response and not noise, for a response of the model's size.
        smooth, noise = features.variances[0], 1 / sums.trials
        size = max(float((means[_UNSHIFTED] ** 2 - noise) @ smooth / (smooth @ smooth)), 0.1)
        shares = size * smooth / (size * smooth + noise)
        # More wins, or larger errors, than at calibration add their effect to the mean. That must not pass for a shift.
        gram = (effects * shares) @ effects.mT + np.eye(effects.shape[1]) / (MEMORY * MIX_SD**2)
        overlaps = np.linalg.solve(gram, (effects * shares) @ means[..., None])
        self._filters = (means - (overlaps * effects).sum(axis=1)) * shares
        self._effect_filters = np.linalg.solve(np.linalg.cholesky(gram), effects * shares)
        energies = (self._filters * means).sum(axis=1) - noise * shares.sum()
        self._is_clear = energies[_UNSHIFTED] > CLEAR_RESPONSE * noise * math.sqrt(2 * shares @ shares)
        self._energies = np.maximum(energies, max(energies.max() / 4, 1e-9))

        # Trials differ in the size and the latency of their response, so these two directions hold the most variance.
        probes = np.array([self._filters[_UNSHIFTED], self._filters[_UNSHIFTED + 1] - self._filters[_UNSHIFTED - 1]])
        self._probes = probes / (np.linalg.norm(probes, axis=1, keepdims=True) + 1e-12)
        self._probed: deque[np.ndarray] = deque(maxlen=MEMORY // 2)
        self._matches, self._expected = np.zeros(len(SHIFTS)), np.zeros(len(SHIFTS))
        self._effect_matches = np.zeros((len(SHIFTS), effects.shape[1]))
        self._trials = self._squared_weights = self._power = 0.0

    def add(self, epoch: np.ndarray, shift: float) -> list[StatusEvent]:
        """Take a clean epoch, (bins, channels), whose onset had been moved by `shift` seconds. Returns any news."""
        features, keep = self._features.of(epoch), 1 - 1 / MEMORY
        start = MOST_STEPS - int(np.clip(round(shift / SHIFT_STEP), -MOST_STEPS, MOST_STEPS))
        rows = slice(start, start + len(SHIFTS))
        self._matches = keep * self._matches + self._filters[rows] @ features
        self._effect_matches = keep * self._effect_matches + self._effect_filters[rows] @ features
        self._expected = keep * self._expected + self._energies[rows]
        self._power = keep * self._power + float(np.mean(features**2))
        self._probed.append(self._probes @ features)
        self._trials = keep * self._trials + 1
        self._squared_weights = keep**2 * self._squared_weights + 1
        if self._is_clear and self._trials >= FEWEST_TRIALS:
            self._judge()
        if abs(self.latency - self._announced) < (ANNOUNCED_CHANGE if self._announced else LEAST_SHIFT):
            return []
        self._announced = self.latency
        return [StatusEvent(code="latency_shift", message=_describe_shift(self.latency))]

    def _judge(self) -> None:
        gains, error = self._matches / self._expected, self._gain_error()
        nats = 0.5 / (error**2 * self._trials * self._energies[_UNSHIFTED])
        fits = nats * gains * self._matches
        rest = nats * (self._effect_matches**2).sum(axis=1) / self._trials + _LOG_PRIOR
        upright, inverted = (np.where(sign * gains > 0, fits, 0) + rest for sign in (1, -1))
        is_inverted = inverted.max() > upright.max()
        gain = float(gains[np.argmax(inverted if is_inverted else upright)])
        if abs(inverted.max() - upright.max()) < SURE_NATS:
            gain = float(np.interp(self.latency, SHIFTS, gains))
        elif not is_inverted:
            for_a_shift = logsumexp(upright) - logsumexp(_LOG_PRIOR) - upright[MOST_STEPS]
            estimate = float(softmax(upright) @ SHIFTS)
            is_shifted = for_a_shift > (0 if self.latency else SURE_NATS) and abs(estimate) >= LEAST_SHIFT
            self.latency = round(estimate, 3) if is_shifted else 0.0

        beyond = max(GAINS[0] - gain, gain - GAINS[1]) / error
        if beyond < CLEAR_SDS:
            self.misfit = None
        elif beyond > SURE_SDS and not self.misfit:
            self.misfit = "is upside down" if gain < -GAINS[0] else f"is {max(gain, 0):.1f} times as large"

    def _gain_error(self) -> float:
        """The standard error of the gain. Both means hold noise, at the level that this session's trials show."""
        own = self._squared_weights / self._trials**2
        varies = np.mean(np.diff(np.array(self._probed), axis=0) ** 2, axis=0).max() / 2
        variance = max(self._power / self._trials, varies) * (own + 1 / self._model_trials)
        return (
            math.sqrt(variance) * float(np.linalg.norm(self._filters[_UNSHIFTED]) / self._energies[_UNSHIFTED]) + 1e-9
        )


def _describe_shift(latency: float) -> str:
    if not latency:
        return "The response to feedback is back at the model's latency, so onsets are no longer moved."
    return (
        f"The response to feedback comes {1000 * abs(latency):.0f} ms {'later' if latency > 0 else 'earlier'} than at "
        "calibration, as it does with another display. From now on each trial's onset is moved to match. "
        f"To correct it from the first trial, add {latency:g} s to the rig's `delay`."
    )


def _shifted(wave: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(shifts, bins, channels): a wave, (bins, channels), delayed by each. Past its ends it holds its value."""
    bins = np.arange(len(wave))
    return make_interp_spline(bins, wave)(np.clip(bins - shifts[:, None] / STEP, 0, bins[-1]))
