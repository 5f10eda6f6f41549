"""What the EEG says, and how far to trust it."""

from .base import Sent


class Valence(Sent):
    p_positive: float
    """Probability that the feedback was better than expected."""


class Magnitude(Sent):
    abs_rpe: float
    """Size of the prediction error, in units of the reward range."""
    sd: float


class Components(Sent):
    """Outputs of the window filters of Philiastides 2010."""

    early_valence: float | None = None
    late_valence: float | None = None
    late_magnitude: float | None = None


class Score(Sent):
    """An AUC on trials that the fit never saw, with its 95% interval."""

    auc: float
    low: float
    high: float
    trials: int
    beats_chance: bool


class ScalpPatterns(Sent):
    """Forward models of the components."""

    channels: list[str]
    positions: list[tuple[float, float] | None]
    """Seen from above, nose up, on a head of radius 1. Null for a name that is not in the 10-05 system."""
    patterns: dict[str, list[float]]
    """One value per channel, by the names in `Components`."""


class DecoderState(Sent):
    """How a session's decoder is doing."""

    adapts: bool
    weak: bool
    """True unless it has been shown to beat chance."""
    running: Score | None = None
    """Valence over this session's recent trials, each predicted before its reward was used."""
    left_out: dict[str, str] = {}
    """Channels that are not in use now, each with its reason."""


class Quality(Sent):
    """What calibration found."""

    method: str
    horizon: float
    channels: list[str]
    trials: int
    weak: bool
    simulated: bool = False
    valence: Score | None = None
    magnitude: Score | None = None
    scalp: ScalpPatterns | None = None
    warnings: list[str] = []
