"""The tasks, which are the rules by which a session decides what to show next."""

import secrets
from typing import TYPE_CHECKING

from ...common.registry import Registry

if TYPE_CHECKING:
    from ...schema.learner import TaskInfo, TaskSettings
    from .task import CheckedSettings, Task

TASKS: "Registry[type[Task]]" = Registry(
    "task",
    "rewp.tasks",
    {
        "reversal": f"{__name__}.reversal:Reversal",
        "words": f"{__name__}.words:Words",
        "choose": f"{__name__}.choose:Choose",
        "agent": f"{__name__}.agent:Agent",
    },
)
DEFAULT_TASK = TASKS.names()[0]
"""What a simulated participant plays unless told otherwise."""


def own_settings(settings: "TaskSettings") -> "CheckedSettings":
    """The settings as the named task's own type, which checks them and fills in its defaults."""
    return TASKS[settings.name].settings_type.model_validate(settings.model_dump(exclude_none=True))


def settle(settings: "TaskSettings") -> "TaskSettings":
    """The settings to record for a new session: checked, complete, and with a fresh seed if they had none."""
    seed = secrets.randbits(32) if settings.seed is None else settings.seed
    return settings.model_validate(own_settings(settings).model_dump() | {"seed": seed})


def describe_tasks() -> "list[TaskInfo]":
    """Every installed task, with the JSON Schema of its settings."""
    from ...schema.learner import TaskInfo

    tasks = {name: TASKS[name] for name in TASKS.names()}
    return [
        TaskInfo(name=name, title=task.title or name, settings=task.settings_type.model_json_schema())
        for name, task in tasks.items()
    ]
