"""Publishing on LSL."""

from __future__ import annotations

import time

from ..source import Layout
from .library import pylsl

LINGER = 0.3
"""Seconds that an outlet stays after its last push. What a consumer has not read when it closes is lost."""


class EventOutlet:
    """A stream of text markers."""

    def __init__(self, name: str) -> None:
        info = pylsl.StreamInfo(name, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, f"rewp-{name}")
        self._outlet: pylsl.StreamOutlet | None = pylsl.StreamOutlet(info)

    @property
    def consumed(self) -> bool:
        return self._outlet is not None and self._outlet.have_consumers()

    def push(self, text: str, stamp: float = 0.0) -> None:
        """By default it is stamped now."""
        if outlet := self._outlet:
            outlet.push_sample([text], stamp)

    def close(self) -> None:
        if self.consumed:
            time.sleep(LINGER)
        self._outlet = None


def eeg_outlet(layout: Layout) -> pylsl.StreamOutlet:
    """Its pushes wait for the network, where liblsl's usual queue would drop what comes too fast."""
    info = pylsl.StreamInfo(
        layout.name, "EEG", len(layout.channels), layout.rate, pylsl.cf_float32, f"rewp-{layout.name}"
    )
    info.set_channel_labels([channel.name for channel in layout.channels])
    info.set_channel_types([channel.type for channel in layout.channels])
    info.set_channel_units([channel.unit for channel in layout.channels])
    if layout.simulated:
        info.desc().append_child_value("simulated", "true")
    return pylsl.StreamOutlet(info, transport_flags=pylsl.transp_sync_blocking)
