"""The sampling rate that a file's stamps show, and what to do when its header gives another."""

import numpy as np

RATE_ERROR = 0.07
"""How far the stamps may fall behind a known rate. muse-lsl spreads them evenly over lost packets."""
MEASURED_STAMPS = 1 << 16
"""The rate is measured on at most this many stamps at the start."""

_USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 600, 1000, 1024, 1200, 2000, 2048, 4096)
_CLOCK_ERROR = 0.012
"""How far a measured rate may lie from a usual one and still be it: half the way from 250 to 256 Hz."""


def measured_rate(stamps: np.ndarray, indices: np.ndarray | None = None) -> float:
    """The median pace over stretches of the recording, so that neither bursts nor a few gaps sway it. 0 if none.

    `indices` are the samples' numbers, where some are known to be lost.
    """
    # Where stamps repeat, only the first of each says when a sample came.
    rows = np.flatnonzero(np.diff(stamps[:MEASURED_STAMPS]) > 0) + 1
    if len(rows) < 2:
        return 0
    lag = max(1, len(rows) // 20)
    early, late = rows[:-lag], rows[lag:]
    counts = late - early if indices is None else indices[late] - indices[early]
    period = float(np.median((stamps[late] - stamps[early]) / counts))
    return 1 / period if period > 0 else 0


def usual_rate(measured: float) -> float | None:
    """The rate that amplifiers offer and that the measured one stands for, if there is one."""
    nearest = min(_USUAL_RATES, key=lambda usual: abs(usual - measured))
    return float(nearest) if abs(nearest - measured) < _CLOCK_ERROR * measured else None


def rate_conflict(declared: float, measured: float) -> str:
    """What to tell the user. Stamps that show a usual rate overrule the header."""
    conflict = f"Its header gives a sampling rate of {declared:g} Hz, but its stamps show {measured:.0f} Hz."
    if usual := usual_rate(measured):
        return f"{conflict} It is read at {usual:g} Hz."
    return f"{conflict} Correct the header. If it is right, samples were lost throughout."
