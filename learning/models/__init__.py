"""Reinforcement-learning models of the participant, updated after every trial."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...common.registry import Registry

if TYPE_CHECKING:
    from .learner import Learner
    from .scale import RewardScale

LEARNERS: "Registry[Callable[[RewardScale], Learner]]" = Registry(
    "learner",
    "rewp.learners",
    {
        "default": f"{__name__}.built_in:DefaultLearner",
        "philiastides": f"{__name__}.built_in:PhiliastidesLearner",
        "williams": f"{__name__}.built_in:WilliamsLearner",
    },
)
