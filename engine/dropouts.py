"""Finding dropouts that a source has filled in, with zeros, the last value, the amplifier's rail or a straight line.

All of these leave a stretch in which the signal does not bend: its second difference is zero. Coarsely quantised or
strongly filtered EEG has short stretches like that too, so each is judged by how often its channel is straight.
"""

import numpy as np

SPACING = 0.004
"""Seconds between the samples that are looked at, which bounds the cost at high rates."""
ROUNDING = 0.03
"""A bend below this share of the channel's mean bend may be only the rounding of a straight line."""
LEAST_CHANCE = {0.0: 0.003, ROUNDING: 0.08}
"""For each tolerance, the least chance that is assumed for one sample of EEG to be straight.

At 250 Hz, 6 equal samples or 12 on a line then make a dropout. The public recordings of docs/benchmarks.md have
none by chance.
"""
IMPROBABLE = 1e-10
SURELY_FILLED = 0.08
"""Seconds. No EEG is straight for so long, however often its channel is."""


def filled_channels(raw: np.ndarray, rate: float) -> np.ndarray | None:
    """A mask of the channels of `raw`, (samples, channels), that hold a filled-in stretch, or None if none does."""
    stride = max(1, round(SPACING * rate))
    raw = raw[::stride]
    with np.errstate(invalid="ignore", over="ignore"):
        steps = raw[1:] - raw[:-1]
        bends = np.abs(steps[1:] - steps[:-1])
        usual = np.full(len(bends), 1 / len(bends), np.float32).dot(bends)
        straight = bends <= ROUNDING * usual
    twice = straight[1:] & straight[:-1]
    four_times = twice[2:] & twice[:-2]
    if not np.count_nonzero(four_times):
        return None

    surely = SURELY_FILLED * rate / stride
    filled = np.zeros(raw.shape[1], bool)
    for channel in np.flatnonzero(four_times.any(axis=0)):
        filled[channel] = any(
            _is_filled(bends[:, channel] <= share * float(usual[channel]), chance, surely)
            for share, chance in LEAST_CHANCE.items()
        )
    # All the channels that work do not stand still together by chance, however coarse each one is.
    working = bends[:, ~filled]
    if working.shape[1] > 1 and _is_filled((working == 0).all(axis=1), LEAST_CHANCE[0], surely):
        filled[:] = True
    return filled if filled.any() else None


def _is_filled(straight: np.ndarray, least_chance: float, surely: float) -> bool:
    edges = np.flatnonzero(np.diff(straight, prepend=False, append=False))
    longest = int((edges[1::2] - edges[::2]).max(initial=0))
    chance_elsewhere = (np.count_nonzero(straight) - longest) / max(1, len(straight) - longest)
    return longest >= surely or max(chance_elsewhere, least_chance) ** longest < IMPROBABLE
