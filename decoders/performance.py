"""How a decoder is doing in a session, judged on trials that it scored before their rewards were used.

Trust is won, lost and won back here, for a fixed model as for one that learns. Nothing here changes an estimate.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from river import drift
from scipy.special import ndtri

from ..schema.events import StatusEvent
from ..schema.neural import Quality, Score
from .chance import Stretches, judge
from .epoch import LabelledEpoch
from .montage import Montage
from .recalibration import LARGEST_SCORE
from .scaling import smoothed_rate
from .validity.confounds import TaskVariables, magnitude_confounds, valence_confounds, warning

RECENT, LATEST = 200, 50
"""Trials: those that the running scores cover, and the shorter span in which a sudden failure shows."""
REVIEW_EVERY = 5
"""Trials between two reviews of trust."""
FEWEST_OF_EACH = 5
PROOF, DISPROOF, DISPROOF_SE = 2.6, 0.5, 0.06
"""Standard errors above chance at which a score is trusted, and below which it is weak again. The first is high because
it is tried again and again. The second needs a standard error as small as that of 50 wins and 50 losses."""
FAILURE_NATS, PROMISED_AUCS = 4.0, (0.6, 0.8)
"""A score is also weak once chance explains the trials so much better than the AUC that it promised. That is the lower
end of the interval that won it trust, kept within these bounds."""
BASE_RATE_TRIALS, BASE_RATE_CHANGE, BASE_RATE_SDS = 100, 0.15, 3.5
"""The share of wins in so many trials has left the model's if it differs by this much and so many standard errors."""

DRIFT = (
    "The decoder tells wins from losses less well than it did. "
    "Check the electrodes and the participant's attention. If it lasts, calibrate again."
)


class Trust:
    """Whether one of a decoder's scores can be relied on."""

    def __init__(self, validated: Score | None) -> None:
        self.weak = not (validated and validated.beats_chance)
        self.proven = False
        """This session's own trials show that it beats chance."""
        self.running: Score | None = None
        self.confounds: list[str] = []
        """Those found in this session's trials."""
        self.next_search = 0 if self.weak else RECENT // 2
        """The trial from which confounds are next looked for: at a new claim, and as its trials grow by half."""
        self.counts_from = 0
        """The first trial that may prove the score. Those before a failure show only that it once worked."""
        self._validated = validated
        self._promised = validated.low if validated else 0.5

    @property
    def revoked(self) -> bool:
        """It was trusted, and this session's trials have turned it weak."""
        return self.weak and self.counts_from > 0

    def review(
        self, scores: np.ndarray, labels: np.ndarray, blocks: np.ndarray, seen: int, among: np.ndarray | None = None
    ) -> None:
        """Take the recent trials, each array (trials,). `seen` counts all the trials of the session."""

        def latest(count: int) -> tuple[float, float, int] | None:
            """The AUC of the last trials, its null variance and their number. None if they are too few."""
            part = slice(-min(count, len(scores)), None)
            known = labels[part][~np.isnan(labels[part])]
            high = np.count_nonzero(known * len(known) > known.sum())
            if min(high, len(known) - high) < FEWEST_OF_EACH:
                return None
            stretches = Stretches.of(blocks[part])
            auc, variance = stretches.compare(scores[part], labels[part], None if among is None else among[part])
            return None if math.isnan(variance) else (auc, variance, len(known))

        whole, fresh = latest(RECENT), seen - self.counts_from
        self.running = judge(*whole) if whole else None
        if (found := whole if fresh >= len(scores) else latest(fresh)) is None:
            return
        auc, variance, _ = found
        lead = (auc - 0.5) / math.sqrt(variance)
        faded = lead < DISPROOF and variance < DISPROOF_SE**2
        if self.weak:
            if lead > PROOF:
                self.weak, self._promised, self.next_search = False, judge(*found).low, seen
        elif faded or any(self._has_failed(*each[:2]) for each in (found, latest(LATEST)) if each):
            self.weak, self.counts_from = True, seen
        self.proven = not self.weak and (self.proven or lead > PROOF)

    def verdict(self) -> Score | None:
        """The score that `weak` rests on: calibration's, until this session says otherwise or has as much to say."""
        score, validated = self.running or self._validated, self._validated
        if validated and score and validated.beats_chance != self.weak and score.trials < min(validated.trials, RECENT):
            score = validated
        return score and score.model_copy(update={"beats_chance": not self.weak, "confounds": self.all_confounds()})

    def all_confounds(self) -> list[str]:
        """Those of the calibration and of this session. A weak score claims nothing, so it has none."""
        inherited = self._validated.confounds if self._validated else []
        return [] if self.weak else list(dict.fromkeys(inherited + self.confounds))

    def _has_failed(self, auc: float, variance: float) -> bool:
        promised = float(np.clip(self._promised, *PROMISED_AUCS))
        return ((auc - promised) ** 2 - (auc - 0.5) ** 2) / (2 * variance) > FAILURE_NATS


