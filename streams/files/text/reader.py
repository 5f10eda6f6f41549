"""One pass over a text recording, which finds its markers and stamps and keeps its samples."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from ....common.errors import InputError
from ....common.tables import check_width, is_missing, numbers, parse_rows, times
from ....common.text import open_text
from ...source import Layout
from ..grid import READ_AS_FAR, GridRecording
from ..guards import check_channel_count
from . import layouts
from .layouts import TextLayout
from .spool import SampleSpool
from .stamps import in_seconds, timing

if TYPE_CHECKING:
    import pandas as pd

_HEAD = 1 << 16
"""Characters from which the layout is told."""
_CELLS_AT_ONCE = 1 << 21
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
        scan, warnings = _Scan(layout), []
        spare = _MOST_LATE_COLUMNS if layout.late_markers else 1
        options = {"decimal": _decimal_mark(head, layout), "keep_default_na": False, "na_values": ["", "nan", "NaN"]}
        rows_at_once = _CELLS_AT_ONCE // len(layout.header.names)
        for rows in parse_rows(_whole_lines(file, layout, warnings), layout.header, spare, rows_at_once, **options):
            scan.add(rows)
    if not scan.count:
        raise InputError("It holds no EEG: it has no samples. Check that the recording was started.")

    stamps = in_seconds(np.concatenate([[], *scan.stamps]))
    found = timing(layout, stamps, np.concatenate([np.empty(0, np.uint8), *scan.counters]))
    marks = [(float(at + round(late * found.rate)), label) for at, late, label in scan.marks]
    started = datetime.fromtimestamp(stamps[0], UTC) if len(stamps) and 1e9 < stamps[0] < 4e9 else None
    described = Layout(found.rate, tuple(layout.signals.values()))
    warnings += found.warnings
    return GridRecording(
        path, described, scan.count, scan.samples.blocks, marks, found.gaps, warnings, files=[path], started=started
    )


def _head(file: TextIO) -> str:
    return file.read(_HEAD).removeprefix("\ufeff")


def _whole_lines(file: TextIO, layout: TextLayout, warnings: list[str]) -> Iterator[str]:
    """The text under the header, without a last row that a crash cut short."""
    file.seek(0)
    for _ in range(layout.header.line):
        file.readline()
    while piece := file.read(_HEAD) + file.readline():
        piece = piece.replace(", ", ";") if layout.spaced_commas else piece
        last = piece[piece.rfind("\n") + 1 :]
        if last.strip() and last.count(layout.header.separator) < len(layout.header.names) - 1:
            piece = piece.removesuffix(last)
            warnings.append(f"It is cut short, inside its last row. {READ_AS_FAR}")
        yield piece


def _decimal_mark(head: str, layout: TextLayout) -> str:
    """The commoner one. It only makes parsing quick, since `numbers` reads a column that has the other."""
    body = "\n".join(head.splitlines()[layout.header.line :])
    quote = '"' if layout.header.separator == "," else ""
    commas = len(re.findall(rf"{quote}-?\d+,\d+{quote}", body))
    return "," if commas > len(re.findall(r"\d\.\d", body)) else "."


class _Scan:
    """Takes a file's rows in order, and sorts them into samples, stamps and markers."""

    def __init__(self, layout: TextLayout) -> None:
        self.count = 0
        self.samples = SampleSpool()
        self.stamps: list[np.ndarray] = []
        self.counters: list[np.ndarray] = []
        self.marks: list[tuple[int, float, str]] = []
        """Each marker's sample, the seconds by which it follows that sample, and its label."""
        self._layout = layout
        self._held: dict[int, tuple[int, str]] = {}

    def add(self, rows: "pd.DataFrame") -> None:
        layout, width = self._layout, len(self._layout.header.names)
        unnamed = rows.iloc[:, width:].dropna(axis=1, how="all")
        # A fraction past the named columns is no marker, but a sign that the row's cells have shifted.
        check_width(unnamed.select_dtypes("number") % 1 > 0 if layout.late_markers else unnamed.notna(), layout.header)
        key = rows.loc[:, layout.time if layout.counter is None else layout.counter]
        is_blank = key.isna() if key.dtype.kind in "if" else is_missing(key.fillna("").astype(str).str.strip())
        if is_blank.any():  # Such rows are empty, or hold units or remarks.
            rows = rows.loc[~is_blank]

        is_sample = self._add_samples(rows)
        stamps = np.zeros(len(rows)) if layout.time is None else times(self._column(rows, layout.time))
        if layout.time is not None:
            self.stamps.append(stamps[is_sample])
        sample_rows = np.flatnonzero(is_sample)
        for column in [*layout.markers, *unnamed]:
            marked, labels = _labels(rows.iloc[:, column])
            # A marker on a row of its own goes by the last sample before it.
            before = np.searchsorted(sample_rows, marked, "right") - 1
            late = np.where(before < 0, 0, stamps[marked] - np.r_[stamps[sample_rows], 0][before])
            late = np.nan_to_num(late).clip(0, _LONGEST_BURST)
            for mark in zip((self.count + before).clip(0).tolist(), late.tolist(), labels, strict=True):
                self._add_marker(column, *mark)
        self.count += len(sample_rows)

    def _add_samples(self, rows: "pd.DataFrame") -> np.ndarray:
        """Returns which rows are samples. The others hold only a marker or another sensor's values."""
        layout = self._layout
        signals = rows.iloc[:, list(layout.signals)]
        unread = [at for at, dtype in zip(layout.signals, signals.dtypes, strict=True) if dtype.kind not in "if"]
        if unread:
            signals = signals.copy()
            signals[unread] = np.transpose([numbers(self._column(rows, column)) for column in unread])
        # Like LSL, this keeps 24 bits of each sample, which is all that any converter gives.
        values = signals.to_numpy(np.float32, copy=True)
        is_sample = ~np.isnan(values).all(axis=1) if layout.rows_without_eeg else np.ones(len(rows), bool)
        if layout.filled_in is not None:
            values[numbers(self._column(rows, layout.filled_in)) > 0] = np.nan
        if layout.counter is not None:
            counts = np.nan_to_num(numbers(self._column(rows, layout.counter))[is_sample], posinf=0, neginf=0)
            self.counters.append((counts % 256).astype(np.uint8))
        if is_sample.any():
            self.samples.add(values if is_sample.all() else values[is_sample])
        return is_sample

    def _add_marker(self, column: int, sample: int, late: float, label: str) -> None:
        """A label that is held over several samples counts once."""
        if self._held.get(column) != (sample - 1, label):
            self.marks.append((sample, late, label))
        self._held[column] = (sample, label)

    def _column(self, rows: "pd.DataFrame", column: int) -> "pd.Series":
        """Named as in the header, for messages."""
        return rows.iloc[:, column].rename("".join(self._layout.header.names[column : column + 1]))


def _labels(cells: "pd.Series") -> tuple[np.ndarray, list[str]]:
    """The rows and the labels of the cells that are neither empty nor zero."""
    codes, values = cells.factorize()
    labels = [re.sub(r"^\[?(-?\d+)([.,]0*)?\]?$", r"\1", str(value).strip()) for value in values]
    # An empty cell has the code -1.
    rows = np.flatnonzero(np.array([*(label not in ("", "0") for label in labels), False])[codes])
    return rows, [labels[code] for code in codes[rows].tolist()]
