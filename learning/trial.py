"""One trial of behaviour."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """What was offered, chosen and paid. Markers may leave out any of it."""

    options: tuple[str, ...] = ()
    choice: str | None = None
    reward: float | None = None
    stimulus: str | None = None
    rt: float | None = None
    block: int = 1
    """When it changes, the old names stand for new items and values start afresh."""
