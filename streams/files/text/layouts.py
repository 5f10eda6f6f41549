"""Which column holds what, in the text files of the OpenBCI GUI, EmotivPRO, Mind Monitor and muse-lsl."""

import csv
import re
from dataclasses import dataclass

from ....common.errors import InputError
from ....common.tables import Header, find_header
from ...source import Channel

_TIME = re.compile(r"time_?stamps?|time(_?\(?(s|sec|seconds)\)?)?")
_MARKER = re.compile(r"(markers?|stim|triggers?|events?)_?\d*|marker_channel|markervalueint|elements")
_ELECTRODE = re.compile(r"[a-z]{1,3}(\d+|z)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+\u2212]?[\d.,' \u00a0]*\d([eE][-+]?\d+)?|nan|NaN")
_EEG_COLUMN = re.compile(r"(eeg|raw|exg|ch(an|annel)?)[._]?\w*\d.*|eeg.*|(fp|af|f[ct]?|cp?|tp?|po|o)(\d+|z)|p[3-9z]")
_MOST_LOG_ROWS = 2000
_OF_A_LOG = {"choice", "reward", "options", "onset", "trial"}
_OPENBCI_AUXILIARY = ("accel", "digital", "analog", "aux")
_MUSE_RATES = (256.0, 220.0)


@dataclass(frozen=True)
class TextLayout:
    """Columns go by their position under the header."""

    header: Header
    signals: dict[int, Channel]
    time: int | None
    declared_rate: float = 0
    device_rates: tuple[float, ...] = ()
    """The only rates that the device has, where the file declares none."""
    counter: int | None = None
    """The board's count of packets."""
    filled_in: int | None = None
    """Not zero where the software made up the sample."""
    rows_without_eeg: bool = False
    """Whether markers or other sensors have rows of their own. If not, a row with no values is a missing sample."""
    late_markers: bool = False
    """Whether unnamed cells are markers. muse-lsl writes its header before it knows that there will be any."""
    spaced_commas: bool = False
    """Whether a comma with a space parts the cells, and one without is a decimal mark."""

    @property
    def markers(self) -> list[int]:
        return _matching(_MARKER, self.header)


def is_recording(head: str) -> bool:
    """Whether the first lines of a file are those of EEG, and not of a log or another table."""
    header = _stamped_header(head)
    # A task's log may have a column of times too, but it names no electrode and has only some hundred rows.
    return _is_openbci(head) or bool(header and (_matching(_EEG_COLUMN, header) or head.count("\n") > _MOST_LOG_ROWS))


def recognise_layout(head: str) -> TextLayout:
    """The layout that the first lines of a file show."""
    if _is_openbci(head):
        return _openbci(head)
    if (header := _stamped_header(head)) is None:
        raise InputError(
            "It holds no EEG that rewp knows. A text recording is an OpenBCI file, or has a header row with "
            "timestamps and the channels' names, as muse-lsl, Mind Monitor and EmotivPRO write it."
        )
    time, keys = _matching(_TIME, header)[0], header.keys
    if electrodes := _prefixed("eeg.", header):
        declared = re.search(r"sampling rate:\s*(?:eeg_)?(\d+)", head)
        filled_in = keys.index("eeg.interpolated") if "eeg.interpolated" in keys else None
        rate = float(declared[1]) if declared else 0
        return TextLayout(header, electrodes, time, rate, filled_in=filled_in, rows_without_eeg=True)
    if electrodes := _prefixed("raw_", header):
        return TextLayout(header, electrodes, time, device_rates=_MUSE_RATES, rows_without_eeg=True)

    rows = csv.reader(head.splitlines()[header.line :][:100], delimiter=header.separator, skipinitialspace=True)
    numeric = {at for row in rows for at, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip())}
    # An electrode that is silent at the start is still a channel.
    columns = numeric.union(_matching(_ELECTRODE, header)) - {*_matching(_TIME, header), *_matching(_MARKER, header)}
    is_muse = {"tp9", "af7", "af8", "tp10"} <= set(keys)
    unit, rates = ("uV", _MUSE_RATES) if is_muse else ("", ())
    signals = {at: Channel(name, unit=unit) for at, name in enumerate(header.names) if name and at in columns}
    return TextLayout(header, signals, time, device_rates=rates, late_markers=not _matching(_MARKER, header))


