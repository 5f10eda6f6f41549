"""What a recording holds, from one pass over it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...schema.rigs import Rig
from ..conditioning.conditioner import Conditioner
from ..conditioning.units import microvolts_per
from ..logs.markers import bare_label
from ..source import Batch
from .formats import FileRecording
from .xdf.reader import XdfRecording

_PAUSE = 0.35
"""Seconds between two stamps that no burst explains."""


def summarise(recording: FileRecording, rig: str | Rig | None = None) -> dict[str, Any]:
    """What `rewp inspect --json` prints. Trigger channels, and those that the file calls auxiliary, stand apart."""
    layout, rig = recording.layout, rig or recording.rig
    conditioner, tally = Conditioner(layout, rig, check=False), _Tally(len(layout.channels))
    problems = dict.fromkeys(list(recording.shared_labels.values())[:1])
    try:
        checked = Conditioner(layout, rig)
    except InputError as error:
        checked, problems[str(error)] = conditioner, None

    markers = []
    for raw in recording.batches():
        tally.add(raw)
        batch = checked.convert(raw)
        markers += batch.markers
        problems |= dict.fromkeys(notice.message for notice in batch.notices)
    start = tally.start + (tally.first_stamp_error() if isinstance(recording, XdfRecording) else 0)
    if tally.breaks:
        problems[f"The EEG breaks off {len(tally.breaks)} time(s), first at {tally.breaks[0]:.3f} s."] = None

    problems |= dict.fromkeys(_dead_channels(conditioner, tally.sd()))

    lists: dict[str, list[dict[str, Any]]] = {"channels": [], "auxiliary": []}
    sds = tally.sd() * conditioner.scales
    for declared, channel, sd in zip(layout.channels, conditioner.layout.channels, sds, strict=True):
        apart = channel.type == "trigger" or (declared.type == "AUX" and channel.type == "other")
        sd_uv = None if apart or not microvolts_per(channel.unit) else _rounded(sd, 3)
        lists["auxiliary" if apart else "channels"].append({"name": channel.name, "kind": channel.type, "sd_uv": sd_uv})
    return {
        "rate": layout.rate,
        "samples": recording.sample_count,
        "simulated": layout.simulated,
        **lists,
        "markers": [
            {"onset": _rounded(marker.stamp - start, 6), "label": bare_label(marker.label)} for marker in markers
        ],
        "problems": list(problems),
    }


def _dead_channels(conditioner: Conditioner, sds: np.ndarray) -> Iterator[str]:
    by_sd = defaultdict(list)
    for name, sd in zip(conditioner.channels, np.nan_to_num(sds)[np.array(conditioner.kinds) == "eeg"], strict=True):
        by_sd[sd].append(name)
    for sd, names in by_sd.items():
        if not sd:
            yield f"Flat, or not a number: {', '.join(names)}."
        elif len(names) > 1:
            yield f"Exactly the same SD, so probably one signal: {', '.join(names)}."


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if np.isfinite(value) else None


class _Tally:
    """Running sums over a recording's batches, which give each channel's SD and the breaks in the stamps."""

    def __init__(self, width: int) -> None:
        self.start = self._last = np.nan
        self.breaks: list[float] = []
        self._count, self._sum, self._squares = np.zeros((3, width))
        self._origin: np.ndarray | None = None
        self._moments = np.zeros((2, 3))

    def add(self, batch: Batch) -> None:
        if len(stamps := batch.stamps[np.isfinite(batch.stamps)]):
            self.start = stamps[0] if np.isnan(self.start) else self.start
            stamps, self._last = np.r_[self._last, stamps], stamps[-1]
            breaks = np.flatnonzero(np.abs(np.diff(stamps)) > _PAUSE)
            if not self.breaks:
                times = stamps[1 : breaks[0] + 1 if len(breaks) else None] - self.start
                terms = np.stack([np.ones(len(times)), self._moments[0, 0] + np.arange(len(times)), times])
                self._moments += terms[:2] @ terms.T
            self.breaks += (stamps[breaks] - self.start).tolist()
        if len(batch.stamps):
            # Measured from the first sample, so that a large offset costs no precision.
            if self._origin is None:
                self._origin = np.nan_to_num(batch.samples[0].astype(float), posinf=0, neginf=0)
            values = batch.samples - self._origin
            usable = np.isfinite(values)
            values[~usable] = 0
            self._count += usable.sum(axis=0)
            self._sum += values.sum(axis=0)
            self._squares += np.einsum("ij,ij->j", values, values)

    def first_stamp_error(self) -> float:
        """LSL's stamps jitter, so the start is read from a line through the first unbroken stretch, as pyxdf does."""
        return float(np.linalg.solve(self._moments[:, :2], self._moments[:, 2])[0]) if self._moments[0, 0] > 1 else 0

    def sd(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.sqrt(np.maximum(0, self._squares / self._count - (self._sum / self._count) ** 2))
