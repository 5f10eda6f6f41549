"""What a decoder is given, and what it gives back.

An epoch is (bins, channels) in float32 microvolts: causally filtered EEG against the amplifier's own reference,
averaged in bins of `STEP` from `BASELINE` before feedback. The grid is the same at any sampling rate,
so a model does not depend on one. A channel that was missing or frozen during the epoch is NaN.
"""

from dataclasses import dataclass, field

import numpy as np

from ..schema.neural import Components, Magnitude, Valence

STEP = 0.01
"""Seconds in a bin. The EEG is low-passed at 30 Hz, so finer bins would add nothing."""
BASELINE = 0.2
"""Seconds before feedback at which an epoch starts, as in Williams et al. 2019."""
EARLY_HORIZON = 0.26
"""Seconds after feedback at which the `early` event is due, just after the component at 220 ms."""
DEFAULT_HORIZON = 0.38
"""Seconds after feedback at which a trial is due: a window around the latest usual peak, 350 ms, has then ended."""
WINDOW = 0.05
"""Seconds: the width of the windows in both papers."""


def bin_count(horizon: float) -> int:
    """How many bins an epoch has that ends `horizon` seconds after feedback."""
    return round((BASELINE + horizon) / STEP)


EARLY_BINS = bin_count(EARLY_HORIZON)


def bin_times(horizon: float) -> np.ndarray:
    """The centre of each bin, in seconds after feedback."""
    return (np.arange(bin_count(horizon)) + 0.5) * STEP - BASELINE


def window(centre: float, horizon: float, width: float = WINDOW) -> np.ndarray:
    """Weights on the bins that give the mean over a window. All zero if it would end after the horizon.

    >>> window(0.22, 0.26)[-8:]
    array([0. , 0.1, 0.2, 0.2, 0.2, 0.2, 0.1, 0. ])
    """
    overlap = np.clip((width + STEP) / 2 - np.abs(bin_times(horizon) - centre), 0, STEP)
    return (overlap / width).round(9) * (centre + width / 2 < horizon + STEP / 10)


@dataclass(frozen=True)
class LabelledEpoch:
    """All that a trial can teach, once its estimates have been published."""

    epoch: np.ndarray
    background: np.ndarray
    """(bins, channels): the continuous signal from the previous trial's horizon to this one's, at most 4 s of it."""
    positive: bool | None
    """The true valence, where the markers give it."""
    abs_rpe: float | None
    """The learner's |RPE| in units of the reward range, where the markers give a choice."""
    rt: float | None = None
    """The response time in seconds, where the markers give it."""
    run: int = 1
    block: int = 1
    shift: float = 0.0
    """Seconds by which the decoder's `latency` had moved the onset when this epoch was cut."""


@dataclass(frozen=True)
class Prediction:
    """Estimates from the EEG alone, or the reason that there are none."""

    reason: str | None = None
    valence: Valence | None = None
    magnitude: Magnitude | None = None
    components: Components | None = None
    rewp_uv: float | None = None
    interpolated: list[str] = field(default_factory=list)
    """The channels that were filled in from the others."""
