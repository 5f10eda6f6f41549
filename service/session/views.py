"""What a dashboard draws: running averages and decimated traces."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...decoders.epoch import BASELINE, STEP, LabelledEpoch
from ...engine.engine import Engine
from ...engine.marker import Marker
from ...schema.events import TrialEvent
from ...schema.limits import MAX_NAME
from ...schema.sessions import Averages, Traces

LONGEST_TRACE = 10.0


class RunningAverages:
    def __init__(self, channels: list[str]) -> None:
        self._channels = channels
        self._start(0)

    def add(self, event: TrialEvent, evidence: LabelledEpoch | None) -> None:
        if event.status != "ok" or evidence is None or evidence.positive is None:
            return
        if len(evidence.epoch) != self._sums.shape[1]:
            self._start(len(evidence.epoch))
        epoch = evidence.epoch - evidence.epoch[: round(BASELINE / STEP)].mean(axis=0)
        present = ~np.isnan(epoch[0])
        outcome = int(evidence.positive)
        self._sums[outcome] += np.where(present, epoch, 0)
        self._counts[outcome] += present
        self._trials[outcome] += 1

    def result(self) -> Averages:
        loss, win = (self._sums / np.maximum(self._counts, 1)).round(2).transpose(0, 2, 1).tolist()
        times = ((np.arange(self._sums.shape[1]) + 0.5) * STEP - BASELINE).round(3).tolist()
        losses, wins = self._trials
        return Averages(times=times, channels=self._channels, wins=wins, losses=losses, win=win, loss=loss)

    def _start(self, bins: int) -> None:
        self._sums = np.zeros((2, bins, len(self._channels)))
        self._counts = np.zeros((2, 1, len(self._channels)))
        self._trials = [0, 0]


@dataclass
class Viewer:
    """Which channels one page shows, and how far it has come."""

    first: int
    count: int
    run: int = 0
    bins: int = 0
    stamp: float = -np.inf


class Scope:
    """Costs nothing until somebody looks."""

    def __init__(self) -> None:
        self._markers: deque[Marker] = deque(maxlen=200)

    def note(self, markers: Iterable[Marker]) -> None:
        self._markers += markers

    def traces(self, engine: Engine, viewer: Viewer) -> Traces | None:
        """What this viewer has not seen yet."""
        history, latest = engine.signal.history, engine.signal.clock.latest
        if viewer.run != engine.run:
            viewer.run, viewer.bins, viewer.stamp = engine.run, 0, -np.inf
        last = history.bins_before(history.count)
        first = max(viewer.bins, last - round(LONGEST_TRACE / STEP))
        if first >= last:
            return None
        bins = history.bins_between(max(0, min(first, last - round(1 / STEP))), last).astype(float)
        shown = slice(viewer.first, viewer.first + viewer.count)
        end = (history.count - 1) / history.rate
        since = max(viewer.stamp, latest - LONGEST_TRACE)
        viewer.bins, viewer.stamp = last, latest
        return Traces(
            start=(first + 0.5) * STEP,
            step=STEP,
            channels=engine.channels[shown],
            samples=bins[first - last :, shown].T.round(1).tolist(),
            sd=bins[-round(1 / STEP) :].std(axis=0).round(2).tolist(),
            markers=[(end + m.stamp - latest, _caption(m, engine)) for m in self._markers if since < m.stamp <= latest],
        )


def _caption(marker: Marker, engine: Engine) -> str:
    fields = engine.translator.meaning(marker.label)
    if fields is None or fields.event == "ignore":
        return marker.label[:MAX_NAME]
    return fields.event if fields.reward is None else f"{fields.event} {fields.reward:g}"