def _matching(pattern: re.Pattern[str], header: Header) -> list[int]:
    return [at for at, key in enumerate(header.keys) if pattern.fullmatch(key)]


def _prefixed(prefix: str, header: Header) -> dict[int, Channel]:
    """The columns such as EmotivPRO's `EEG.AF3` or Mind Monitor's `RAW_TP9`, which stand among many others."""
    return {
        at: Channel(name[len(prefix) :], "EEG", "uV")
        for at, name in enumerate(header.names)
        if name.casefold().startswith(prefix) and _ELECTRODE.fullmatch(name[len(prefix) :])
    }


def _stamped_header(head: str) -> Header | None:
    def fitness(keys: list[str]) -> int:
        return min(3, sum(map(bool, keys))) if any(map(_TIME.fullmatch, keys)) and not _OF_A_LOG & set(keys) else 0

    header = find_header(head, fitness, perfect=3)
    return header if fitness(header.keys) > 1 else None


def _is_openbci(head: str) -> bool:
    return bool(re.search(r'^"?%\s*OpenBCI', head[:2000], re.IGNORECASE | re.MULTILINE))


def _openbci(head: str) -> TextLayout:
    if not (rate := _setting(head, "Sample Rate")):
        raise InputError("It does not give its sample rate. Keep the lines that start with % at its top.")
    spaced_commas = bool(re.search(r"(?m)^[\d,]+(, -?\d+,\d+){4}", head))
    head = head.replace(", ", ";") if spaced_commas else head
    header = find_header(head, lambda keys: sum(key.startswith("exg_channel") for key in keys))
    if not any(key.startswith("exg_channel") for key in header.keys):
        header = _openbci_unnamed(head)
    keys = header.keys
    eeg = [at for at, key in enumerate(keys) if key.startswith("exg_channel") or key.isdecimal()]
    eeg.sort(key=lambda at: (len(keys[at]), keys[at]))  # A rig names them in the board's order.
    signals = {at: Channel(header.names[at], "EEG", "uV") for at in eeg}
    signals |= {
        at: Channel(header.names[at], "AUX") for at, key in enumerate(keys) if key.startswith(_OPENBCI_AUXILIARY)
    }
    time = next((keys.index(key) for key in ("timestamp", "time_of_day") if key in keys), None)
    counter = keys.index("sample_index") if "sample_index" in keys else 0
    return TextLayout(header, signals, time, rate, counter=counter, spaced_commas=spaced_commas)


def _openbci_unnamed(head: str) -> Header:
    """The header that files from before version 5 of the GUI lack."""
    first = find_header(head, lambda keys: min(4, sum(1 for key in keys if _NUMBER.fullmatch(key))))
    cells = first.names[: max((at for at, cell in enumerate(first.names, 1) if cell), default=0)]
    # After the EEG come three auxiliary columns, then perhaps the time of day and Unix time.
    numeric = next((at for at, cell in enumerate(cells) if ":" in cell), len(cells))
    body = "\n".join(head.splitlines()[first.line - 1 :])
    if first.separator == "," and not re.search(r', |"|,-?\d+\.\d', body):
        raise InputError(
            "It has commas both as decimal marks and between cells, so its columns cannot be told apart. "
            "Use the file as the GUI saved it, with a space after each comma between cells."
        )
    width = int(_setting(head, "Number of channels")) or max((n for n in (4, 8, 16) if n < numeric), default=0)
    names = ["Sample Index", *(str(at + 1) for at in range(min(width, numeric)))]
    names += [f"Aux {at}" for at in range(1, numeric - width)]
    return Header(names + ["Time of day", "Timestamp"][: len(cells) - numeric], first.line - 1, first.separator)


def _setting(head: str, name: str) -> float:
    found = re.search(rf"%\s*{name}\s*=\s*(\d+(\.\d+)?)", head, re.IGNORECASE)
    return float(found[1]) if found else 0
