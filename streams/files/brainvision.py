"""BrainVision: a header (.vhdr) that names a file of samples and a file of markers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.text import read_text
from ..source import Channel, Layout
from .grid import READ_AS_FAR, SEAM, Blocks, GridRecording, binary_blocks
from .guards import check_channel_count, companion

SIMULATED = "Simulated by rewp: no person was recorded."
"""A header that holds this line is of simulated EEG."""

_TYPES = {"INT_16": "i2", "UINT_16": "u2", "INT_32": "i4", "IEEE_FLOAT_32": "f4"}


def read(path: Path, within: Path | None) -> GridRecording:
    text = read_text(path)
    header = _entries(text)
    if absent := [key for key in ("DataFile", "NumberOfChannels", "SamplingInterval") if key.lower() not in header]:
        raise InputError(f"{path.name} is not a whole BrainVision header: it has no {absent[0]}. Copy it again.")
    if header.get("datatype", "TIMEDOMAIN").upper() != "TIMEDOMAIN" or header.get("averaged", "").upper() == "YES":
        raise InputError(f"{path.name} holds spectra or averages, not continuous EEG. Export the raw data.")
    width, rate = int(header["numberofchannels"]), 1e6 / float(header["samplinginterval"].replace(",", "."))
    # The interval is written with few digits: 3333.33 stands for 300 Hz.
    rate = float(round(rate)) if abs(rate - round(rate)) < 2e-6 * rate else rate
    check_channel_count(width)
    rows = [_fields(header.get(f"ch{at + 1}", ""), 4) for at in range(width)]
    channels = tuple(Channel(row[0] or str(at + 1), unit=row[3] or "µV") for at, row in enumerate(rows))
    gains = np.array([float(row[2] or 1) for row in rows])

    data = companion(path, header["datafile"], within)
    by_channel = header.get("dataorientation", "").upper() == "VECTORIZED"
    opener = _ascii if header.get("dataformat", "").upper() == "ASCII" else _binary
    count, blocks = opener(data, header, gains, by_channel)
    recording = GridRecording(path, Layout(rate, channels, simulated=SIMULATED in text), count, blocks)
    if count < int(header.get("datapoints") or 0):
        shortfall = f"{data.name} is cut short: it has {count} of its {header['datapoints']} samples."
        if by_channel:
            raise InputError(f"{shortfall} Copy it again.")
        recording.warnings.append(f"{shortfall} {READ_AS_FAR}")
    if named := header.get("markerfile"):
        _add_markers(recording, companion(path, named, within))
    return recording


def _entries(text: str) -> dict[str, str]:
    """Keys and values. [Coordinates] uses the keys of [Channel Infos] again, and [Comment] is free text."""
    entries, section = {}, ""
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if line.startswith("["):
            section = line.lower()
        elif section.endswith("infos]") and "user" not in section and not line.startswith(";") and "=" in line:
            key, _, value = line.partition("=")
            key = key.strip().lower()
            # Marker files that were edited by hand may use a number twice.
            entries[f"{key} {len(entries)}" if key in entries else key] = _unquoted(value.strip())
    return entries


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value


def _fields(value: str, count: int) -> list[str]:
    return [field.strip().replace(r"\1", ",") for field in [*value.split(","), *[""] * count][:count]]


def _binary(data: Path, header: dict[str, str], gains: np.ndarray, by_channel: bool) -> tuple[int, Blocks]:
    form = header.get("binaryformat", "INT_16").upper()
    if form not in _TYPES:
        raise InputError(f"Its BinaryFormat is {form[:50]}. Export it as one of {', '.join(_TYPES)}.")
    dtype = (">" if header.get("usebigendianorder", "").upper() == "YES" else "<") + _TYPES[form]
    count, rest = divmod(data.stat().st_size, np.dtype(dtype).itemsize * len(gains))
    if by_channel and rest:
        raise InputError(f"{data.name} is cut short, so its channels cannot be told apart. Copy it again.")
    return count, binary_blocks(data, dtype, count, gains, by_channel=by_channel)


def _ascii(data: Path, header: dict[str, str], gains: np.ndarray, by_channel: bool) -> tuple[int, Blocks]:
    skip_lines, skip_columns = (int(header.get(key) or 0) for key in ("skiplines", "skipcolumns"))
    decimal = header.get("decimalsymbol", ".").encode()
    plain = bytes.maketrans(b",;", b". " if decimal == b"," else b"  ")

    def lines() -> Iterator[tuple[int, bytes]]:
        with data.open("rb") as file:
            start = 0
            for at, line in enumerate(file):
                if at >= skip_lines and line.strip():
                    yield start, line.translate(plain)
                start += len(line)

    def rows(length: int) -> Iterator[np.ndarray]:
        remaining = (line for _, line in lines())
        while block := list(islice(remaining, length)):
            yield np.loadtxt(block, usecols=range(skip_columns, skip_columns + len(gains)), ndmin=2) * gains

    def cells(start: int) -> Iterator[bytes]:
        with data.open("rb") as file:
            file.seek(start)
            rest = b""
            while (piece := file.readline(1 << 14)) and not piece.endswith(b"\n"):
                whole, _, rest = (rest + piece.translate(plain).replace(b"\t", b" ")).rpartition(b" ")
                yield from whole.split()
            yield from (rest + piece.translate(plain)).split()

    def columns(length: int) -> Iterator[np.ndarray]:
        channels = [islice(cells(start), skip_columns, None) for start, _ in lines()]
        while len(block := np.array([list(islice(channel, length)) for channel in channels], float).T):
            yield block * gains

    if by_channel:
        return sum(1 for _ in cells(next(lines())[0])) - skip_columns, columns
    return sum(1 for _ in lines()), rows


def _add_markers(recording: GridRecording, path: Path) -> None:
    segments: list[tuple[int, str]] = []
    text = read_text(path)
    if "[marker infos]" not in text.lower():
        raise InputError(f"{path.name} is not a whole BrainVision marker file. Copy it again.")
    for key, value in _entries(text).items():
        if not re.match(r"mk\d", key) or not value:
            continue
        kind, description, position, size, _, date = _fields(value, 6)
        if not size and text.endswith(value):
            break  # A crash cut the last line short, perhaps in the middle of its position.
        if not position.isdecimal():
            raise InputError(f"{path.name}: the marker {value[:50]!r} has no sample number. Correct or remove it.")
        sample = int(position) - 1
        if kind.lower() == "new segment":
            segments.append((sample, date))
        elif description.startswith("{"):
            recording.marks.append((sample, description))
        else:
            recording.marks.append((sample, "/".join(filter(None, (kind, description)))))
        if kind.lower() == "dc correction" or "boundary" in (kind.lower(), description.lower()):
            recording.gaps[sample] = SEAM
    for (before, began), (sample, resumed) in pairwise([(0, ""), *sorted(segments)]):
        pause = 0.0
        with suppress(ValueError):
            first, second = (datetime.strptime(date, "%Y%m%d%H%M%S%f") for date in (began, resumed))
            pause = (second - first).total_seconds() - (sample - before) / recording.layout.rate
        recording.gaps[sample] = max(pause, SEAM)
