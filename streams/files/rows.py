"""Long tables of numbers, read piece by piece."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...common.tables import Header, column_key, numbers
from .grid import Blocks

_NUMBER = re.compile(r"[-+\u2212]?[\d.,' \u00a0]*\d([eE][-+]?\d+)?|nan|NaN")
_MARKER = re.compile(r"(markers?|stim|triggers?|events?)_?\d*|marker_channel")


def numeric_columns(head: str, header: Header) -> set[int]:
    """Those with a number in the first rows. The others hold remarks, or nothing."""
    rows = list(csv.reader(head.splitlines()[header.line :][:1000], delimiter=header.separator, skipinitialspace=True))
    for line, row in enumerate(rows, header.line + 1):
        if "".join(row[len(header.names) :]).strip():
            raise InputError(
                f"Line {line} has {len(row)} cells under {len(header.names)} column names. "
                "Name every column, and do not use commas both as decimal marks and between cells."
            )
    found = {at for row in rows for at, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip())}
    if not found:
        raise InputError("It holds no EEG: it has no samples. Check that the recording was started.")
    return found


def decimal_mark(head: str, header: Header) -> str:
    body = "\n".join(head.splitlines()[header.line :])
    quote = '"' if header.separator == "," else ""
    commas = len(re.findall(rf"{quote}-?\d+,\d+{quote}", body))
    return "," if commas > len(re.findall(r"\d\.\d", body)) else "."


@dataclass(frozen=True)
class Rows:
    """The rows under a header, piece by piece, with columns known by their position."""

    path: Path
    encoding: str
    header: Header
    decimal: str

    def pieces(self, columns: list[int], text: list[int]) -> Iterator[pd.DataFrame]:
        """Indexed by line number. The first of `columns` tells a sample from an empty row."""
        width = len(self.header.names)
        with (
            self._below_header() as file,
            pd.read_csv(
                file,
                sep=self.header.separator,
                decimal=self.decimal,
                names=range(width),
                index_col=False,
                usecols=columns + text,
                dtype=dict.fromkeys(text, str),
                keep_default_na=False,
                na_values=["", "nan", "NaN"],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(2**13, 2**19 // width),
            ) as pieces,
        ):
            for piece, following in pairwise(chain(pieces, [None])):
                if piece is not None:
                    piece.index += self.header.line + 1
                    whole = piece.iloc[:-1] if following is None and self._ends_inside_a_row() else piece
                    yield whole.dropna(subset=columns[:1])

    def _below_header(self) -> TextIO:
        # Not left to pandas, for which a stray quote in a title would swallow rows.
        file = self.path.open(encoding=self.encoding.replace("utf_8", "utf_8_sig"), errors="replace")
        for _ in range(self.header.line):
            file.readline()
        return file

    def _ends_inside_a_row(self) -> bool:
        """As a file does whose recorder crashed."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - (1 << 16)))
            last = re.split(rb"[\r\n]", file.read())[-1].strip(b"\0")
        return bool(last) and last.count(self.header.separator.encode()) < len(self.header.names) - 1

    def values(self, piece: pd.DataFrame, column: int) -> np.ndarray:
        return numbers(pd.Series(piece[column], name=self.header.names[column]))

    def blocks(self, key: int, columns: list[int]) -> Blocks:
        def blocks(length: int) -> Iterator[np.ndarray]:
            for piece in self.pieces(list(dict.fromkeys([key, *columns])), []):
                for column in piece.select_dtypes(exclude="number"):
                    piece[column] = self.values(piece, column)
                if len(piece):
                    yield piece[columns].to_numpy(float, copy=True)

        return blocks


class MarkerColumns:
    """A marker is a cell that is neither empty nor zero, nor the one above it held on."""

    def __init__(self, header: Header) -> None:
        self.columns = [at for at, name in enumerate(header.names) if _MARKER.fullmatch(column_key(name))]
        self.marks: list[tuple[float, str]] = []
        self._last: dict[int, tuple[int, str]] = {}

    def add(self, piece: pd.DataFrame, start: int) -> None:
        for column in self.columns:
            cells = piece[column].fillna("").to_numpy(object)
            labels = {cell: re.sub(r"^\[?(-?\d+)([.,]0*)?\]?$", r"\1", cell.strip()) for cell in set(cells)}
            idle = [cell for cell, label in labels.items() if label in ("", "0")]
            for row in np.flatnonzero(~np.isin(cells, idle)).tolist():
                at, label = start + row, labels[cells[row]]
                if self._last.get(column) != (at - 1, label):
                    self.marks.append((at, label))
                self._last[column] = (at, label)
