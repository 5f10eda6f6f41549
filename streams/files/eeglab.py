"""EEGLAB: a MATLAB file (.set) that holds the samples, or names a file of them (.fdt)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ..source import Channel, Layout
from .annotations import add_annotations
from .grid import Blocks, GridRecording, binary_blocks
from .guards import check_channel_count, companion
from .matlab import Matrix, read_matlab

_FIELDS = ("nbchan", "pnts", "trials", "srate", "chanlocs", "event", "data", "labels", "type", "latency", "duration")


def read(path: Path, within: Path | None) -> GridRecording:
    eeg = read_matlab(path, "EEG", _FIELDS)
    if absent := [name for name in ("nbchan", "pnts", "srate", "data") if name not in eeg]:
        raise InputError(f"{path.name} is not an EEGLAB dataset: it has no {absent[0]}. Save it with pop_saveset.")
    if int(eeg.get("trials") or 1) > 1:
        raise InputError(f"{path.name} holds epochs, not continuous EEG. Give the dataset from before it was epoched.")
    width, count = int(eeg["nbchan"]), int(eeg["pnts"])
    check_channel_count(width)
    described = (_records(eeg.get("chanlocs")) + [{}] * width)[:width]
    channels = tuple(Channel(_text(each.get("labels")), _text(each.get("type")), "uV") for each in described)
    data = eeg["data"]
    blocks = (
        _beside(companion(path, data, within), width, count) if isinstance(data, str) else _inside(data, width, count)
    )
    recording = GridRecording(path, Layout(float(eeg["srate"]), channels), count, blocks)
    add_annotations(
        recording,
        [
            (_number(event.get("latency")) - 1, _number(event.get("duration")), _text(event.get("type")))
            for event in _records(eeg.get("event"))
        ],
    )
    return recording


def _beside(data: Path, width: int, count: int) -> Blocks:
    if (size := data.stat().st_size) != 4 * width * count:
        raise InputError(
            f"{data.name} has {size} bytes, where {count} samples of {width} channels take {4 * width * count}. "
            "It is cut short, or of another dataset. Copy it again."
        )
    return binary_blocks(data, "<f4", count, np.ones(width), by_channel=data.suffix.lower() == ".dat")


def _inside(data: Any, width: int, count: int) -> Blocks:
    if not isinstance(data, Matrix) or data.size != width * count:
        raise ValueError(f"its data are not {count} samples of {width} channels")

    def blocks(length: int) -> Iterator[np.ndarray]:
        return (piece.reshape(-1, width).astype(float) for piece in data.pieces(length * width))

    return blocks


def _records(value: Any) -> list[dict[str, Any]]:
    return value if isinstance(value, list) else []


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) else np.nan


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else "" if np.isnan(_number(value)) else f"{value:.15g}"
