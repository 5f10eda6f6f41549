"""Recordings, published as live LSL streams."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ..runs import Run
from ..source import Batch, Channel, Layout
from .library import local_clock
from .outlet import EventOutlet, eeg_outlet

FASTEST = 200.0
"""The highest speed. LSL cannot slow a sender down, so a faster one could overflow its reader's buffer."""
CHUNK = 0.01
"""Seconds between two pushes."""
MARKER_LEAD = 0.25
"""In a quick replay markers go this many seconds ahead, or a small delay would put them minutes behind their EEG."""
BETWEEN_RUNS = 2.0
"""Seconds of stamps left out between two runs, which the receiver sees as a break."""
LINGER = 1.5
"""Seconds that the streams stay open at the end, so that the receiver can read the last samples."""


class Replay:
    """The EEG, in microvolts, as the stream `name`, and its markers and triggers as `name`-markers."""

    def __init__(self, runs: Sequence[Run], name: str) -> None:
        self._runs, self._rate = runs, runs[0].rate
        for run in runs:
            if run.rate != self._rate:
                raise InputError(f"{run.path.name} has another rate than {runs[0].path.name}. Replay it by itself.")
        channels = tuple(Channel(channel, "EEG", "microvolts") for channel in runs[0].channels)
        self._eeg = eeg_outlet(Layout(self._rate, channels, name, simulated=any(run.simulated for run in runs)))
        self._markers = EventOutlet(f"{name}-markers")

    def wait_for_consumers(self) -> None:
        while not (self._eeg.have_consumers() and self._markers.consumed):
            time.sleep(0.02)
        time.sleep(0.1)  # a consumer counts a moment before its connection is ready

    def play(self, speed: float = 1, progress: Progress = silent) -> None:
        """Stamps start now and keep the recording's spacing, so in a quick replay they run ahead of the clock."""
        speed, start = min(speed, FASTEST), local_clock()
        lead = MARKER_LEAD * max(speed - 1, 0)
        total, sent = sum(run.sample_count for run in self._runs), 0

        def wait_until(moment: float) -> None:
            time.sleep(max(0, start + moment / speed - local_clock()))

        def send(chunk: Batch) -> None:
            nonlocal sent
            wait_until(chunk.stamps[-1] + lead)
            self._eeg.push_chunk(chunk.samples, (start + chunk.stamps).tolist())
            sent += len(chunk.stamps)
            progress(sent / max(total, sent), "Replaying")

        behind: deque[Batch] = deque()
        for chunk in self._chunks(max(1, round(CHUNK * speed * self._rate))):
            if len(chunk.stamps):
                while behind and behind[0].stamps[-1] + lead < chunk.stamps[-1]:
                    send(behind.popleft())
                behind.append(chunk)
                wait_until(chunk.stamps[-1])
            for marker in chunk.markers:
                self._markers.push(marker.label, start + marker.stamp)
            if not lead and behind:
                send(behind.popleft())
        for chunk in behind:
            send(chunk)
        time.sleep(LINGER)

    def _chunks(self, size: int) -> Iterator[Batch]:
        """Chunks of `size` samples, stamped from zero, each with the markers that are due by its end."""
        end = -BETWEEN_RUNS
        for run in self._runs:
            shift, waiting = None, []
            for batch in run.batches():
                waiting += batch.markers
                if not len(batch.stamps):
                    continue
                shift = end + BETWEEN_RUNS - float(batch.stamps[0]) if shift is None else shift
                samples, stamps = batch.samples, batch.stamps + shift
                for at in range(0, len(stamps), size):
                    end = float(stamps[at : at + size][-1])
                    due = [replace(m, stamp=m.stamp + shift) for m in waiting if m.stamp + shift <= end]
                    waiting = [m for m in waiting if not m.stamp + shift <= end]
                    yield Batch(samples[at : at + size], stamps[at : at + size], due)
            late = [replace(marker, stamp=marker.stamp + (shift or 0)) for marker in waiting]
            yield Batch(np.empty((0, len(run.channels))), np.empty(0), late)
            end = max([end, *(marker.stamp for marker in late if marker.stamp < end + 60)])
