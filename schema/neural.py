"""What the EEG says, and how far to trust it."""

from .base import ResponseModel


class Valence(ResponseModel):
    p_positive: float
    """Probability that the feedback was better than expected."""


class Magnitude(ResponseModel):
    abs_rpe: float
    """Size of the prediction error, in units of the reward range."""
    sd: float
    weak: bool = True
    """Magnitude has not been shown to beat chance, whatever valence has."""


class Components(ResponseModel):
    """Outputs of the window filters of Philiastides 2010."""

    early_valence: float | None = None
    late_valence: float | None = None
    late_magnitude: float | None = None


class Score(ResponseModel):
    """An AUC on trials that the fit never saw, with its 95% interval."""

    auc: float
    low: float
    high: float
    trials: int
    beats_chance: bool


class ScalpPatterns(ResponseModel):
    """Forward models of the components."""

    channels: list[str]
    positions: list[tuple[float, float] | None]
    """Seen from above, nose up, on a head of radius 1. Null for a name that is not in the 10-05 system."""
    patterns: dict[str, list[float]]
    """One value per channel, by the names in `Components`."""


class DecoderState(ResponseModel):
    """How a session's decoder is doing."""

    adapts: bool
    weak: bool
    """True unless it has been shown to beat chance."""
    running: Score | None = None
    """Valence over this session's recent trials, each predicted before its reward was used."""
    left_out: dict[str, str] = {}
    """Channels that are not in use now, each with its reason."""


class CurvePoint(ResponseModel):
    """The cross-validated AUC that a number of calibration trials gave."""

    trials: int
    valence: float
    magnitude: float | None = None


class Quality(ResponseModel):
    """What calibration found."""

    method: str
    horizon: float
    channels: list[str]
    trials: int
    weak: bool
    simulated: bool = False
    valence: Score | None = None
    magnitude: Score | None = None
    early: Score | None = None
    """Valence from the EEG up to 260 ms, which holds the 220 ms window, as `early` events give it."""
    sensory: Score | None = None
    """Valence from the first 150 ms alone. Above chance, it points to the look of the feedback and not to reward."""
    base_rate: float | None = None
    """The share of positive trials."""
    curve: list[CurvePoint] = []
    advice: str | None = None
    """Whether another run is worth recording."""
    bad_channels: dict[str, str] = {}
    """Channels that the model leaves out, each with its reason."""
    rejected: dict[str, int] = {}
    """How many trials were left out, by reason. `trials` counts the rest."""
    unmapped: dict[str, int] = {}
    """How often the commonest labels came that the marker map lacks. A feedback among them was ignored."""
    reference: str | None = None
    eyes: str | None = None
    """What is done about blinks and eye movements."""
    rewp_latency: float | None = None
    """The centre of the window of `rewp_uv`, in seconds. Null without FCz."""
    priors: int = 0
    """How many earlier models it started from."""
    scalp: ScalpPatterns | None = None
    warnings: list[str] = []
