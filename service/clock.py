"""The service's clock. It is LSL's, so that markers from a page line up with EEG from an amplifier."""

from ..streams.lsl.library import local_clock


def now() -> float:
    """Seconds on LSL's clock, or on another steady clock where LSL is not available."""
    return local_clock()
