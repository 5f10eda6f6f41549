"""One trial of behaviour, and what the EEG said of it."""

from dataclasses import dataclass, replace

from ..schema.events import TrialEvent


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
    valence: int | None = None
    """The user's own label, 1 or -1. Like `expected` and `rpe`, it overrules what rewp would derive."""
    expected: float | None = None
    """The user's own value of the choice before the feedback, in the task's reward units."""
    rpe: float | None = None
    """The user's own prediction error, in the task's reward units."""
    stages: tuple["Trial", ...] = ()
    """In a trial with several choices, those before the last, in order. Each has no reward of its own."""

    @classmethod
    def from_event(cls, event: TrialEvent) -> "Trial":
        """The behaviour that an event reports, with the user's own labels and every stage."""
        *stages, last = (
            cls(tuple(each.options or ()), each.choice, None, each.stimulus, each.rt, event.block)
            for each in [*(event.stages or [])[:-1], event]
        )
        own = {name: getattr(event.labels, name, None) for name in ("valence", "expected", "rpe")}
        return replace(last, reward=event.reward, stages=tuple(stages), **own)

    def rewarded_stages(self) -> list["Trial"]:
        """The earlier choices that share the credit for this trial's reward, each as a trial that paid it.

        A choice that was made again later, among the same options, was a change of mind and earns nothing.
        """
        offered = {(self.stimulus, option) for option in (*self.options, self.choice)}
        credited = []
        for stage in reversed(self.stages):
            if stage.choice is not None and (stage.stimulus, stage.choice) not in offered:
                credited.insert(0, replace(stage, reward=self.reward, block=self.block))
                offered |= {(stage.stimulus, option) for option in (*stage.options, stage.choice)}
        return credited

    @property
    def decided(self) -> bool:
        """Whether one of several options was chosen. Only then does the choice say anything of the chooser."""
        return len(self.options) > 1 and self.choice in self.options


@dataclass(frozen=True)
class Neural:
    """The decoder's estimates for one feedback."""

    p_positive: float | None = None
    abs_rpe: float | None = None
    evidence: float | None = None
    """The log-likelihood ratio of better against worse, in nats."""
    weak: bool = True
    """The decoder has not been shown to beat chance."""
