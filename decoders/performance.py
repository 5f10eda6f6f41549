"""How one score is doing in a session, on trials that it predicted before their rewards were used."""

import math
from collections import deque

from river import drift, linear_model, metrics, optim, stats
from scipy.special import ndtri

from ..schema.neural import Score
from .chance import judge, null_variance
from .scaling import PlattScaler

RECENT = 200
FEWEST_OF_EACH = 5
PROOF, DISPROOF = 2.8, 0.5
"""Standard errors above chance that make a learning decoder trusted, and below which it is weak again.

The first is high because it is tried after every trial.
"""
_LEAST_SLOPE = 0.2


class _Settling(optim.base.Scheduler):
    """Steps as Newton's method would take them after so many trials, down to a floor that keeps up with change."""

    def __init__(self, gain: float, head_start: float) -> None:
        self.gain, self.head_start = gain, head_start

    def get(self, t: int) -> float:
        return self.gain / self.memory(t)

    def memory(self, t: int) -> float:
        return min(self.head_start + t, 300)


class Monitor:
    def __init__(self, odds: PlattScaler, weak: bool, *, learns: bool, validated: Score | None) -> None:
        self.odds, self.weak, self._learns, self._validated = odds, weak, learns, validated
        self._recent: deque[tuple[bool, float]] = deque()
        self._auc, self._positives = metrics.ROCAUC(), 0
        head_start = 30 + (validated.trials if validated else 0)
        self._steps, self._first_intercept, self._seen = _Settling(4.5, head_start), odds.intercept, 0
        self._calibration = linear_model.LogisticRegression(
            optimizer=optim.SGD(_Settling(8, head_start + 40)),
            initializer=optim.initializers.Constant(odds.slope * odds.spread),
            intercept_init=odds.intercept,
            intercept_lr=self._steps,
        )
        # These find a fall from an AUC of 0.85 to chance in about 40 trials, and cry wolf once in many thousands.
        self._drift = drift.PageHinkley(min_instances=30, delta=0.2, threshold=17, alpha=1, mode="down")
        if validated and not weak:
            # So that a model which does not fit from the first trial on is found out too.
            for margin in [_expected_margin(validated.auc)] * 100:
                self._drift.update(margin)

    def add(self, score: float, positive: bool) -> bool:
        """Take a trial. True if the score has just been found to have got worse."""
        standard = max(-4.0, min(4.0, score / self.odds.spread))
        self._recent.append((positive, score))
        self._auc.update(positive, score)
        self._positives += positive
        if len(self._recent) > RECENT:
            self._positives -= self._recent[0][0]
            self._auc.revert(*self._recent.popleft())
        rate = (self._positives + 2) / (len(self._recent) + 4)
        self._drift.update(standard * (positive - rate) / math.sqrt(rate * (1 - rate)))
        if self._learns:
            self._calibrate(standard, positive)
            self._reconsider()
        return self._drift.drift_detected

    def running(self) -> Score | None:
        if (variance := self._variance()) is None:
            return None
        return judge(self._auc.get(), variance, len(self._recent))

    def verdict(self) -> Score | None:
        """The score that `weak` rests on: calibration's, until this session says otherwise or has as much to say."""
        running, validated = self.running(), self._validated
        if validated and validated.beats_chance != self.weak and len(self._recent) < min(validated.trials, RECENT):
            return validated
        return running.model_copy(update={"beats_chance": not self.weak}) if running else validated

    def _calibrate(self, standard: float, positive: bool) -> None:
        self._calibration.learn_one({"score": standard}, positive)
        self._seen += 1
        self.odds.slope = max(_LEAST_SLOPE, self._calibration.weights["score"]) / self.odds.spread
        # A lucky streak would move every probability by more than the EEG does, so a shift must stand out from luck.
        shift, luck = (
            float(self._calibration.intercept) - self._first_intercept,
            4 / self._steps.memory(self._seen) ** 0.5,
        )
        self.odds.intercept = self._first_intercept + (shift - luck**2 / shift if abs(shift) > luck else 0)

    def _variance(self) -> float | None:
        classes = self._positives, len(self._recent) - self._positives
        return null_variance(*classes) if min(classes) >= FEWEST_OF_EACH else None

    def _reconsider(self) -> None:
        if (variance := self._variance()) is not None:
            lead = (self._auc.get() - 0.5) / math.sqrt(variance)
            self.weak = _weak_now(self.weak, lead, len(self._recent))


class SizeMonitor:
    """Whether the score follows |RPE| among wins and among losses, where valence cannot earn it credit."""

    def __init__(self, validated: Score | None) -> None:
        self.weak = not (validated and validated.beats_chance)
        self._correlations, self._counts = [stats.PearsonCorr(), stats.PearsonCorr()], [0, 0]

    def add(self, score: float, size: float, positive: bool) -> None:
        self._correlations[positive].update(score, size)
        self._counts[positive] += 1
        if (count := sum(self._counts)) >= RECENT / 4:
            pairs = zip(self._correlations, self._counts, strict=True)
            lead = sum(correlation.get() * trials for correlation, trials in pairs) / math.sqrt(count)
            self.weak = _weak_now(self.weak, lead, count)


def _weak_now(was_weak: bool, lead: float, trials: int) -> bool:
    """`lead` is in standard errors above chance."""
    return lead <= PROOF if was_weak else lead < DISPROOF and trials >= RECENT / 2


def _expected_margin(auc: float) -> float:
    """The correlation of score and label at an AUC, for two normal classes of equal size."""
    half = float(ndtri(min(auc, 0.999))) / math.sqrt(2)
    return half / math.sqrt(1 + half**2)
