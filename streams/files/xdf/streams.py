"""The streams of an XDF file: what each says of itself, and how its clock stands to the recorder's."""

from bisect import bisect
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree import ElementTree

import numpy as np

from ...description import CHANNEL_PATHS, described_channel
from ...source import Channel, Layout
from .chunks import DTYPES, Chunk, read_numbers, read_strings, stamped

_RESET = 1.0
"""An offset that moves by more seconds than this from one measurement to the next is of another clock."""


def parse_xml(chunk: Chunk) -> ElementTree.Element:
    text = str(chunk.content, "utf-8", "replace")
    if "<!DOCTYPE" in text:
        raise ValueError("a header declares XML entities")
    return ElementTree.fromstring(text.rstrip("\0"))


@dataclass(frozen=True)
class _Line:
    """The offset of one clock, for as long as it ran."""

    first_position: int
    last_position: int
    start: float
    end: float
    offset: float
    drift: float

    def corrected(self, stamps: np.ndarray) -> np.ndarray:
        return stamps + (self.offset + self.drift * (stamps - self.start))


def _fit(measured: np.ndarray) -> _Line:
    """Fit a line to (position, time, offset) rows by medians, since a busy network spoils single measurements."""
    positions, times, offsets = measured.T
    lag = len(times) // 2
    spans = times[lag:] - times[: len(times) - lag]
    drift = float(np.median((offsets[lag:] - offsets[:-lag]) / spans)) if lag > 1 and spans.min() > 0 else 0.0
    offset = float(np.median(offsets - drift * (times - times[0])))
    return _Line(int(positions[0]), int(positions[-1]), times[0], times[-1], offset, drift)


@dataclass
class Stream:
    """One stream's header, with what a first pass over the file found of its samples and its clock."""

    number: int
    name: str
    type: str
    rate: float
    width: int
    format: str
    described: list[Channel]
    count: int = 0
    is_closed: bool = False
    first_position: int = 0
    last_position: int = 0
    offsets: list[tuple[int, float, float]] = field(default_factory=list)
    """Where in the file, when, and what was measured."""

    @classmethod
    def from_header(cls, chunk: Chunk) -> "Stream":
        info = parse_xml(chunk)

        def text(name: str) -> str:
            return (info.findtext(name) or "").strip()

        form, rate = text("channel_format"), float(text("nominal_srate").replace(",", ".") or 0)
        nodes = next(filter(None, (info.findall("/".join(["desc", *path])) for path in CHANNEL_PATHS)), [])
        described = [described_channel(node.findtext, form.startswith("int")) for node in nodes]
        return cls(chunk.stream, text("name"), text("type"), rate, int(text("channel_count")), form, described)

    @property
    def layout(self) -> Layout:
        channels = (self.described + [Channel("")] * self.width)[: self.width]
        return Layout(self.rate, tuple(channels), self.name, self.type)

    @cached_property
    def _row(self) -> np.dtype:
        return stamped(DTYPES[self.format], self.width)

    def read(self, chunk: Chunk, previous: float) -> tuple[np.ndarray, np.ndarray]:
        """A chunk's samples and stamps. A sample without a stamp comes one period after the one before it."""
        if self.format == "string":
            rows = list(read_strings(chunk.content, self.width))
            samples = np.array([values for _, values in rows], object)
            stamps = np.array([stamp for stamp, _ in rows], float)
            has_stamp = np.array([stamp is not None for stamp, _ in rows], bool)
        else:
            samples, stamps, has_stamp = read_numbers(chunk.content, self._row)
        if has_stamp is not None and not has_stamp.all():
            numbers = np.arange(1, len(stamps) + 1)
            anchors = np.maximum.accumulate(np.where(has_stamp, numbers, 0))
            stamps = np.r_[previous, stamps][anchors] + (numbers - anchors) / (self.rate or np.inf)
        return samples, stamps

    @cached_property
    def _lines(self) -> list[_Line]:
        measured = np.array(self.offsets).reshape(-1, 3)
        measured = measured[np.isfinite(measured).all(axis=1)]
        # One wild measurement between two that agree is no clock of its own.
        offsets, sound = measured[:, 2], np.ones(len(measured), bool)
        sound[1:-1] = (np.abs(offsets[1:-1] - offsets[:-2]) < _RESET) | (np.abs(offsets[2:] - offsets[:-2]) > _RESET)
        steps = np.diff(measured[sound], axis=0)
        resets = np.flatnonzero((steps[:, 1] < -_RESET) | (np.abs(steps[:, 2]) > _RESET)) + 1
        return [_fit(part) for part in np.split(measured[sound], resets) if len(part)]

    def synchronised(self, stamps: np.ndarray, position: int) -> np.ndarray:
        """Put stamps on the recorder's clock. A reset repeats old stamps, so the chunk's place tells which they are."""
        if not self._lines:
            return stamps
        after = bisect(self._lines, position, key=lambda line: line.last_position)
        later = self._lines[min(after, len(self._lines) - 1)]
        if not after or position > later.first_position:
            return later.corrected(stamps)
        earlier = self._lines[after - 1]
        is_earlier = np.abs(stamps - earlier.end) < np.abs(stamps - later.start)
        return np.where(is_earlier, earlier.corrected(stamps), later.corrected(stamps))
