"""The service's clock is LSL's, so that markers from a page line up with EEG from an amplifier."""

import pylsl


def now() -> float:
    return pylsl.local_clock()
