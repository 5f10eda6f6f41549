"""Opening a session, and asking how it is."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .base import Name, RequestModel, ResponseModel
from .learner import LearnerName, LoopMode, TaskSettings
from .limits import MAX_NOTE, MAX_RATE, MAX_STREAM_CHANNELS, MIN_RATE
from .markers import MarkerMap
from .neural import DecoderState, RewpSettings, ScalpPatterns
from .rigs import LslQuery, Rig

UNNAMED = "unnamed"
"""The participant of a session that was given no code. Such sessions need not be of one person."""
Speed = Annotated[float, Field(ge=0.1, le=10_000)]


class Replayed(RequestModel):
    """An uploaded recording, played with its own markers."""

    recording: Name
    speed: Speed = 1


class IngestLayout(RequestModel):
    rate: Annotated[float, Field(ge=MIN_RATE, le=MAX_RATE)]
    channels: Annotated[list[Name], Field(min_length=1, max_length=MAX_STREAM_CHANNELS)]
    name: Name = "ingest"
    simulated: bool = False
    """Marks the session, and all that comes of it, as not being a person's EEG."""


class Ingested(RequestModel):
    """EEG that a sender pushes over the ingest websocket."""

    ingest: IngestLayout


class SimulatorSettings(RequestModel):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    plays: bool = True
    """The simulated participant does the session's task. If false, its EEG answers the markers that you send."""
    speed: Speed = 1
    effect: Annotated[float, Field(ge=0, le=100)] = 1
    """The size of its responses to valence and magnitude. With 0, its EEG says nothing of the outcome."""
    wants: Name | None = None
    """The option that it hopes to see when a feedback has no reward. By default, a secret for each round or state."""


class Simulated(RequestModel):
    """A simulated participant."""

    simulated: SimulatorSettings


class TriggerChannel(RequestModel):
    """Markers from a channel of the EEG stream."""

    channel: Name


def _told_apart_by(*keys: str) -> Discriminator:
    def key_of(source: Any) -> str | None:
        fields = source if isinstance(source, dict) else getattr(source, "__dict__", {})
        return next((f"<{key}>" for key in keys if key in fields), None)

    message = f"give an object with one of the fields {', '.join(keys)}"
    return Discriminator(key_of, custom_error_type="unknown_source", custom_error_message=message)


Lsl = Annotated[LslQuery, Tag("<lsl>")]
EegSource = Annotated[
    Lsl
    | Annotated[Replayed, Tag("<recording>")]
    | Annotated[Ingested, Tag("<ingest>")]
    | Annotated[Simulated, Tag("<simulated>")],
    _told_apart_by("lsl", "recording", "ingest", "simulated"),
]
MarkerSource = Annotated[Lsl | Annotated[TriggerChannel, Tag("<channel>")], _told_apart_by("lsl", "channel")]


class SessionRequest(RequestModel):
    participant: Name = UNNAMED
    eeg: EegSource | None = None
    """May be left out only when `loop` is `behaviour`."""
    markers: MarkerSource | None = None
    """By default, the EEG stream's trigger channels. Markers sent over REST or a websocket always count."""
    marker_map: MarkerMap = {}
    rig: Name | Rig | None = None
    model: Name | None = None
    adapt: bool = False
    """Go on learning from the given model. With no model, the decoder always learns."""
    remember: bool = False
    """Start from this participant's latest model, as a prior, and from what they knew after their last session."""
    rewp: RewpSettings | None = None
    """The sites, window and reference of `rewp_uv`. By default, those of the model."""
    learner: LearnerName = "default"
    task: TaskSettings | None = None
    loop: LoopMode = "eeg"
    """What knowledge monitoring is fed: this EEG, none, this EEG shuffled, or that of the session `yoked_to`."""
    yoked_to: Name | None = None
    lsl_out: Name | None = None
    """Also publish the events as an LSL marker stream of this name."""

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if self.eeg is None and self.loop != "behaviour":
            raise ValueError('give `eeg`, such as {"lsl": "NAME"}, or set `loop` to "behaviour" to run without it')
        if (self.loop == "yoked") != (self.yoked_to is not None):
            raise ValueError('`loop` = "yoked" and `yoked_to` go together: give both or neither')
        if self.eeg is None and isinstance(self.markers, TriggerChannel):
            raise ValueError("a trigger channel is part of the EEG: give `eeg`, or other `markers`")
        if isinstance(self.eeg, Replayed | Simulated) and isinstance(self.markers, LslQuery):
            raise ValueError("a recording or a simulation is not on LSL's clock: leave `markers` out")
        return self


