"""The OpenBCI GUI's text files. Version 5 brought a header row; before it, the columns go by their place."""

import re
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.tables import Header, column_key, find_header
from ..source import Channel, Layout
from .gaps import GapFinder
from .grid import GridRecording
from .guards import check_channel_count
from .rows import MarkerColumns, Rows, decimal_mark

_NUMBER = re.compile(r"-?\d+([.,]\d*)?(e[+-]?\d+)?")
_AUXILIARY = ("accel", "digital", "analog", "aux")
_LONG_GAP = 0.5
"""Stamps come in bursts, so shorter gaps are left to the packet counter."""


def read_openbci(path: Path, head: str, encoding: str) -> GridRecording:
    rate = _setting(head, "Sample Rate")
    if not rate:
        raise InputError(f"{path.name} does not give its sample rate. Keep the lines that start with % at its top.")
    header = _header(head)
    if not "".join(head.splitlines()[header.line :]).strip():
        raise InputError(f"{path.name} holds no EEG: it has no samples. Check that the recording was started.")
    rows, markers = Rows(path, encoding, header, decimal_mark(head, header)), MarkerColumns(header)
    keys = [column_key(name) for name in header.names]
    eeg = [at for at, key in enumerate(keys) if key.startswith("exg_channel") or key.isdecimal()]
    eeg.sort(key=lambda at: (len(keys[at]), keys[at]))  # A rig names them in the board's order.
    auxiliary = [at for at, key in enumerate(keys) if key.startswith(_AUXILIARY)]
    check_channel_count(len(eeg))
    index = keys.index("sample_index") if "sample_index" in keys else 0
    time = [keys.index("timestamp")] if "timestamp" in keys else []

    count, counter, finder = 0, _Counter(rate), GapFinder(rate)
    for piece in rows.pieces([index, *time], markers.columns):
        counter.add(rows.values(piece, index))
        if time:
            stamps = rows.values(piece, time[0])
            finder.add(np.where(stamps > 1e11, stamps / 1000, stamps))
        markers.add(piece, count)
        count += len(piece)
    gaps = counter.gaps | {at: gap for at, gap in finder.gaps.items() if gap > _LONG_GAP}
    channels = [Channel(header.names[at], "EEG", "uV") for at in eeg] + [
        Channel(header.names[at], "AUX") for at in auxiliary
    ]
    return GridRecording(
        path, Layout(rate, tuple(channels)), count, rows.blocks(index, eeg + auxiliary), markers.marks, gaps
    )


def _setting(head: str, name: str) -> float:
    found = re.search(rf"%\s*{name}\s*=\s*(\d+(\.\d+)?)", head, re.IGNORECASE)
    return float(found[1]) if found else 0


def _header(head: str) -> Header:
    header = find_header(head, lambda keys: sum(key.startswith("exg_channel") for key in keys))
    if any(column_key(name).startswith("exg_channel") for name in header.names):
        return header
    first = find_header(head, lambda keys: sum(1 for key in keys if _NUMBER.fullmatch(key)))
    cells = list(filter(None, first.names))
    # After the EEG come three auxiliary columns, then perhaps the time of day and Unix time.
    numeric = next((at for at, cell in enumerate(cells) if ":" in cell), len(cells))
    width = int(_setting(head, "Number of channels")) or max((n for n in (4, 8, 16) if n < numeric), default=0)
    check_channel_count(width)
    names = ["Sample Index", *(str(at + 1) for at in range(width)), *(f"Aux {at}" for at in range(1, numeric - width))]
    return Header(names + ["Time of day", "Timestamp"][: len(cells) - numeric], first.line - 1, first.separator)


class _Counter:
    """Finds lost packets by the board's counter, whose step and range differ from board to board."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._pieces: list[np.ndarray] = []

    def add(self, counts: np.ndarray) -> None:
        self._pieces.append(counts.astype(np.uint8))

    @property
    def gaps(self) -> dict[int, float]:
        counts = np.concatenate([np.empty(0, np.uint8), *self._pieces])
        # A Ganglion gives two samples the same count; a Cyton with a Daisy counts in twos.
        changes = np.flatnonzero(counts[1:] != counts[:-1]) + 1
        if len(changes) < 10:
            return {}
        steps = counts[changes] - counts[changes - 1]
        step, rows = int(np.median(steps[:10_000])), int(np.median(np.diff(changes[:10_000])))
        # It also sends 0 once, at the start, whatever its range.
        lowest, highest = int(counts[changes[0] :].min()), int(counts.max())
        gaps = {}
        for at in changes[1:][steps[1:] != step].tolist():
            jump = int(counts[at]) - int(counts[at - 1])
            lost = (jump if jump > 0 else jump + highest - lowest + step) // step - 1
            if lost > 0:
                gaps[at] = lost * rows / self._rate
        return gaps
