"""What a session's recording tells other programs of its channels: their true kinds and units."""

import math

import numpy as np

from ....common.errors import InputError
from ....schema.rigs import Rig
from ...conditioning.conditioner import Conditioner
from ...source import Batch, Layout

_TYPES = {"eeg": "EEG", "eog": "EOG", "trigger": "Stim"}
_UNITS = {1e6: "volts", 1e3: "millivolts", 1.0: "microvolts", 1e-3: "nanovolts"}
"""By their size in microvolts, spelt out as the XDF conventions ask."""


class TrueUnits:
    """Samples are stored as they were sent, so this repeats the check of whether their declared unit is true."""

    def __init__(self, layout: Layout, rig: Rig | None) -> None:
        try:
            self._conditioner = Conditioner(layout, rig)
        except InputError:
            self._conditioner = Conditioner(layout, rig, check=False)

    def check(self, samples: np.ndarray, stamps: np.ndarray) -> bool:
        """Take the next samples. Returns whether they have changed the units."""
        if self._conditioner.settled or not len(stamps):
            return False
        before = self._conditioner.scales
        self._conditioner.convert(Batch(samples, stamps))
        return not np.array_equal(before, self._conditioner.scales)

    def channels(self) -> list[dict[str, object]]:
        """The fields of each <channel>."""
        described: list[dict[str, object]] = []
        for channel, scale in zip(self._conditioner.layout.channels, self._conditioner.scales.tolist(), strict=True):
            unit: dict[str, object] = {"unit": channel.unit}
            if channel.type in ("eeg", "eog"):
                name = next((name for size, name in _UNITS.items() if math.isclose(size, scale)), None)
                unit = {"unit": name} if name else {"unit": "counts", "scaling_factor": scale}
            described.append({"label": channel.name, "type": _TYPES.get(channel.type, "Misc"), **unit})
        return described
