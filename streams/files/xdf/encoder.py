"""Turning a session's batches into the bytes of an XDF file."""

import json
import struct
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import groupby
from xml.sax.saxutils import escape

import numpy as np

from ....engine.marker import Marker
from ....schema.rigs import Rig
from ...commands import Command
from ...source import Layout
from .chunks import BOUNDARY, COMMANDS, DTYPES, MAGIC, VERSION, Tag, counted, framed, stamped
from .units import TrueUnits

_FORMATS = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
_TEXT_STREAMS = {
    "markers": ("Markers", ["label"]),
    "triggers": ("Markers", ["label", "sample"]),
    "commands": (COMMANDS, ["command"]),
}
"""The type and the channels of each stream of text."""
_BOUNDARY_SECONDS = 10
"""LabRecorder writes a boundary chunk this often, from which a reader can go on after damage."""
_CHUNK_BYTES = 8 << 20
_UNIT_ROOM = 80
"""Characters that a channel's unit is padded to, so that it can be corrected in place."""


@dataclass
class _StreamTotals:
    number: int
    count: int = 0
    first: float = 0
    last: float = 0


class XdfEncoder:
    """Each method returns whole chunks. A stream is declared with its first sample, since that sets its number type."""

    def __init__(self, layout: Layout, rig: Rig | None = None, first_stream: int = 1) -> None:
        self._layout = layout
        self._rig = rig
        self.units = TrueUnits(layout, rig)
        self._first_stream = first_stream
        self._streams: dict[str, _StreamTotals] = {}
        self._since_boundary = 0

    def header(self) -> bytes:
        rig_fields = self._rig and self._rig.model_dump(exclude_defaults=True)
        session = {"version": VERSION, "layout": asdict(self._layout), "rig": rig_fields}
        # The date is spelt as LabRecorder spells it, with no colon in the time zone.
        header = _xml(version="1.0", datetime=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S%z}", rewp=json.dumps(session))
        return MAGIC + framed(Tag.FILE_HEADER, None, _info(header))

    def commands(self, commands: Sequence[Command], stamp: float) -> bytes:
        """A command takes effect by its place in the file. The stamp only shows other programs about when that was."""
        rows = [[command.model_dump_json(exclude_none=True)] for command in commands]
        return self._text("commands", rows, [stamp] * len(rows)) if rows else b""

    def markers(self, markers: Sequence[Marker]) -> bytes:
        encoded = b""
        for is_trigger, group in groupby(markers, lambda marker: marker.sample is not None):
            alike = list(group)
            rows = [[marker.label, str(marker.sample)] if is_trigger else [marker.label] for marker in alike]
            encoded += self._text("triggers" if is_trigger else "markers", rows, [marker.stamp for marker in alike])
        return encoded

    def samples(self, samples: np.ndarray, stamps: np.ndarray) -> bytes:
        form = _FORMATS.get(samples.dtype, "double64")
        row = stamped(DTYPES[form], len(self._layout.channels))
        step = _CHUNK_BYTES // row.itemsize
        encoded = []
        for start in range(0, len(stamps), step):
            rows = np.empty(min(step, len(stamps) - start), row)
            rows["stamp_bytes"] = 8
            rows["stamp"] = stamps[start : start + step]
            rows["values"] = samples[start : start + step]
            encoded.append(self._chunk(form, rows["stamp"], rows.tobytes()))
        self._since_boundary += len(stamps)
        if len(stamps) and self._since_boundary >= _BOUNDARY_SECONDS * self._layout.rate:
            encoded.append(framed(Tag.BOUNDARY, None, BOUNDARY))
            self._since_boundary = 0
        return b"".join(encoded)

    def eeg_declaration(self) -> bytes:
        """Declares an EEG stream if no sample has come, so that other programs still find the channels."""
        return b"" if self._streams.keys() - _TEXT_STREAMS.keys() else self._declaration("float32")

    def eeg_header(self) -> bytes:
        """The header of the first EEG stream as it should now be. Its length never changes."""
        return self._header(next(kind for kind in self._streams if kind not in _TEXT_STREAMS))

    def footers(self) -> bytes:
        encoded = b""
        for stream in self._streams.values():
            footer = _xml(first_timestamp=stream.first, last_timestamp=stream.last, sample_count=stream.count)
            encoded += framed(Tag.STREAM_FOOTER, stream.number, _info(footer))
        return encoded

    def _text(self, kind: str, rows: list[list[str]], stamps: list[float]) -> bytes:
        encoded = []
        for row, stamp in zip(rows, stamps, strict=True):
            texts = [text.encode(errors="replace") for text in row]
            encoded.append(struct.pack("<Bd", 8, stamp) + b"".join(counted(len(text)) + text for text in texts))
        return self._chunk(kind, np.array(stamps), b"".join(encoded))

    def _chunk(self, kind: str, stamps: np.ndarray, rows: bytes) -> bytes:
        declaration = b"" if kind in self._streams else self._declaration(kind)
        stream = self._streams[kind]
        if not stream.count:
            stream.first = float(stamps[0])
        stream.last = float(stamps[-1])
        stream.count += len(stamps)
        return declaration + framed(Tag.SAMPLES, stream.number, counted(len(stamps)) + rows)

    def _declaration(self, kind: str) -> bytes:
        number = self._first_stream + len(self._streams)
        self._streams[kind] = _StreamTotals(number)
        # All stamps are on one clock already, but readers warn of a stream that has no clock offset at all.
        offset = framed(Tag.CLOCK_OFFSET, number, struct.pack("<dd", 0, 0))
        return self._header(kind) + offset

    def _header(self, kind: str) -> bytes:
        name = self._layout.name or "rewp"
        if kind in _TEXT_STREAMS:
            stream_type, labels = _TEXT_STREAMS[kind]
            name, rate, form = f"{name}-{kind}", 0, "string"
            channels = [_xml(label=label) for label in labels]
        else:
            stream_type, rate, form = "EEG", self._layout.rate, kind
            channels = [
                _xml(label=fields.pop("label"), type=fields.pop("type")) + _xml(**fields).ljust(_UNIT_ROOM)
                for fields in self.units.channels()
            ]
        fields = _xml(name=name, type=stream_type, channel_count=len(channels), nominal_srate=rate, channel_format=form)
        listed = "".join(f"<channel>{channel}</channel>" for channel in channels)
        return framed(
            Tag.STREAM_HEADER, self._streams[kind].number, _info(f"{fields}<desc><channels>{listed}</channels></desc>")
        )


def _xml(**fields: object) -> str:
    printable = {tag: "".join(filter(str.isprintable, str(value))) for tag, value in fields.items()}
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in printable.items())


def _info(fields: str) -> bytes:
    return f'<?xml version="1.0"?><info>{fields}</info>'.encode()
