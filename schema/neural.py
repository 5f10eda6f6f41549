"""What the EEG says, and how far to trust it."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from .base import Name, RequestModel, ResponseModel
from .limits import MAX_EEG_CHANNELS, MAX_HORIZON

Channels = Annotated[list[Name], Field(min_length=1, max_length=MAX_EEG_CHANNELS)]
REWP_WINDOW = (0.275, 0.325)
"""Seconds after feedback: the 50 ms of Williams 2019, in the middle of the range in which they seek the peak."""
SHORTEST_WINDOW = 0.01


class RewpSettings(RequestModel):
    """How to measure the reward positivity: the `[rewp]` table of a marker file. Set it before seeing the data."""

    sites: Channels | None = None
    """The channels whose mean is taken. By default FCz."""
    window: tuple[float, float] | None = None
    """Its start and end, in seconds after feedback. By default 0.275 to 0.325."""
    reference: Literal["mastoids", "average", "recorded"] | Channels | None = None
    """One of these words, or the channels whose mean is subtracted. By default the mastoids, if both were recorded."""

    @field_validator("sites", "reference", mode="before")
    @classmethod
    def _as_typed(cls, given: object) -> object:
        """Take "FCz" and "M1, M2" for lists, and the words in any case."""
        if not isinstance(given, str):
            return given
        word = given.strip().casefold()
        return word if word in ("mastoids", "average", "recorded") else [name.strip() for name in given.split(",")]

    @model_validator(mode="after")
    def _possible(self) -> Self:
        start, end = self.window or REWP_WINDOW
        if not (start >= 0 and round(end - start, 6) >= SHORTEST_WINDOW and end <= MAX_HORIZON):
            raise ValueError(
                f"`window` must be a start and an end at least {SHORTEST_WINDOW} s apart, from 0 to {MAX_HORIZON:g} s "
                "after feedback. For 250 to 350 ms, give [0.25, 0.35]"
            )
        return self


class RewpMeasure(ResponseModel):
    """How `rewp_uv` is measured: the mean of some channels in a window, less the 200 ms before feedback."""

    sites: list[str]
    window: tuple[float, float]
    """Seconds after feedback."""
    reference: Literal["average", "recorded"] | list[str]
    """The average of all channels, the amplifier's own reference, or the channels whose mean is subtracted."""
    description: str
    """The same in words, to stand beside a figure."""


class Valence(ResponseModel):
    p_positive: float
    """Probability that the feedback was better than expected. It includes the model's base rate."""
    evidence: float | None = None
    """The log-likelihood ratio of better against worse, in nats. It holds no base rate, so it can be summed.

    Null only in events that were stored before this field existed.
    """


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
    confounds: list[str] = []
    """What else may explain it: `surprise`, `response time`, `position in the block`, `eye movements` or
    `sensory responses`. Wherever `beats_chance` is shown, these belong beside it."""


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
    """True unless it has been shown to beat chance, and nothing in this session speaks against that."""
    why_weak: str | None = None
    confounds: list[str] = []
    """What else may explain its valence, from the calibration or from this session. See `Score.confounds`."""
    magnitude_confounds: list[str] = []
    latency: float = 0.0
    """Seconds by which onsets are moved, since the response to feedback comes that much later than the model's."""
    running: Score | None = None
    """Valence over this session's recent trials, each predicted before its reward was used."""
    left_out: dict[str, str] = {}
    """Channels that are not in use now, each with the reason that it was left out for."""
    faulty: dict[str, str] | None = None
    """Channels whose signal is bad at this moment, also between trials and in a pause. Null if no EEG is coming."""
    returning: dict[str, int] = {}
    """Channels in `left_out` whose signal is good again, each with the good trials that it must still wait for."""
    rewp: RewpMeasure | None = None
    """How `rewp_uv` is measured throughout this session. Null if it cannot be."""


class CurvePoint(ResponseModel):
    """The cross-validated AUC that a number of calibration trials gave."""

    trials: int
    valence: float
    magnitude: float | None = None


class Alternative(ResponseModel):
    """The cross-validated AUC that the calibration trials gave with another method or another horizon."""

    method: str
    horizon: float
    valence: float | None = None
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
    later: Alternative | None = None
    """What waiting longer for each answer would give this person. Null if the horizon is near its limit."""
    compared: list[Alternative] = []
    """For a plug-in, the built-in methods on the same trials and folds."""
    features: str | None = None
    """What the valence score rests on, where the method says."""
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
    rewp: RewpMeasure | None = None
    """How `rewp_uv` is measured, unless a session has settings of its own."""
    priors: int = 0
    """How many earlier models it started from."""
    scalp: ScalpPatterns | None = None
    warnings: list[str] = []
