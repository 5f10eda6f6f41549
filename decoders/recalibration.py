"""Online logistic regression that keeps the probabilities of a learning decoder true as its scores change."""

import math

from river import linear_model, optim

from .scaling import PlattScaler, smoothed_rate

LEAST_SLOPE = 0.2
"""Log odds per standard deviation. A run of bad luck must not flatten or invert the estimates."""
LARGEST_SCORE = 4.0
"""Standard deviations. A larger score counts as this one, so that one outlier cannot move the curve far."""
INTERCEPT_GAIN, SLOPE_GAIN = 4.5, 8.0
"""Roughly the inverse of what one trial tells of each, so that gain / trials is the step of Newton's method."""
INTERCEPT_HEAD_START, SLOPE_HEAD_START = 30, 70
"""How many trials the starting values count for, beside those of a calibration."""
MEMORY = 300
"""Trials. Steps stop shrinking here, so that the curve keeps up with change."""


class _NewtonSteps(optim.base.Scheduler):
    def __init__(self, gain: float, head_start: float) -> None:
        self.gain = gain
        self.head_start = head_start

    def get(self, t: int) -> float:
        return self.gain / self.memory(t)

    def memory(self, t: int) -> float:
        return min(self.head_start + t, MEMORY)


class OnlinePlatt:
    """Updates a `PlattScaler` in place, from scores that were given before their trial's reward was used."""

    def __init__(self, scaler: PlattScaler, calibration_trials: int) -> None:
        self._scaler = scaler
        self._first_intercept = scaler.intercept
        self._first_midpoint = scaler.midpoint
        self._steps = _NewtonSteps(INTERCEPT_GAIN, INTERCEPT_HEAD_START + calibration_trials)
        self._regression = linear_model.LogisticRegression(
            optimizer=optim.SGD(_NewtonSteps(SLOPE_GAIN, SLOPE_HEAD_START + calibration_trials)),
            initializer=optim.initializers.Constant(scaler.slope * scaler.spread),
            intercept_init=scaler.intercept,
            intercept_lr=self._steps,
        )
        self._trials = 0
        self._wins = 0
        self._bias = 0.0
        """The log odds by which the evidence has come to lean towards losses."""

    def learn(self, score: float, positive: bool) -> None:
        scaler = self._scaler
        standard = max(-LARGEST_SCORE, min(LARGEST_SCORE, score / scaler.spread))
        self._regression.learn_one({"score": standard}, positive)
        self._trials += 1
        self._wins += positive

        # The evidence holds no base rate, so its intercept is learned with wins and losses weighted equally.
        rate = smoothed_rate(self._wins, self._trials)
        evidence = scaler.slope * (standard * scaler.spread - self._first_midpoint) + self._bias
        error = positive - (0.5 + 0.5 * math.tanh(evidence / 2))
        self._bias += self._steps.get(self._trials) * error * 0.5 / (rate if positive else 1 - rate)

        # A lucky streak would move every estimate by more than the EEG does, so a shift must stand out from luck.
        luck = 4 / math.sqrt(self._steps.memory(self._trials))
        scaler.slope = max(LEAST_SLOPE, self._regression.weights["score"]) / scaler.spread
        shift = float(self._regression.intercept) - self._first_intercept
        scaler.intercept = self._first_intercept + _beyond(shift, luck)
        bias = _beyond(self._bias, luck / (2 * math.sqrt(rate * (1 - rate))))
        scaler.midpoint = self._first_midpoint - bias / scaler.slope


def _beyond(shift: float, luck: float) -> float:
    """Zero for a shift that luck would give, and nearly all of a much larger one (Breiman's garrote)."""
    return shift - luck**2 / shift if abs(shift) > luck else 0.0
