"""Finding EEG that is upside down, as from an OpenBCI Cyton wired by default.

A blink makes the forehead more positive than the back of the head, whatever the reference is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...common.channels import above_eyes, sites
from ...schema.events import StatusEvent
from ..source import Batch

BIN = 0.02
"""Seconds over which the signal is averaged. That removes most mains hum and muscle activity."""
BINS_AT_A_TIME = 100
FLANK, SHOULDER = 15, 2
"""Bins from its peak by which a blink has ended, and within which it has not yet fallen by half."""
BLINK_UV = (60.0, 1000.0)
"""The range of a blink's height above both of its flanks."""
ENOUGH, PER_CONTRARY = 8, 4
"""Blinks of one sign that settle the matter, and how many more it takes for each of the other sign.

Deflections of random sign pass this test in fewer than 1 recording in 100.
"""
LOOK_AHEAD_SECONDS, LOOK_AHEAD_BYTES = 600.0, 64 << 20
"""How much of a file is held back while its polarity is unknown."""
_FAR_FROM_EYES = re.compile(r"(c|cp|tp|p|po|o)(z|\d+)|m[12]")
_MOST_FAR_CHANNELS = 5


class PolarityCorrector:
    """Turns the EEG over if `polarity` is -1. If that is None, it does so once the blinks leave no doubt."""

    def __init__(self, channels: Sequence[str], rate: float, polarity: int | None) -> None:
        self._eyes = above_eyes(channels)
        far = [at for at, site in enumerate(sites(channels)) if _FAR_FROM_EYES.fullmatch(site)]
        self._columns = np.array(self._eyes + far[-_MOST_FAR_CHANNELS:], int)
        self._polarity = polarity or (None if self._eyes and far else 1)
        self._rate = rate
        self._bin_length = max(1, round(BIN * rate))
        self._waiting: list[np.ndarray] = []
        self._waiting_count = 0
        self._recent_bins = np.empty((0, len(self._eyes)))
        self._upright = self._inverted = 0

    def correct(self, batch: Batch) -> Batch:
        """Correct the next batch of a stream, in microvolts. Samples before the one that settles it stay as sent."""
        if self._polarity == -1:
            batch.samples = -batch.samples
        elif self._polarity is None and (row := self._watch(batch.samples)) is not None:
            # The missing sample keeps the step out of the filters, and rejects a trial that spans the turn.
            turn = np.full_like(batch.samples[:1], np.nan)
            batch.samples = np.concatenate([batch.samples[:row], turn, -batch.samples[row + 1 :]])
            batch.notices.append(self._notice("from now on. The trials so far were read upside down"))
        return batch

    def correct_file(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Correct a whole recording. Its start is held back, so that the verdict covers the first trials too."""
        batches = iter(batches)
        held: list[Batch] = []
        count = 0
        while self._polarity is None and (batch := next(batches, None)):
            held.append(batch)
            if self._watch(batch.samples) is not None:
                held[0].notices.append(self._notice("from its start"))
            count += len(batch.stamps)
            if count > LOOK_AHEAD_SECONDS * self._rate or count * batch.samples[:1].nbytes > LOOK_AHEAD_BYTES:
                break
        for batch in held:
            yield self.correct(batch) if self._polarity else batch
        held.clear()
        yield from map(self.correct, batches)

    def _notice(self, since: str) -> StatusEvent:
        message = (
            f"The EEG's polarity is inverted: {self._inverted} blinks went down on the forehead, and {self._upright} "
            f"went up. It is turned over {since}. Set the rig's `polarity` to -1 to fix that, or to 1 to forbid it."
        )
        return StatusEvent(code="polarity", message=message)

    def _watch(self, samples: np.ndarray) -> int | None:
        """Count blinks in fixed blocks, whatever the chunks are. Returns the row at which they prove an inversion."""
        self._waiting.append(samples[:, self._columns])
        self._waiting_count += len(samples)
        block = BINS_AT_A_TIME * self._bin_length
        if self._waiting_count < block:
            return None
        waiting = np.concatenate(self._waiting)
        while len(waiting) >= block and self._polarity is None:
            self._count_blinks(waiting[:block])
            waiting = waiting[block:]
            if self._inverted >= ENOUGH + PER_CONTRARY * self._upright:
                self._polarity = -1
            elif self._upright >= ENOUGH + PER_CONTRARY * self._inverted:
                self._polarity = 1
        self._waiting = [waiting]
        self._waiting_count = len(waiting)
        return len(samples) - len(waiting) - 1 if self._polarity == -1 else None

    def _count_blinks(self, block: np.ndarray) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            bins = block.reshape(BINS_AT_A_TIME, self._bin_length, -1).mean(axis=1, dtype=float)
            eyes = len(self._eyes)
            forehead = np.concatenate([self._recent_bins, bins[:, :eyes] - bins[:, eyes:].mean(axis=1, keepdims=True)])
            self._recent_bins = forehead[-2 * FLANK :]
            if np.ptp(forehead, axis=0).min() > BLINK_UV[0]:
                self._upright += _upward_blinks(forehead)
                self._inverted += _upward_blinks(-forehead)


def _upward_blinks(forehead: np.ndarray) -> int:
    """Count the smooth peaks that all channels of (bins, channels) show, and that return to where they started."""
    windows = sliding_window_view(forehead, 2 * FLANK + 1, axis=0)
    peaks = windows[windows.sum(axis=1).argmax(axis=1) == FLANK]
    falls = peaks[..., FLANK, None] - peaks
    flanks = falls[..., [0, -1]]
    least, most = flanks.min(axis=-1), flanks.max(axis=-1)
    sized = (least > BLINK_UV[0]) & (most < BLINK_UV[1])
    returns = least > most / 2
    smooth = falls[..., [FLANK - SHOULDER, FLANK + SHOULDER]].max(axis=-1) < most / 2
    return int(np.count_nonzero((sized & returns & smooth).all(axis=1)))
