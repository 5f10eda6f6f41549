"""Writing BrainVision files piece by piece, so that a long recording never has to be held in memory."""

from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np

from ..source import Layout
from .grid import SIMULATED

_RESOLUTION = 0.1
"""Microvolts in one step of a 16-bit sample, as BrainAmp amplifiers have."""


class BrainVisionWriter:
    """Writes a .vhdr at `path`, with its .eeg and .vmrk. Samples take 16 bits, or with `exact` a 32-bit float."""

    def __init__(self, path: Path, layout: Layout, *, exact: bool = False, started: datetime | None = None) -> None:
        self._path = path
        self._exact = exact
        self._comments = [f"; {SIMULATED}"] if layout.simulated else []
        self._markers = [f"Mk1=New Segment,,1,1,0,{started:%Y%m%d%H%M%S%f}"] if started else []
        step = 1 if exact else _RESOLUTION
        header = [
            f"MarkerFile={path.stem}.vmrk",
            "DataFormat=BINARY",
            "DataOrientation=MULTIPLEXED",
            f"NumberOfChannels={len(layout.channels)}",
            f"SamplingInterval={1e6 / layout.rate!r}",
            "",
            "[Binary Infos]",
            f"BinaryFormat={'IEEE_FLOAT_32' if exact else 'INT_16'}",
            "",
            "[Channel Infos]",
            *(f"Ch{number}={_coded(each.name)},,{step},µV" for number, each in enumerate(layout.channels, 1)),
        ]
        self._write_text(".vhdr", "Header File", header)
        self._data = path.with_suffix(".eeg").open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._data.close()
        self._write_text(".vmrk", "Marker File,", ["", "[Marker Infos]", *self._markers])

    def add_samples(self, microvolts: np.ndarray) -> None:
        """Append (samples, channels)."""
        if self._exact:
            self._data.write(microvolts.astype("<f4").tobytes())
        else:
            self._data.write(np.rint(microvolts / _RESOLUTION).clip(-32767, 32767).astype("<i2").tobytes())

    def add_marker(self, sample: int, kind: str, description: str) -> None:
        """`sample` counts from 0, and `kind` is a type such as `Stimulus` or `Comment`."""
        self._markers.append(f"Mk{len(self._markers) + 1}={kind},{_coded(description)},{sample + 1},1,0")

    def _write_text(self, suffix: str, title: str, lines: list[str]) -> None:
        top = [f"Brain Vision Data Exchange {title} Version 1.0", *self._comments, ""]
        common = ["[Common Infos]", "Codepage=UTF-8", f"DataFile={self._path.stem}.eeg"]
        self._path.with_suffix(suffix).write_text("\n".join([*top, *common, *lines, ""]), encoding="utf-8")


def _coded(text: str) -> str:
    """The format parts fields by commas and entries by lines, so neither may stand in a name."""
    return " ".join(text.splitlines()).replace(",", r"\1")
