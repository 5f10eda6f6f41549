"""The live learner on the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Any, Literal

import numpy as np

from ...schema.learner import LearnerEstimate, LearnerName
from ..models.learner import Learner
from ..models.rules import softmax
from ..trial import Trial

Blocks = Literal["auto", "afresh", "carry"]
"""In a table, a new block may be only a break, or may bring new items under the old names."""


def carried(trial: Trial) -> Trial:
    return replace(trial, block=1)


def first_reuse(trials: Sequence[Trial]) -> int | None:
    """The first trial that offers something named in an earlier block. Until then, it is all one what blocks mean."""
    first_block: dict[tuple[str | None, str | None], int] = {}
    for at, trial in enumerate(trials):
        for option in trial.options or [trial.choice]:
            if first_block.setdefault((trial.stimulus, option), trial.block) != trial.block:
                return at
    return None


def follow(trials: Sequence[Trial], name: LearnerName, blocks: Blocks) -> Iterator[LearnerEstimate | None]:
    """One person's estimates, each forecast from earlier trials alone.

    With `auto`, both readings of the blocks run from the moment that they differ, weighed by their forecasts since.
    """
    learner, rival = Learner(name), None
    fork = first_reuse(trials) if blocks == "auto" else None
    evidence = np.zeros(2)
    for at, trial in enumerate(trials):
        if at == fork:
            rival = Learner(name)
            for earlier in trials[:at]:
                rival.learn(earlier)
        estimate = learner.learn(trial if blocks == "afresh" else carried(trial)).estimate
        if rival and (other := rival.learn(trial).estimate) and estimate:
            both, weights = [estimate, other], softmax(evidence).tolist()
            p_options = {
                option: sum(weight * each.p_options[option] for weight, each in zip(weights, both, strict=True))
                for option in trial.options
            }
            if trial.decided and trial.choice:
                evidence += [log(each.p_options[trial.choice]) for each in both]
            estimate = both[weights[1] > weights[0]].model_copy(update={"p_options": p_options})
        yield estimate


def forecasts(trials: Sequence[Trial], name: LearnerName, blocks: Blocks) -> list[dict[str, Any]]:
    """As plain data, each with the choice that was made."""
    return [
        {"choice": trial.choice, **(estimate.model_dump() if estimate else {"p_options": {}})}
        for trial, estimate in zip(trials, follow(trials, name, blocks), strict=True)
    ]
