"""Simulated EEG written as BrainVision, piece by piece."""

from pathlib import Path
from typing import Self

import numpy as np

from ..files.grid import SIMULATED
from ..source import Layout

_RESOLUTION = 0.1


class BrainVisionWriter:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._markers = path, []
        self._common = ["[Common Infos]", "Codepage=UTF-8", f"DataFile={path.stem}.eeg"]
        header = [
            f"MarkerFile={path.stem}.vmrk",
            "DataFormat=BINARY",
            "DataOrientation=MULTIPLEXED",
            f"NumberOfChannels={len(layout.channels)}",
            f"SamplingInterval={1e6 / layout.rate!r}",
            "",
            "[Binary Infos]",
            "BinaryFormat=INT_16",
            "",
            "[Channel Infos]",
            *(f"Ch{number}={each.name},,{_RESOLUTION},µV" for number, each in enumerate(layout.channels, 1)),
        ]
        self._write_text(".vhdr", "Header File", header)
        self._data = path.with_suffix(".eeg").open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._data.close()
        self._write_text(".vmrk", "Marker File,", ["", "[Marker Infos]", *self._markers])

    def add_samples(self, microvolts: np.ndarray) -> None:
        self._data.write(np.rint(microvolts / _RESOLUTION).clip(-32767, 32767).astype("<i2").tobytes())

    def add_marker(self, sample: int, kind: str, description: str) -> None:
        coded = description.replace(",", r"\1")
        self._markers.append(f"Mk{len(self._markers) + 1}={kind},{coded},{sample + 1},1,0")

    def _write_text(self, suffix: str, title: str, lines: list[str]) -> None:
        top = [f"Brain Vision Data Exchange {title} Version 1.0", f"; {SIMULATED}", "", *self._common]
        self._path.with_suffix(suffix).write_text("\n".join([*top, *lines, ""]), encoding="utf-8")
