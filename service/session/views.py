"""What a dashboard draws of a live session: running ERP averages, and traces of the filtered EEG."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...decoders.epoch import BASELINE, STEP, LabelledEpoch
from ...engine.engine import Engine
from ...engine.marker import Marker
from ...schema.events import EpochEvent, TrialEvent
from ...schema.limits import MAX_NAME
from ...schema.sessions import Averages, Traces

LONGEST_TRACE = 10.0
"""Seconds of EEG that a new viewer gets at once."""
EPOCHS_KEPT = 100
FLAT_UV = 0.3
NOISY_UV = 50.0
"""Standard deviations over a second, well below and well above the 5 to 30 µV of scalp EEG."""
QUALITY_SECONDS = 3
"""A channel must be noisy in each of this many seconds, so that a blink does not count."""


class RunningAverages:
    """The baseline-corrected mean epoch of the accepted wins and of the accepted losses."""

    def __init__(self, channels: list[str]) -> None:
        self._channels = channels
        self._start(0)

    def add(self, event: TrialEvent, labelled: LabelledEpoch | None) -> None:
        if event.status != "ok" or labelled is None or labelled.positive is None:
            return
        if len(labelled.epoch) != self._sums.shape[1]:
            self._start(len(labelled.epoch))
        epoch = labelled.epoch - labelled.epoch[: round(BASELINE / STEP)].mean(axis=0)
        present = ~np.isnan(epoch[0])
        outcome = int(labelled.positive)
        self._sums[outcome] += np.where(present, epoch, 0)
        self._counts[outcome] += present
        self._trials[outcome] += 1

    def result(self) -> Averages:
        loss, win = (self._sums / np.maximum(self._counts, 1)).round(2).transpose(0, 2, 1).tolist()
        times = _bin_centres(self._sums.shape[1])
        losses, wins = self._trials
        return Averages(times=times, channels=self._channels, wins=wins, losses=losses, win=win, loss=loss)

    def _start(self, bins: int) -> None:
        self._sums = np.zeros((2, bins, len(self._channels)))
        self._counts = np.zeros((2, 1, len(self._channels)))
        self._trials = [0, 0]


class RecentEpochs:
    """The epochs of the latest trials, for subscribers who ask for them. Older ones come from an export."""

    def __init__(self) -> None:
        self._epochs: deque[tuple[TrialEvent, np.ndarray]] = deque(maxlen=EPOCHS_KEPT)

    def add(self, event: TrialEvent, labelled: LabelledEpoch | None) -> None:
        if labelled:
            self._epochs.append((event, labelled.epoch))

    def find(self, seq: int) -> tuple[TrialEvent, np.ndarray] | None:
        """The trial that was published under this `seq`, and its epoch, (bins, channels)."""
        return next((entry for entry in reversed(self._epochs) if entry[0].seq == seq), None)


def epoch_event(trial: TrialEvent, epoch: np.ndarray, channels: list[str]) -> EpochEvent:
    samples = epoch.T.astype(float).round(3).tolist()
    times = _bin_centres(len(epoch))
    return EpochEvent(seq=trial.seq, trial=trial.trial, id=trial.id, times=times, channels=channels, samples=samples)


def _bin_centres(bins: int) -> list[float]:
    return ((np.arange(bins) + 0.5) * STEP - BASELINE).round(3).tolist()


@dataclass
class Viewer:
    """Which channels one page shows, and how far it has come."""

    first: int
    count: int
    run: int = 0
    bins: int = 0
    stamp: float = -np.inf


class TraceView:
    """Cuts traces from the engine's buffer on request, so that they cost nothing while nobody looks."""

    def __init__(self) -> None:
        self._markers: deque[Marker] = deque(maxlen=200)

    def add(self, markers: Iterable[Marker]) -> None:
        self._markers += markers

    def since(self, engine: Engine, viewer: Viewer) -> Traces | None:
        """What this viewer has not seen yet."""
        buffer, latest = engine.signal.buffer, engine.signal.clock.latest
        if viewer.run != engine.run:
            viewer.run, viewer.bins, viewer.stamp = engine.run, 0, -np.inf
        last = buffer.bins_before(buffer.count)
        first = max(viewer.bins, last - round(LONGEST_TRACE / STEP))
        if first >= last:
            return None
        bins = buffer.bins_between(max(0, min(first, last - round(1 / STEP))), last).astype(float)
        shown = slice(viewer.first, viewer.first + viewer.count)
        end = (buffer.count - 1) / buffer.rate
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


def last_seconds(engine: Engine) -> np.ndarray | None:
    """The latest filtered EEG, (`QUALITY_SECONDS`, bins, channels), or None if the run is shorter than that."""
    buffer, per_second = engine.signal.buffer, round(1 / STEP)
    last = buffer.bins_before(buffer.count)
    if last < QUALITY_SECONDS * per_second:
        return None
    return buffer.bins_between(last - QUALITY_SECONDS * per_second, last).reshape(QUALITY_SECONDS, per_second, -1)


def poor_channels(seconds: np.ndarray, channels: list[str]) -> dict[str, Literal["flat", "noisy"]]:
    """The channels that are flat in the last of these seconds, or noisy in all of them."""
    spreads = seconds.std(axis=1)
    flat, noisy = spreads[-1] < FLAT_UV, spreads.min(axis=0) > NOISY_UV
    return {channels[at]: "flat" if flat[at] else "noisy" for at in np.flatnonzero(flat | noisy)}
