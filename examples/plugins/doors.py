"""A task as a plug-in. Its package lists it under the entry point group `rewp.tasks`:

doors = "doors:Doors"
"""

from random import Random

from pydantic import Field

from rewp.learning.tasks.task import CheckedSettings, Task
from rewp.schema.learner import NextItem


class DoorSettings(CheckedSettings):
    p_win: float = Field(0.5, ge=0, le=1)


class Doors(Task):
    """The person opens one of two doors, and wins by chance whichever it is."""

    title = "Doors"
    settings_type = DoorSettings

    def __init__(self, settings, tracker):
        self.p_win = settings.p_win
        self.random = Random(settings.seed)

    def propose(self):
        reward = float(self.random.random() < self.p_win)
        return NextItem(options=["left", "right"], rewards={"left": reward, "right": reward})

    def advance(self, trial, neural):
        """Nothing that the person does changes this task."""