class ContinueRequest(RequestModel):
    model: Name | None = None
    """Go on with this model. By default, with the decoder as it was."""
    adapt: bool = False
    """Learn from here on. A decoder that already learns goes on doing so."""


class ModelRequest(RequestModel):
    """Switch a running session to another model, between two trials."""

    model: Name
    adapt: bool = False
    """Go on learning from it."""


class DecodeRequest(RequestModel):
    """Decode a stored session again, into a new one. What is left out stays as it was."""

    marker_map: MarkerMap | None = None
    """One map for the whole session. By default, each map holds from when it was set, and corrections apply."""
    model: Name | None = None
    adapt: bool | None = None
    rewp: RewpSettings | None = None
    rig: Name | Rig | None = None


class NextRequest(RequestModel):
    after_trial: Annotated[int, Field(ge=0)] | None = None
    """Wait until this many trials are decoded. By default, for every feedback marker received so far."""
    stimulus: Name | None = None
    """For the `agent` task, the state in which an action is wanted."""
    page: Name | None = None
    """The id of the browser page that asks. It is refused while another page holds the task."""


class HoldRequest(RequestModel):
    """A browser page claims the session's task, so that no second window runs it too."""

    page: Name
    take_over: bool = False


class Note(RequestModel):
    text: Annotated[str, Field(min_length=1, max_length=MAX_NOTE)]


class Health(ResponseModel):
    stream: Literal["waiting", "flowing", "lost", "none"] = "waiting"
    storing: bool = True
    """False while the disk refuses writes."""
    seconds: float = 0
    """Of EEG received."""
    lost_seconds: float = 0
    """Of EEG that is missing from the recording, in all runs: gaps in the stream, and what a full disk lost."""
    poor_channels: dict[str, Literal["flat", "noisy"]] = {}
    """The channels whose signal is poor at present. The decoder takes some trials to leave one out or take it back."""
    measured_rate: float | None = None
    latency: float | None = None
    """Recent median, from receiving a trial's last sample to handing its event to the subscribers."""


class SameEeg(ResponseModel):
    """The ids of whatever else holds a session's EEG. Deleting the session leaves these."""

    sessions: list[str] = []
    recordings: list[str] = []


class Verdict(ResponseModel):
    """Whether the session is working, and if not, the most pressing reason."""

    level: Literal["good", "waiting", "warning", "error", "ended"]
    title: str
    detail: str
    remedy: Literal["markers", "marker_stream", "calibrate", "task"] | None = None
    """Where the experimenter can mend it."""


class Remembered(ResponseModel):
    """What a session with `remember` started from."""

    model: str | None = None
    session: str | None = None
    """The session after which the participant's knowledge was taken."""
    days: float = 0
    """Since that session. They count as forgetting."""


class SessionState(ResponseModel):
    id: str
    participant: str
    status: Literal["running", "paused", "stopped", "interrupted", "failed"]
    created: datetime
    request: SessionRequest
    """With the present marker map and model."""
    parent: str | None = None
    """The session that this one decodes again."""
    origin: str | None = None
    """The id of the upload or session that its EEG first came from. Null if it recorded its own."""
    same_eeg: SameEeg | None = None
    """Filled in by `GET /v1/sessions/{id}`, and null elsewhere."""
    recorded: datetime | None = None
    """When the EEG was recorded, if a session of this service did that."""
    remembered: Remembered | None = None
    simulated: bool = False
    rig: Rig | None = None
    """The rig in force, with what was recognised of it."""
    channels: list[str] = []
    rate: float | None = None
    runs: int = 1
    seq: int = 0
    trials: int = 0
    rejected: int = 0
    labels: dict[str, int] = {}
    """How often each marker label has arrived."""
    unmapped: list[str] = []
    health: Health = Health()
    decoder: DecoderState | None = None
    verdict: Verdict | None = None


class Averages(ResponseModel):
    """Running ERPs of the accepted trials, and the decoder's scalp patterns."""

    times: list[float] = []
    channels: list[str] = []
    wins: int = 0
    losses: int = 0
    win: list[list[float]] = []
    """By channel, then time."""
    loss: list[list[float]] = []
    scalp: ScalpPatterns | None = None


class Traces(ResponseModel):
    """The filtered EEG since the previous message, for display."""

    start: float
    """Seconds from the run's first sample."""
    step: float
    channels: list[str]
    samples: list[list[float]]
    """By channel, then time."""
    sd: list[float]
    """For every channel of the session, over the last second."""
    markers: list[tuple[float, str]]


class Clock(ResponseModel):
    now: float
    """The service's clock, which is LSL's on its machine."""
