"""Choosing by EEG alone: the machine proposes options, and the person's response shows which one they want."""

from random import Random
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ...schema.learner import Decision, NextItem, Selection, Steering
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Neural, Trial
from . import evidence
from .task import CheckedSettings, Options, Task

P_NONE = 0.16
"""The prior probability that no option is wanted. A higher one means fewer false decisions, and slower true ones.

It was set on the scores of benchmarks/steering.py, so that under a fifth of rounds decide when none is wanted
at an AUC of 0.7 or more.
"""
MOST_IN_A_ROW = 2
"""Showing one option throughout could not tell a good response from a shift in all the scores."""
ROUND_HAZARD = 0.2
"""The chance that what earlier rounds showed about the decoder no longer holds in the next."""
FEWEST_TRIALS, TRIALS_PER_OPTION = 80, 20
"""The default limit of a round, which at an AUC of 0.75 is about three times its usual length."""
CALIBRATION_ROUND = 12
"""The showings for each shown target."""
P_TARGET = 0.6
"""The chance that the target follows another option in calibration. It makes three showings in eight good."""


class ChooseSettings(CheckedSettings):
    options: Options = ["A", "B", "C", "D"]
    """What the person can want."""
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.9
    """A round ends once one option, or none, is this probable."""
    trials: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The most showings in one round. By default 20 for each option, and at least 80."""
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 1
    calibration: Annotated[int, Field(ge=0, le=100_000)] = 0
    """The most showings to spend first on rounds whose target is shown, until the decoder beats chance."""

    def limit(self) -> None:
        """The task counts `trials` itself, round by round."""

    @model_validator(mode="after")
    def _fill_in_trials(self) -> Self:
        self.trials = self.trials or max(FEWEST_TRIALS, TRIALS_PER_OPTION * len(self.options))
        return self


class Choose(Task):
    """A sequential Bayesian test of "option k is wanted" for each option, and of "none is".

    It proposes the likeliest option, since that is the one whose responses must convince. The spread, separation and
    offset of the evidence are integrated out (see `evidence`), and what is learned of them carries over between rounds.
    """

    title = "Choose by EEG alone"
    settings_type = ChooseSettings
    steered = True
    demo_settings = {"calibration": 400, "rounds": 8}

    def __init__(self, settings: ChooseSettings, tracker: KnowledgeTracker | None = None) -> None:
        self._settings = settings
        self._options = settings.options
        self._random = Random(settings.seed)
        self._prior = np.array([(1 - P_NONE) / len(self._options)] * len(self._options) + [P_NONE])
        self._weak = True
        self._calibration_left = settings.calibration
        self._calibrating = settings.calibration > 0
        self._targets: list[str] = []
        self._round = 0
        self._decision: Decision | None = None
        self._selection: Selection | None = None
        self._message: str | None = None
        self._over = False
        self._start_round(np.ones(evidence.GRID_SIZE))

    def propose(self) -> NextItem:
        if self._over:
            return NextItem(stop=True, decision=self._decision, message=self._message)
        item = NextItem(options=self._options, round=self._round, target=self._target, decision=self._decision)
        if self._target is None:
            item.proposal = self._likeliest()
        else:
            item.proposal = self._next_in_calibration(self._target)
            item.rewards = {option: float(option == self._target) for option in self._options}
        return item

    def advance(self, trial: Trial, neural: Neural | None) -> None:
        if self._over:
            return
        self._shown.append(trial.choice)
        if neural:
            self._weak = neural.weak
        if neural and neural.evidence is not None and trial.choice in self._options:
            self._observe(self._options.index(trial.choice), neural.evidence)
        *chances, p_none = self._posterior().tolist()
        posterior = dict(zip(self._options, chances, strict=True))
        self._decision = None if self._calibrating else self._decide(posterior, p_none)
        self._selection = Selection(
            phase="calibration" if self._calibrating else "choosing",
            round=self._round,
            showings=len(self._shown),
            target=self._target,
            posterior=posterior,
            p_none=p_none,
            decision=self._decision,
        )
        if self._target is not None:
            self._advance_calibration(self._target)
        elif self._decision and self._round == self._settings.rounds:
            self._over = True
        elif self._decision:
            self._start_round(self._prior @ self._likelihood)

    def report(self, steering: Steering) -> None:
        steering.selection, self._selection = self._selection, None

    def _start_round(self, carried: np.ndarray) -> None:
        """`carried` is the likelihood of the grid of `evidence`, from all rounds so far."""
        self._round += 1
        self._shown: list[str | None] = []
        self._likelihood = np.tile(evidence.renewed(carried, self._weak, ROUND_HAZARD), (len(self._prior), 1))
        self._order = self._random.sample(range(len(self._options)), len(self._options))
        if self._calibrating and not self._targets:
            # Every option takes its turn as the target, so that the decoder cannot learn an option's look or place.
            self._targets = [self._options[at] for at in self._order]
        self._target = self._targets.pop() if self._calibrating else None

    def _observe(self, shown: int, value: float) -> None:
        bad, good = evidence.likelihoods(value)
        self._likelihood *= bad
        self._likelihood[shown] *= good / bad
        self._likelihood /= self._likelihood.max()

    def _posterior(self) -> np.ndarray:
        """The probability that each option is wanted, and last that none is."""
        joint = self._prior * (self._likelihood @ evidence.prior(self._weak))
        return joint / joint.sum()

    def _decide(self, posterior: dict[str, float], p_none: float) -> Decision | None:
        best = max(posterior, key=posterior.__getitem__)
        if posterior[best] >= self._settings.confidence:
            return Decision(option=best, p=posterior[best])
        if p_none >= self._settings.confidence:
            return Decision(option=None, p=p_none, none_wanted=True)
        return Decision(option=None, p=posterior[best]) if len(self._shown) == self._settings.trials else None

    def _likeliest(self) -> str:
        posterior = self._posterior()
        first, second, *_ = (self._options[at] for at in sorted(self._order, key=lambda at: -posterior[at]))
        return second if self._shown[-MOST_IN_A_ROW:] == [first] * MOST_IN_A_ROW else first

    def _next_in_calibration(self, target: str) -> str:
        if self._shown[-1:] != [target] and self._random.random() < P_TARGET:
            return target
        return self._random.choice([option for option in self._options if option != target])

    def _advance_calibration(self, target: str) -> None:
        self._calibration_left -= 1
        if self._calibration_left and len(self._shown) < CALIBRATION_ROUND:
            return
        if not self._weak:
            self._calibrating, self._round = False, 0
        elif not self._calibration_left:
            self._over = True
            self._message = (
                f"The decoder did not beat chance in {self._settings.calibration} showings, so nothing can be chosen "
                "by EEG. Check the electrodes and that the person attends to the target, or allow more showings."
            )
        self._start_round(self._likelihood[self._options.index(target)])
