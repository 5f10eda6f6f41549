"""One pass over a text recording, which finds its markers and stamps and sets its samples aside as binary."""

import re
import threading
import weakref
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, TextIO

import numpy as np

from ....common.errors import InputError
from ....common.tables import check_width, numbers, parse_rows, times
from ....common.text import open_text
from ...source import Layout
from ..grid import READ_AS_FAR, GridRecording
from ..guards import check_channel_count
from . import layouts
from .layouts import TextLayout
from .stamps import in_seconds, timing

if TYPE_CHECKING:
    import pandas as pd

_HEAD = 1 << 16
_PIECE = 1 << 22
"""Characters parsed at once."""
_IN_MEMORY = 16 << 20
"""Bytes of samples that are held before they go to a temporary file."""
_MOST_LATE_COLUMNS = 3
_LONGEST_BURST = 0.1
"""Seconds by which a marker on a row of its own may lie after the last sample that had arrived."""


def is_recording(path: Path) -> bool:
    try:
        with open_text(path) as file:
            return layouts.is_recording(_head(file))
    except UnicodeError:
        return False


def read(path: Path, within: Path | None) -> GridRecording:
    with open_text(path) as file:
        head = _head(file)
        layout = layouts.recognise_layout(head)
        check_channel_count(len(layout.signals))
        scan, warnings = _Scan(layout, _decimal_mark(head, layout)), []
        file.seek(0)
        for _ in range(layout.header.line):
            file.readline()
        while piece := file.read(_PIECE) + file.readline():
            piece = piece.replace(", ", ";") if layout.spaced_commas else piece
            last = piece[piece.rfind("\n") + 1 :]
            if last.strip() and last.count(layout.header.separator) < len(layout.header.names) - 1:
                piece = piece.removesuffix(last)
                warnings.append(f"It is cut short, inside its last row. {READ_AS_FAR}")
            scan.add(piece)
    if not scan.count:
        raise InputError("It holds no EEG: it has no samples. Check that the recording was started.")

    stamps = in_seconds(np.concatenate([[], *scan.stamps]))
    found = timing(layout, stamps, np.concatenate([np.empty(0, np.uint8), *scan.counters]))
    marks = [(at + round(late * found.rate), label) for at, late, label in scan.marks]
    started = datetime.fromtimestamp(stamps[0], UTC) if len(stamps) and 1e9 < stamps[0] < 4e9 else None
    described = Layout(found.rate, tuple(layout.signals.values()))
    warnings += found.warnings
    return GridRecording(
        path, described, scan.count, scan.blocks, marks, found.gaps, warnings, files=[path], started=started
    )


def _head(file: TextIO) -> str:
    return file.read(_HEAD).removeprefix("\ufeff")


def _decimal_mark(head: str, layout: TextLayout) -> str:
    """The commoner one. It only makes parsing quick, since `numbers` reads a column that has the other."""
    body = "\n".join(head.splitlines()[layout.header.line :])
    quote = '"' if layout.header.separator == "," else ""
    commas = len(re.findall(rf"{quote}-?\d+,\d+{quote}", body))
    return "," if commas > len(re.findall(r"\d\.\d", body)) else "."