class PerformanceMonitor:
    """Follows valence, early valence and magnitude through a session, with its confounds and its base rate."""

    def __init__(self, quality: Quality, montage: Montage, spread: float) -> None:
        """`quality` is the model's, and `spread` the standard deviation of its valence scores."""
        self.valence = Trust(quality.valence)
        self.early = Trust(quality.early)
        self.magnitude = Trust(quality.magnitude)
        self._quality = quality
        self._montage = montage
        self._spread = spread
        self._trials: deque[LabelledEpoch] = deque(maxlen=RECENT)
        self._scores: deque[tuple[float, float | None, float]] = deque(maxlen=RECENT)
        self._seen = 0
        self._base_rate_left = False
        # These find a fall from an AUC of 0.85 to chance in about 40 trials, and a false one once in many thousands.
        self._drift = drift.PageHinkley(min_instances=30, delta=0.2, threshold=17, alpha=1, mode="down")
        if quality.valence and not quality.weak:
            # With a past like the calibration's, a model that fails from the first trial on is found out too.
            for margin in [_expected_margin(quality.valence.auc)] * 100:
                self._drift.update(margin)

    def add(self, trial: LabelledEpoch, scores: tuple[float, float | None, float]) -> Iterator[StatusEvent]:
        """Take a clean trial of known valence, with its scores for valence, magnitude and early valence."""
        self._trials.append(replace(trial, background=np.empty(0)))
        self._scores.append(scores)
        self._seen += 1
        rate = smoothed_rate(sum(bool(each.positive) for each in self._trials), len(self._trials))
        standard = max(-LARGEST_SCORE, min(LARGEST_SCORE, scores[0] / self._spread))
        self._drift.update(standard * (bool(trial.positive) - rate) / math.sqrt(rate * (1 - rate)))
        if self._drift.drift_detected and not self.valence.weak:
            yield StatusEvent(code="drift", message=DRIFT)
        if self._seen % REVIEW_EVERY == 0:
            variables = TaskVariables.of(self._trials)
            yield from self._review(variables)
            yield from self._check_base_rate(variables.positive[-BASE_RATE_TRIALS:])

    def doubt(self) -> None:
        """The EEG has changed, so the trials so far no longer prove that valence works."""
        if not self.valence.weak:
            self.valence.proven, self.valence.counts_from = False, self._seen

    def _review(self, variables: TaskVariables) -> Iterator[StatusEvent]:
        """Review each score's trust, and look for the confounds of those that this session has proven."""
        valence, magnitude, early = np.array(self._scores, float).T
        positive, blocks = variables.positive, variables.blocks
        sizes = np.where(np.isnan(magnitude), np.nan, variables.abs_rpe)
        self.valence.review(valence, positive, blocks, self._seen)
        self.early.review(early, positive, blocks, self._seen)
        self.magnitude.review(np.nan_to_num(magnitude), sizes, blocks, self._seen, among=positive)

        for name, trust in (("Valence", self.valence), ("Magnitude", self.magnitude)):
            if not trust.proven or self._seen < trust.next_search:
                continue
            count, known = min(self._seen - trust.counts_from, RECENT), trust.all_confounds()
            trust.next_search = self._seen + count // 2
            trials = list(self._trials)[-count:]
            if trust is self.valence:
                epochs = np.array([each.epoch for each in trials])
                trust.confounds = valence_confounds(valence[-count:], epochs, self._montage, TaskVariables.of(trials))
                self.early.confounds = trust.confounds
            else:
                trust.confounds = magnitude_confounds(magnitude[-count:], TaskVariables.of(trials))
            for confound in (each for each in trust.confounds if each not in known):
                yield StatusEvent(code="confound", message=warning(name, confound))

    def _check_base_rate(self, positive: np.ndarray) -> Iterator[StatusEvent]:
        """Say once that the share of wins has left the model's, and again only after it has been back."""
        if not (expected := self._quality.base_rate) or not self._quality.trials:
            return
        change = abs(positive.mean() - expected)
        error = math.sqrt(expected * (1 - expected) * (1 / len(positive) + 1 / self._quality.trials))
        if change < BASE_RATE_CHANGE / 2:
            self._base_rate_left = False
        elif change > max(BASE_RATE_CHANGE, BASE_RATE_SDS * error) and not self._base_rate_left:
            self._base_rate_left = True
            yield StatusEvent(
                code="base_rate",
                message=f"{positive.mean():.0%} of the last {len(positive)} outcomes were wins, against {expected:.0%} "
                "at calibration. `p_positive` starts from the calibration's rate, so it is off. Use `evidence`, "
                "which holds no base rate.",
            )


def _expected_margin(auc: float) -> float:
    """The correlation of score and label at an AUC, for two normal classes of equal size."""
    half = float(ndtri(min(auc, 0.999))) / math.sqrt(2)
    return half / math.sqrt(1 + half**2)
