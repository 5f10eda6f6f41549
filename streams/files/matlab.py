"""The fields of a MATLAB struct.

SciPy's reader is not used: it loads a matrix whole, and a damaged file crashes the process.
"""

import io
import math
import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

MOST_RECORDS = 1_000_000
LONGEST_TEXT = 1 << 16

_COMPRESSED, _CELL, _STRUCT, _CHAR, _NUMERIC = 15, 1, 2, 4, range(6, 16)
_DTYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
_ENCODINGS = {1: "latin-1", 2: "latin-1", 4: "utf-16-le", 16: "utf-8", 17: "utf-16-le", 18: "utf-32-le"}


@dataclass(frozen=True)
class Matrix:
    """One that stays on disk."""

    size: int
    pieces: Callable[[int], Iterator[np.ndarray]]
    """Yields its values, column after column, so many at a time."""


def read_matlab(path: Path, name: str, fields: Collection[str]) -> dict[str, Any]:
    """The named fields, which may also stand at the top of the file, and those of the struct arrays among them.

    A value is text, a number, a Matrix, a list of dicts for a struct array, or None.
    """
    found: dict[str, Any] = {}
    with path.open("rb") as file:
        version = file.read(128)[124:]
        if version == b"\0\2IM":
            from .matlab_hdf5 import read_hdf5

            return read_hdf5(path, name, fields)
        if version != b"\0\1IM":
            raise ValueError("it is not a MAT file of version 6 or later")
        while tag := file.read(8):
            start, (kind, size) = file.tell() - 8, struct.unpack("<II", tag)
            variable = _Variable(path, start, kind == _COMPRESSED)
            if start + 8 + size > path.stat().st_size:
                raise ValueError("it is cut short")
            with variable.opened() as reader:
                found |= reader.variable({name, *fields})
            file.seek(start + 8 + size)
    return found[name][0] if name in found else found


class _Inflated(io.RawIOBase):
    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._zlib = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, more = b"", True
        while not data and more and not self._zlib.eof:
            more = self._zlib.unconsumed_tail or self._file.read(1 << 16)
            data = self._zlib.decompress(more, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


@dataclass(frozen=True)
class _Variable:
    path: Path
    start: int
    compressed: bool

    def opened(self) -> "_Reader":
        file = self.path.open("rb")
        file.seek(self.start + 8 * self.compressed)
        return _Reader(self, io.BufferedReader(_Inflated(file)) if self.compressed else file)

    def matrix(self, at: int, dtype: np.dtype, size: int) -> Matrix:
        def pieces(length: int) -> Iterator[np.ndarray]:
            with self.opened() as reader:
                reader.skip_to(at)
                for first in range(0, size, length):
                    yield np.frombuffer(reader.read(min(length, size - first) * dtype.itemsize), dtype)

        return Matrix(size, pieces)


class _Reader:
    """Goes forwards through one variable, which is a tree of elements that each start with their type and size."""

    def __init__(self, variable: _Variable, stream: io.BufferedReader) -> None:
        self._variable, self._stream, self._at = variable, stream, 0

    def __enter__(self) -> "_Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def read(self, count: int) -> bytes:
        self._at += count
        if len(data := self._stream.read(count)) < count:
            raise ValueError("it is cut short")
        return data

    def skip_to(self, position: int) -> None:
        if self._stream.seekable():
            self._stream.seek(position - self._at, io.SEEK_CUR)
            self._at = position
        while self._at < position:
            self.read(min(position - self._at, 1 << 20))

    def variable(self, wanted: Collection[str]) -> dict[str, Any]:
        self._tag()
        kind, count, name = self._array_header()
        return {name: self._content(kind, count, wanted, depth=0)} if name in wanted else {}

    def _tag(self) -> tuple[int, int, int]:
        """The element's type and size, and the room that it takes."""
        kind, small_size = struct.unpack("<HH", self.read(4))
        if small_size:
            return kind, small_size, 4
        size = int.from_bytes(self.read(4), "little")
        return kind, size, size + -size % 8

    def _small(self) -> tuple[int, bytes]:
        kind, size, room = self._tag()
        if size > LONGEST_TEXT:
            raise ValueError("a name or a label is too long")
        return kind, self.read(room)[:size]

    def _array_header(self) -> tuple[int, int, str]:
        flags, shape, name = (self._small()[1] for _ in range(3))
        return flags[0], math.prod(np.frombuffer(shape, "<u4").tolist()), name.decode("latin-1")

    def _member(self, wanted: Collection[str], depth: int, *, skip: bool = False) -> Any:
        size = self._tag()[1]
        end = self._at + size
        value = self._content(*self._array_header()[:2], wanted, depth) if size and not skip and depth < 4 else None
        self.skip_to(end)
        return value

    def _content(self, kind: int, count: int, wanted: Collection[str], depth: int) -> Any:
        if kind == _CHAR and count:
            encoding, data = self._small()
            return data.decode(_ENCODINGS[encoding], "replace")
        if kind in _NUMERIC and count:
            dtype = np.dtype(_DTYPES[self._tag()[0]])
            if count > 1:
                return self._variable.matrix(self._at, dtype, count)
            return np.frombuffer(self.read(dtype.itemsize), dtype).item()
        if kind == _CELL and count == 1:
            return self._member(wanted, depth + 1)
        if kind != _STRUCT:
            return None
        width, packed = int.from_bytes(self._small()[1], "little"), self._small()[1]
        names = [packed[at : at + width].partition(b"\0")[0].decode("latin-1") for at in range(0, len(packed), width)]
        if count > MOST_RECORDS:
            raise ValueError(f"it has over {MOST_RECORDS:,} events")
        return [
            {name: self._member(wanted, depth + 1, skip=name not in wanted) for name in names} for _ in range(count)
        ]