class _Scan:
    """Takes the rows in order. Parsing is nearly all of a text file's cost, so it is done once for all later reads."""

    def __init__(self, layout: TextLayout, decimal: str) -> None:
        self.count = 0
        self.stamps: list[np.ndarray] = []
        self.counters: list[np.ndarray] = []
        self.marks: list[tuple[int, float, str]] = []
        """Each marker's sample, the seconds by which it follows that sample, and its label."""
        self._layout, self._decimal = layout, decimal
        self._line = layout.header.line + 1
        self._held: dict[int, tuple[int, str]] = {}
        # The file has no name, so no EEG is left behind however the process ends.
        self._samples = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._seeking = threading.Lock()
        weakref.finalize(self, self._samples.close)

    def add(self, piece: str) -> None:
        """Take whole lines."""
        layout, width = self._layout, len(self._layout.header.names)
        last = piece[piece.rfind("\n", 0, -1) + 1 :]
        spare = int(np.clip(last.count(layout.header.separator) + 1 - width, 1, _MOST_LATE_COLUMNS))
        unnamed = list(range(width, width + spare))
        rows = parse_rows(
            piece,
            layout.header,
            self._line,
            spare,
            decimal=self._decimal,
            dtype=dict.fromkeys(layout.markers + unnamed, object),
            keep_default_na=False,
            na_values=["", "nan", "NaN"],
        )
        self._line += len(rows)
        # A fraction past the named columns is no marker, but a sign that the row's cells have shifted.
        stray = rows[unnamed].apply(_is_fraction) if layout.late_markers else rows[unnamed].notna()
        check_width(stray, layout.header)

        is_sample = self._add_samples(rows)
        samples = self.count + is_sample.cumsum() - 1
        self.count += int(is_sample.sum())
        late = np.zeros(len(rows))
        if layout.time is not None:
            stamps = times(self._column(rows, layout.time))
            self.stamps.append(stamps[is_sample])
            before = np.maximum.accumulate(np.where(is_sample, np.arange(len(rows)), 0))
            late = np.nan_to_num(stamps - stamps[before]).clip(0, _LONGEST_BURST)
        for column in layout.markers + unnamed:
            self._add_markers(self._column(rows, column), column, samples.clip(0), late)

    def blocks(self, length: int) -> Iterator[np.ndarray]:
        """All samples as (samples, channels), `length` at a time."""
        for start in range(0, self.count, length):
            block = np.empty((min(length, self.count - start), len(self._layout.signals)))
            with self._seeking:
                self._samples.seek(start * block[0].nbytes)
                self._samples.readinto(block.data)
            yield block

    def _add_samples(self, rows: "pd.DataFrame") -> np.ndarray:
        """Returns which rows are samples. The others are empty, or hold only a marker or another sensor's values."""
        layout = self._layout
        signals = rows[list(layout.signals)]
        for column in signals.select_dtypes(exclude="number"):
            signals = signals.copy()
            signals[column] = numbers(self._column(rows, column))
        values = signals.to_numpy(float, copy=True)
        key = layout.time if layout.counter is None else layout.counter
        is_sample = rows[key].notna().to_numpy()
        if layout.rows_without_eeg:
            is_sample = is_sample & ~np.isnan(values).all(axis=1)
        if layout.filled_in is not None:
            values[numbers(self._column(rows, layout.filled_in)) > 0] = np.nan
        if layout.counter is not None:
            self.counters.append(numbers(self._column(rows, layout.counter))[is_sample].astype(int).astype(np.uint8))
        self._samples.write(np.ascontiguousarray(values if is_sample.all() else values[is_sample]).data)
        return is_sample

    def _add_markers(self, cells: "pd.Series", column: int, samples: np.ndarray, late: np.ndarray) -> None:
        """A marker is a cell that is neither empty nor zero, nor the one above it held on."""
        codes, texts = cells.factorize()
        labels = [re.sub(r"^\[?(-?\d+)([.,]0*)?\]?$", r"\1", text.strip()) for text in texts]
        for row in np.flatnonzero(np.isin(codes, [at for at, label in enumerate(labels) if label not in ("", "0")])):
            sample, label = int(samples[row]), labels[codes[row]]
            if self._held.get(column) != (sample - 1, label):
                self.marks.append((sample, float(late[row]), label))
            self._held[column] = (sample, label)

    def _column(self, rows: "pd.DataFrame", column: int) -> "pd.Series":
        """Named as in the header, for messages."""
        return rows.iloc[:, column].rename("".join(self._layout.header.names[column : column + 1]))


def _is_fraction(cells: "pd.Series") -> "pd.Series":
    return cells.isin([cell for cell in cells.dropna().unique() if re.fullmatch(r"-?\d+\.\d*[1-9]\d*", cell)])
