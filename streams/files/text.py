"""EEG saved as text, one row a sample: muse-lsl's CSV, and what the OpenBCI GUI writes."""

import re
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import Header, column_key, find_header, read_head
from ..source import Channel, Layout
from .gaps import GapFinder, measured_rate, nominal_rate
from .grid import GridRecording
from .guards import check_channel_count
from .openbci import read_openbci
from .rows import MarkerColumns, Rows, decimal_mark, numeric_columns

_TIME = re.compile(r"time_?stamps?|time(_?\(?(s|sec|seconds)\)?)?")
_ELECTRODE = re.compile(r"[a-z]{1,3}(\d+|z)", re.IGNORECASE)
_NOT_EEG = {"choice", "reward", "options", "onset", "trial"}
_MUSE_RATES = (256.0, 220.0)


def is_recording(path: Path) -> bool:
    try:
        head, _ = read_head(path)
    except InputError:
        return False
    return _is_openbci(head) or _muse_header(head) is not None


def read(path: Path, within: Path | None) -> GridRecording:
    head, encoding = read_head(path)
    if _is_openbci(head):
        return read_openbci(path, head, encoding)
    if (header := _muse_header(head)) is None:
        raise InputError(
            f"{path.name} holds no EEG that rewp knows. A text recording is an OpenBCI file, or has a header row "
            "with timestamps and the channels' names, as muse-lsl writes it."
        )
    return _read_muse(Rows(path, encoding, header, decimal_mark(head, header)), numeric_columns(head, header))


def _is_openbci(head: str) -> bool:
    return bool(re.search(r'^"?%\s*OpenBCI', head[:2000], re.IGNORECASE | re.MULTILINE))


def _muse_header(head: str) -> Header | None:
    def fitness(keys: list[str]) -> int:
        return min(3, sum(map(bool, keys))) if any(map(_TIME.fullmatch, keys)) and not _NOT_EEG & set(keys) else 0

    header = find_header(head, fitness)
    return header if fitness([column_key(name) for name in header.names]) > 1 else None


def _read_muse(rows: Rows, numeric: set[int]) -> GridRecording:
    names, markers = rows.header.names, MarkerColumns(rows.header)
    times = [at for at, name in enumerate(names) if _TIME.fullmatch(column_key(name))]
    # An electrode that is silent at the start is still a channel.
    numeric |= {at for at, name in enumerate(names) if _ELECTRODE.fullmatch(name)}
    signals = [at for at, name in enumerate(names) if name and at in numeric and at not in times + markers.columns]
    check_channel_count(len(signals))
    is_muse = {"tp9", "af7", "af8", "tp10"} <= {column_key(name) for name in names}
    count, rate, measured, scale, finder = 0, 0.0, 0.0, 1.0, None
    for piece in rows.pieces(times[:1], markers.columns):
        if not len(piece):
            continue
        stamps = rows.values(piece, times[0])
        if finder is None:
            measured = measured_rate(stamps)
            scale = 1e-3 if measured < 10 else 1.0  # Stamps in milliseconds.
            measured /= scale
            # muse-lsl spreads its stamps evenly over lost packets, which makes the headset look slow.
            rate = next((r for r in _MUSE_RATES if is_muse and abs(measured / r - 1) < 0.07), nominal_rate(measured))
            finder = GapFinder(rate)
        finder.add(stamps * scale)
        markers.add(piece, count)
        count += len(piece)
    layout = Layout(rate, tuple(Channel(names[at], unit="uV" if is_muse else "") for at in signals))
    gaps = finder.gaps if finder else {}
    recording = GridRecording(rows.path, layout, count, rows.blocks(times[0], signals), markers.marks, gaps)
    if is_muse and not gaps and measured < 0.995 * rate:
        recording.warnings.append(
            f"About {1 - measured / rate:.1%} of the samples are missing, and the smoothed stamps do not show where, "
            "so some trials may span a loss. Keep the headset near the receiver, and record without dejittering."
        )
    return recording
