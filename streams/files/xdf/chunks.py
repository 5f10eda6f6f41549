"""XDF's framing: a file is a row of chunks, each with its length, a tag and, mostly, a stream's number."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from io import BufferedIOBase

import numpy as np

MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
DTYPES = {"float32": "<f4", "double64": "<f8", "int8": "<i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}
VERSION = 2
"""The format of a session's recording, which its header gives under <rewp>. Format 1 has no stream of commands."""
COMMANDS = "rewp commands"
"""The type of the stream that holds a session's commands, as JSON."""

_LARGEST_CHUNK = 256 << 20


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


@dataclass(frozen=True, slots=True)
class Chunk:
    tag: int
    stream: int
    content: memoryview
    position: int
    end: int


def framed(tag: Tag, stream: int | None, content: bytes) -> bytes:
    """A whole chunk: its length, its tag, its stream's number if it has one, and its content."""
    head = struct.pack("<H", tag) + (b"" if stream is None else struct.pack("<I", stream))
    return counted(len(head) + len(content)) + head + content


def counted(number: int) -> bytes:
    """A number of variable width, which its first byte gives."""
    return struct.pack("<BB", 1, number) if number < 256 else struct.pack("<BI", 4, number)


def read_count(data: memoryview, at: int) -> tuple[int, int]:
    """A number of variable width, and where it ends."""
    end = at + 1 + data[at]
    return int.from_bytes(data[at + 1 : end], "little"), end


def chunks(file: BufferedIOBase) -> Iterator[Chunk]:
    """Every whole chunk. After damage, reading goes on from the next boundary chunk."""
    file.seek(len(MAGIC))
    try:
        while width := file.read(1):
            position = file.tell()
            length = int.from_bytes(file.read(width[0]), "little")
            body = memoryview(file.read(length) if width[0] in (1, 4, 8) and length <= _LARGEST_CHUNK else b"")
            if len(body) == length >= 6:
                tag, stream = struct.unpack_from("<HI", body)
                content = body[2 if tag in (Tag.FILE_HEADER, Tag.BOUNDARY) else 6 :]
                yield Chunk(tag, stream, content, position, position + width[0] + length)
            else:
                _skip_to_boundary(file, position)
    except EOFError:
        return  # A compressed file that was cut short.


def _skip_to_boundary(file: BufferedIOBase, position: int) -> None:
    file.seek(position)
    window = b""
    while block := file.read(1 << 20):
        window = window[-len(BOUNDARY) :] + block
        if (at := window.find(BOUNDARY)) >= 0:
            file.seek(file.tell() - len(window) + at + len(BOUNDARY))
            return


def stamped(dtype: str | np.dtype, width: int) -> np.dtype:
    """One sample with its stamp."""
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), ("values", dtype, (width,))])


def read_numbers(content: memoryview, row: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Samples, their stamps, and which of them have one (None if all have)."""
    count, at = read_count(content, 0)
    if len(content) - at == count * row.itemsize:
        rows = np.frombuffer(content, row, count, at)
        return rows["values"], rows["stamp"], None
    size, starts = row["values"].itemsize, []
    for _ in range(count):
        starts.append(at)
        at += size + (9 if content[at] else 1)
    if at != len(content):
        raise ValueError("a chunk of samples has the wrong length")
    raw, first = np.frombuffer(content, np.uint8), np.array(starts, int) + 1
    has_stamp, stamps = raw[first - 1] > 0, np.zeros(count)
    stamps[has_stamp] = raw[first[has_stamp, None] + np.arange(8)].view("<f8")[:, 0]
    values = np.lib.stride_tricks.sliding_window_view(raw, size)[first + 8 * has_stamp]
    return values.view(row["values"].base), stamps, has_stamp


def read_strings(content: memoryview, width: int) -> Iterator[tuple[float | None, list[str]]]:
    """Each sample of a chunk of text: its stamp, if it has one, and a value for each of `width` channels."""
    count, at = read_count(content, 0)
    for _ in range(count):
        stamp = struct.unpack_from("<d", content, at + 1)[0] if content[at] else None
        at += 9 if content[at] else 1
        values = []
        for _ in range(width):
            length, at = read_count(content, at)
            values.append(str(content[at : at + length], "utf-8", "replace"))
            at += length
        yield stamp, values
