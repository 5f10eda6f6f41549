"""BrainVision: a header (.vhdr or .ahdr) that names a file of samples and a file of markers."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import dropwhile, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np

from ....common.errors import InputError
from ....common.text import read_text
from ....engine.timing import UNKNOWN_GAP
from ...source import Channel
from ..annotations import add_annotations
from ..grid import READ_AS_FAR, SIMULATED, GridRecording
from ..guards import check_channel_count, companion
from .raw import in_samples, samples_of

_TITLE = "Brain Vision Data Exchange Header File Version 1.0\n"
_SEGMENT = re.compile(r"^Mk\d+=New Segment,[^,]*,(\d+)(?:.*,(\d{20}))?.*\n", re.MULTILINE | re.IGNORECASE)


def read(path: Path, within: Path | None) -> GridRecording:
    text = read_text(path)
    # MNE fails on a comment that is out of date, and takes a channel without coordinates for no EEG.
    header = re.split(r"(?im)^\[(?:comment|coordinates)\]", _tidied(text))[0]
    header = _TITLE + re.sub(r"(?m)^(DataFormat|DataOrientation|BinaryFormat)=(.*)", _in_capitals, header)
    settings = {key.lower(): value for key, value in re.findall(r"(?m)^(\w+)=(.*)", header)}
    _check(path, settings)
    data = companion(path, settings["datafile"], within)
    by_channel = settings.get("dataorientation") == "VECTORIZED"
    # MNE reads only the plainest layout of text, so for the others it is asked for the header alone.
    is_table = settings.get("dataformat") == "ASCII" and (by_channel or int(settings.get("skipcolumns") or 0) > 0)
    overrides = {"data_fname": data.absolute(), "marker_fname": False}
    if is_table:
        overrides |= {"data_format": "BINARY", "binary_format": "INT_16"}
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"header{path.suffix.lower()}")
        copy.write_text(header, encoding="utf-8")
        raw = mne.io.read_raw_brainvision(copy, overrides=overrides, verbose="error")

    units = [[*settings[f"ch{at + 1}"].split(","), "", "", ""][3] or "µV" for at in range(len(raw.ch_names))]
    channels = dict(enumerate(Channel(name, unit=unit) for name, unit in zip(raw.ch_names, units, strict=True)))
    recording = samples_of(raw, path, channels, np.array([channel["range"] for channel in raw.info["chs"]]))
    recording.layout = replace(recording.layout, simulated=SIMULATED in text)
    if is_table:
        samples = _text_samples(data, settings, by_channel) * [channel["cal"] for channel in raw.info["chs"]]
        recording.sample_count, recording.blocks = len(samples), lambda length: iter([samples])
    elif by_channel and data.stat().st_size % (len(channels) * (2 if raw.orig_format == "short" else 4)):
        raise InputError(f"{data.name} is cut short, so its channels cannot be told apart. Copy it again.")

    if recording.sample_count < int(settings.get("datapoints") or 0):
        shortfall = f"{data.name} is cut short, at {recording.sample_count} of its {settings['datapoints']} samples."
        if by_channel:
            raise InputError(f"{shortfall} Copy it again.")
        recording.warnings.append(f"{shortfall} {READ_AS_FAR}")
    if named := settings.get("markerfile"):
        _add_markers(recording, companion(path, named, within), raw)
    return recording


def _tidied(text: str) -> str:
    """A header or marker file as MNE needs it, though an editor saved it with other spaces, quotes or encoding."""
    lines = (line.strip() for line in re.split(r"\r\n|[\r\n]", text))
    text = "\n".join(dropwhile(lambda line: not line.startswith("["), lines))
    return re.sub(r'(?m)^(\w+) *= *("?)(.*)\2$', r"\1=\3", re.sub(r"(?im)^codepage.*", "", text))


def _in_capitals(setting: re.Match[str]) -> str:
    return f"{setting[1]}={setting[2].upper()}"


def _check(path: Path, settings: dict[str, str]) -> None:
    if absent := [key for key in ("DataFile", "NumberOfChannels", "SamplingInterval") if key.lower() not in settings]:
        raise InputError(f"{path.name} is not a whole BrainVision header: it has no {absent[0]}. Copy it again.")
    if settings.get("datatype", "TIMEDOMAIN").upper() != "TIMEDOMAIN" or settings.get("averaged", "").upper() == "YES":
        raise InputError(f"{path.name} holds spectra or averages, not continuous EEG. Export the raw data.")
    if settings.get("usebigendianorder", "").upper() == "YES":
        raise InputError(f"{path.name} is in big-endian byte order. Export it again in PC format (little-endian).")
    check_channel_count(int(settings["numberofchannels"]))


def _text_samples(data: Path, settings: dict[str, str], by_channel: bool) -> np.ndarray:
    """(samples, channels) of a text export whose lines are channels, or start with labels."""
    comma = "." if settings.get("decimalsymbol") == "," else " "
    labels = int(settings.get("skipcolumns") or 0)
    with data.open(encoding="latin-1") as file:
        lines = ("".join(line.replace(",", comma).split(None, labels)[labels:]) for line in file)
        values = np.loadtxt(lines, skiprows=int(settings.get("skiplines") or 0), ndmin=2)
    return values.T if by_channel else values


def _add_markers(recording: GridRecording, path: Path, raw: mne.io.BaseRaw) -> None:
    # A crash may have cut the last line short, perhaps in the middle of its position.
    text = re.sub(r"(?m)^Mk\d+=$|^Mk\d+=[^,\n]*(,[^,\n]*){0,2}\Z", "", _tidied(read_text(path))) + "\n"
    if "[marker infos]" not in text.lower():
        raise InputError(f"{path.name} is not a whole BrainVision marker file. Copy it again.")
    if faulty := re.search(r"(?im)^(?!(?-i:Mk)\d+=[^,\n]*,[^,\n]*, *\d+ *,)mk\d+=.*", text):
        raise InputError(f"{path.name}: {faulty[0][:50]!r} is not like Mk2=Stimulus,S 31,500,1,0. Correct it.")
    with TemporaryDirectory() as folder:
        copy = Path(folder, "markers.vmrk")
        copy.write_text(_SEGMENT.sub("", text), encoding="utf-8")
        with mne.use_log_level("error"):
            annotations = mne.read_annotations(copy, raw.info["sfreq"])
    add_annotations(recording, in_samples(annotations, raw))
    recording.files.append(path)

    # The dates of the segments, which MNE leaves out, say how long each pause was.
    segments = sorted((int(position) - 1, _date(date)) for position, date in _SEGMENT.findall(text))
    recording.started = segments[0][1] if segments else None
    for (before, began), (sample, resumed) in pairwise([(0, None), *segments]):
        elapsed = (resumed - began).total_seconds() if began and resumed else 0
        recording.gaps[sample] = max(elapsed - (sample - before) / recording.layout.rate, UNKNOWN_GAP)


def _date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%Y%m%d%H%M%S%f")
