"""Keeping the samples of a text recording once they are parsed, since parsing is nearly all of its cost."""

import threading
import weakref
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np

MOST_IN_MEMORY = 192 << 20
"""Bytes, which is 13 minutes of 64 channels at 1,000 Hz. Going through a file takes about a fifth longer."""


class SampleSpool:
    """Blocks of (samples, channels) that can be read any number of times, and from several threads."""

    def __init__(self) -> None:
        self._held: list[np.ndarray] = []
        self._size = 0
        self._file: IO[bytes] | None = None
        self._offsets: list[int] = []
        self._seeking = threading.Lock()

    def add(self, block: np.ndarray) -> None:
        self._size += block.nbytes
        if self._size <= MOST_IN_MEMORY:
            self._held.append(block)
            return
        if self._file is None:
            # The file has no name, so no EEG is left behind however the process ends.
            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._offsets.append(self._file.tell())
        np.save(self._file, block)

    def blocks(self, length: int) -> Iterator[np.ndarray]:
        """The blocks as they were added, whatever `length` is asked for."""
        yield from self._held
        for offset in self._offsets:
            assert self._file
            with self._seeking:
                self._file.seek(offset)
                block = np.load(self._file)
            yield block
