"""Joining the rows of logs to feedback triggers, by their times or by their order. A join in doubt is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...engine.marker import label_key
from ...schema.events import StatusEvent
from .alignment import MOST_UNPAIRED, Stretch, TimeAlignment, align
from .rows import TaskLog
from .triggers import Trigger

_RESTART = 1e5
"""Seconds put between two rows where the task's clock starts again, so that no trigger can span them."""


@dataclass(frozen=True)
class LogJoin:
    """How the rows of a log met the feedback triggers of one run."""

    log: Path
    run: str
    fields: list[str]
    """Those that the log gives, besides metadata."""
    rows: dict[int, int]
    """The row of each trigger that has one, both as indices."""
    lost: list[int] = field(default_factory=list)
    """The lines, among the joined ones, that have no trigger."""
    unjoined: list[int] = field(default_factory=list)
    """The feedbacks that have no row, counted from 1."""
    residual: float | None = None
    """The root mean square, in seconds, of how far the rows lie from their triggers. None in a join by order."""
    largest_residual: float | None = None
    drift: float | None = None
    """How much faster the task's clock ran than the EEG's, as a fraction."""

    @property
    def message(self) -> str:
        said = f"{self.run}: {len(self.rows)} feedbacks were joined to {self.log.name}"
        if self.residual is None or self.largest_residual is None or self.drift is None:
            said += " by their order."
        else:
            said += (
                f" by their times, with a residual of {1000 * self.residual:.1f} ms "
                f"(at most {1000 * self.largest_residual:.1f}) and a drift of {round(1e6 * self.drift)} ppm."
            )
        said += f" The log gives {', '.join(self.fields)}." if self.fields else ""
        if "reward" not in self.fields:
            said += " No column was taken for the reward; [log] can name one."
        if self.lost:
            said += f" Left out for want of a trigger: {_listed('line', self.lost)}."
        if self.unjoined:
            said += f" Without a row, and so without its values: {_listed('feedback', self.unjoined)}."
        return said

    @property
    def notice(self) -> StatusEvent:
        return StatusEvent(code="log", level="warning" if self.lost or self.unjoined else "info", message=self.message)


def join_log(log: TaskLog, runs: Sequence[tuple[str, list[Trigger]]]) -> list[LogJoin]:
    """Join one log to one or several runs, each given by its name and its feedback triggers."""
    everyone = [trigger for _, triggers in runs for trigger in triggers]
    codes = _codes(log, everyone)
    ends = list(accumulate(len(triggers) for _, triggers in runs))
    in_order = [np.arange(end - len(triggers), end) for end, (_, triggers) in zip(ends, runs, strict=True)]
    if log.onsets is None:
        common = np.arange(min(len(everyone), len(log.lines)))
        if len(everyone) != len(log.lines):
            raise _unequal_counts(log, everyone, _first_conflict(log, codes, everyone, common, common))
        joins = [
            LogJoin(log.path, name, log.given, dict(enumerate(rows.tolist())))
            for (name, _), rows in zip(runs, in_order, strict=True)
        ]
    else:
        clock = _TaskClock(log, codes, runs)
        # Runs that share one schedule fit several places, but equal counts say which is each one's.
        shares = in_order if len(everyone) == len(log.lines) and len(runs) > 1 else [None] * len(runs)
        joins = [clock.join(name, triggers, share) for (name, triggers), share in zip(runs, shares, strict=True)]

    taken: dict[int, str] = {}
    for found, (name, triggers) in zip(joins, runs, strict=True):
        pairs = np.array(list(found.rows.items()), int).reshape(-1, 2)
        if conflict := _first_conflict(log, codes, triggers, *pairs.T):
            raise InputError(f"{log.path.name} does not fit {name}. {conflict} Check that the log is of this run.")
        if twice := taken.keys() & found.rows.values():
            raise InputError(
                f"Line {log.lines[min(twice)]} of {log.path.name} fits both {taken[min(twice)]} and {name}. "
                "Give each run its own log."
            )
        taken |= dict.fromkeys(found.rows.values(), name)
    return joins


