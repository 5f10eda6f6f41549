"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and the name of the present step."""


def silent(done: float, step: str) -> None:
    """Report to no one."""


def between(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of one step, which takes the whole work from the share `start` to the share `stop`."""
    return lambda done, step: progress(start + done * (stop - start), step)
