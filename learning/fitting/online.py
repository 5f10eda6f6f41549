"""The live learner on the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Any, Literal

import numpy as np
from scipy.special import softmax

from ...schema.learner import LearnerEstimate
from ..models.choice_model import ChoiceModel
from ..trial import Trial

Blocks = Literal["auto", "afresh", "carry"]
"""In a table, a new block may be only a break, or may bring new items under the old names."""


def carried(trial: Trial) -> Trial:
    """The trial as it counts if values carry over from block to block."""
    return replace(trial, block=1)


def first_reuse(trials: Sequence[Trial]) -> int | None:
    """The first trial that offers something named in an earlier block. Before it, both readings of blocks agree."""
    first_block: dict[tuple[str | None, str | None], int] = {}
    for at, trial in enumerate(trials):
        for option in trial.options or [trial.choice]:
            if first_block.setdefault((trial.stimulus, option), trial.block) != trial.block:
                return at
    return None


def follow(trials: Sequence[Trial], name: str, blocks: Blocks) -> Iterator[LearnerEstimate | None]:
    """One person's estimates, each forecast from earlier trials alone.

    With `auto`, both readings of the blocks run from the moment that they differ, weighed by their forecasts since.
    """
    learner, rival = ChoiceModel(name), None
    fork = first_reuse(trials) if blocks == "auto" else None
    evidence = np.zeros(2)
    for at, trial in enumerate(trials):
        if at == fork:
            rival = ChoiceModel(name)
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


def forecasts(trials: Sequence[Trial], name: str, blocks: Blocks) -> list[dict[str, Any]]:
    """The estimates of `follow` as plain data, each with the choice that was made."""
    return [
        {"choice": trial.choice, **(estimate.model_dump() if estimate else {"p_options": {}})}
        for trial, estimate in zip(trials, follow(trials, name, blocks), strict=True)
    ]
