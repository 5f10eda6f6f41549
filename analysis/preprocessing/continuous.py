"""Reading a run in long, overlapping segments, so that zero-phase filters can run in bounded memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...streams.runs import Run

MAX_RATE = 1024
"""Hz. Faster recordings are averaged down to this or less as they are read. Both papers' rates are below it."""
FROZEN = 0.2
"""Seconds without any change after which a channel counts as missing. Real EEG changes within a few samples."""
VALUES_AT_ONCE = 1 << 20
"""How many values, over all channels, a filter takes at a time. In double precision they fill 8 MB."""
HAMMING_CYCLES = 3.3
"""A Hamming-windowed filter lasts this many seconds for each 1 / Hz of its transition band, as in MNE."""
OVERLAPS_PER_SEGMENT = 20
"""A segment is at least this many times its overlap, so that at most a tenth of the EEG is filtered twice."""


@dataclass(frozen=True)
class Segment:
    """A stretch of one run. Its ends overlap the neighbouring segments, where filters have not settled."""

    data: np.ndarray
    """(channels, samples) in microvolts about each channel's mean. Missing stretches are bridged by straight lines."""
    rate: float
    missing: np.ndarray
    """(channels, samples): true where the recording had no value, or a frozen one."""
    start: float
    """Seconds from the run's first sample to the segment's."""
    hands_over_at: float
    """Seconds from the run's first sample. Trials from then on are cut from the next segment."""

    def missing_in(self, onsets: np.ndarray, before: float, after: float) -> np.ndarray:
        """(trials, channels): whether anything is missing around each onset, which is in seconds from `start`."""
        channels, samples = self.data.shape
        lost = np.ones((len(onsets), channels), bool)
        for row, onset in zip(lost, np.round(onsets * self.rate).astype(int), strict=True):
            start, stop = onset - math.ceil(before * self.rate - 1e-6), onset + math.ceil(after * self.rate - 1e-6)
            if start >= 0 and stop <= samples:
                row[:] = self.missing[:, start:stop].any(axis=1)
        return lost


def working_rate(rate: float) -> float:
    """The rate at which a run's segments come."""
    return rate / math.ceil(rate / MAX_RATE)


def by_channels(transform: Callable[[np.ndarray], np.ndarray], data: np.ndarray) -> np.ndarray:
    """Filter (channels, samples) a few channels at a time, since a filter makes several copies in double precision."""
    step = max(1, VALUES_AT_ONCE // data.shape[1])
    parts = (transform(data[first : first + step]) for first in range(0, len(data), step))
    return np.vstack([part.astype(np.float32, copy=False) for part in parts])


def read_segments(run: Run, overlap: float) -> Iterator[Segment]:
    """The run from its start. Each trial lies at least `overlap` seconds inside its segment, or near the run's end."""
    rate, channels = working_rate(run.rate), len(run.channels)
    margin = math.ceil(overlap * rate)
    longest = max(VALUES_AT_ONCE // channels, OVERLAPS_PER_SEGMENT * margin) + 2 * margin
    held: list[np.ndarray] = []
    start = stop = 0
    for block in _averaged_down(run, round(run.rate / rate)):
        held.append(block)
        stop += block.shape[1]
        if stop - start >= longest:
            data = np.hstack(held)
            held = [data[:, -2 * margin :].copy()]
            yield _segment(data, rate, start / rate, (stop - margin) / rate)
            start = stop - 2 * margin
    if stop:
        yield _segment(np.hstack(held), rate, start / rate, math.inf)


def _averaged_down(run: Run, factor: int) -> Iterator[np.ndarray]:
    """Blocks of (channels, samples), each sample the mean of `factor` recorded ones."""
    left = np.empty((0, len(run.channels)), np.float32)
    for batch in run.batches():
        samples = np.vstack([left, batch.samples], dtype=np.float32) if len(left) else batch.samples
        whole = len(samples) // factor
        block, left = samples[: whole * factor], samples[whole * factor :]
        if factor > 1:
            block = block.reshape(whole, factor, len(run.channels)).mean(axis=1)
        yield np.ascontiguousarray(block.T, np.float32)


def _segment(data: np.ndarray, rate: float, start: float, hands_over_at: float) -> Segment:
    missing = np.array([_bridge(channel, round(FROZEN * rate)) for channel in data])
    return Segment(data, rate, missing, start, hands_over_at)


def _bridge(channel: np.ndarray, frozen: int) -> np.ndarray:
    """Fill in one channel's missing samples and subtract its mean, in place. Returns where it was missing."""
    missing = ~np.isfinite(channel)
    # A frozen stretch shows among a few spaced samples. Looking there first spares most channels the full search.
    some = channel[:: frozen // 5]
    spaced = some[1:] == some[:-1]
    if (spaced[:-3] & spaced[1:-2] & spaced[2:-1] & spaced[3:]).any():
        repeats = np.flatnonzero(np.diff(channel[1:] == channel[:-1], prepend=False, append=False)).reshape(-1, 2)
        for start, stop in repeats[repeats[:, 1] - repeats[:, 0] >= frozen]:
            missing[start : stop + 1] = True
    if missing.all():
        channel[:] = 0
        return missing
    if missing.any():
        channel[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), channel[~missing])
    channel -= channel.mean(dtype=float)
    return missing