class _TaskClock:
    """A log's times, in seconds and ascending."""

    def __init__(self, log: TaskLog, codes: list[str] | None, runs: Sequence[tuple[str, list[Trigger]]]) -> None:
        assert log.onsets is not None
        self._log, self._codes = log, codes
        # A clock starts again only now and then. Times that often go back were sorted by another column.
        is_shuffled = np.sum(np.diff(log.onsets) < 0) > max(2, 0.15 * len(log.onsets))
        self._order = np.argsort(log.onsets, kind="stable") if is_shuffled else np.arange(len(log.onsets))
        steps = np.diff(log.onsets[self._order])
        intervals = np.concatenate([np.diff(_stamps(triggers)) for _, triggers in runs])
        if (steps > 0).any() and (intervals > 0).any():
            # The task may count in milliseconds or microseconds.
            steps = steps / 1000.0 ** round(
                np.log10(np.median(steps[steps > 0]) / np.median(intervals[intervals > 0])) / 3
            )
        self._times = np.r_[0, np.where(steps < 0, _RESTART, steps).cumsum()]

    def join(self, name: str, triggers: list[Trigger], share: np.ndarray | None) -> LogJoin:
        """Join a run. `share` has the rows that are its own if no row and no trigger is missing."""
        log, first = self._log, 0 if share is None else share[0]
        found = self._align(triggers, first, len(self._times) if share is None else share[-1] + 1)
        paired = {
            int(at): first + int(row)
            for each in found.stretches
            for at, row in zip(each.triggers, each.rows, strict=True)
        }
        unjoined = [at + 1 for at in range(len(triggers)) if at not in paired]
        if unjoined and share is not None:
            return self.join(name, triggers, None)
        if len(unjoined) > MOST_UNPAIRED * len(triggers):
            raise self._misfit(name, paired, unjoined, found.ambiguous)
        places = set(paired.values())
        lost = [log.lines[self._order[place]] for place in range(min(places), max(places)) if place not in places]
        rows = {at: int(self._order[place]) for at, place in paired.items()}
        return LogJoin(log.path, name, log.given, rows, lost, unjoined, *_residuals(found.stretches))

    def _align(self, triggers: list[Trigger], first: int, stop: int) -> TimeAlignment:
        def agree(some: np.ndarray, places: np.ndarray) -> bool:
            return not _first_conflict(self._log, self._codes, triggers, some, self._order[first + places])

        return align(_stamps(triggers), self._times[first:stop], agree)

    def _misfit(self, name: str, paired: dict[int, int], unjoined: list[int], ambiguous: bool) -> InputError:
        log = self._log
        if ambiguous:
            return InputError(
                f"{log.path.name} fits {name} in more than one way from line {log.lines[0]} on, since the intervals "
                "between its feedbacks repeat. Give each run its own log, leave out other rows with `where` in [log], "
                "or name a column of trigger codes as `code`."
            )
        # The first long series of feedbacks without a row is where the two part.
        parting = next((at for at in unjoined if not paired.keys() & range(at, at + 3)), unjoined[0])
        place = max((place for at, place in paired.items() if at < parting), default=-1) + 1
        where = f"It ends at line {log.lines[-1]}"
        if place < len(log.lines):
            where = f"Line {log.lines[self._order[place]]} is the first that does not fit"
        return InputError(
            f"{log.path.name} does not fit {name}: its times match {len(paired)} of the {len(paired) + len(unjoined)} "
            f"feedbacks. {where}, at feedback {parting}. Check that the log is of this run, and that `onset` in [log] "
            "names the time of the feedback."
        )


def _stamps(triggers: list[Trigger]) -> np.ndarray:
    return np.array([trigger.marker.stamp for trigger in triggers])


def _residuals(stretches: list[Stretch]) -> tuple[float, float, float]:
    residuals = np.concatenate([stretch.residuals for stretch in stretches])
    longest = max(stretches, key=lambda stretch: len(stretch.rows))
    return float(np.sqrt(np.mean(residuals**2))), float(np.abs(residuals).max()), longest.drift


def _code(label: str) -> str:
    """What a task's log would hold for a label.

    >>> _code("Stimulus/S 31"), _code("31.0"), _code("Win")
    ('31', '31', 'win')
    """
    key = label_key(label.rpartition("/")[2])
    return re.sub(r"^[a-z]{0,3}0*(?=\d+$)", "", key)


def _codes(log: TaskLog, triggers: list[Trigger]) -> list[str] | None:
    """Each row's trigger code, from the column that [log] names or else from one that holds the feedbacks' codes."""
    sent = {_code(trigger.label) for trigger in triggers}
    for cells in log.codes.values():
        codes = list(map(_code, cells))
        if log.codes_are_named or (sent <= set(codes) and np.mean([code in sent for code in codes]) > 0.8):
            return codes
    return None


def _first_conflict(
    log: TaskLog, codes: list[str] | None, triggers: list[Trigger], some: np.ndarray, rows: np.ndarray
) -> str | None:
    """What is wrong with the first pair whose row has another code than its trigger, or contradicts its reward."""
    mapped = np.array([triggers[at].reward for at in some], float)
    logged = np.array([log.fields[row].get("reward") for row in rows], float)
    known = ~np.isnan(mapped + logged)
    if set(logged[known]) <= set(mapped[known]):
        wrong = known & (mapped != logged)
    else:
        # The log may count in points where the map has wins and losses, but no win pays less than a loss.
        floors = {level: logged[known & (mapped < level)].max(initial=-np.inf) for level in set(mapped[known])}
        wrong = logged < np.array([floors.get(level, -np.inf) for level in mapped])
    for at, row, is_wrong in zip(some, rows, wrong, strict=True):
        trigger, line = triggers[at], log.lines[row]
        if codes and codes[row] and codes[row] != _code(trigger.label):
            return f"Line {line} has the code {codes[row][:50]}, but feedback {at + 1} is {trigger.label[:50]!r}."
        if is_wrong:
            return (
                f"Line {line} has the reward {log.fields[row]['reward']:g}, but feedback {at + 1} is "
                f"{trigger.label[:50]!r}, for which the marker map has {trigger.reward:g}."
            )
    return None


def _unequal_counts(log: TaskLog, triggers: list[Trigger], conflict: str | None) -> InputError:
    rows, count = len(log.lines), len(triggers)
    if rows > count:
        surplus = f"Line {log.lines[count]} is the first that is left over."
    else:
        surplus = f"It ends at line {log.lines[-1]}, with feedback {rows + 1} the first that is left over."
    return InputError(
        f"{log.path.name} has {rows} rows of feedback, but there are {count} feedback triggers. {conflict or surplus} "
        "Name the column with the feedback's time as `onset` in [log], or leave out other rows with `where`."
    )


def _listed(noun: str, numbers: list[int]) -> str:
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:10]))}{more}"
