"""Opening the source of each of a session's runs: live streams, or recordings to replay."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ...common.errors import InputError
from ...schema.learner import NextItem
from ...schema.rigs import LslQuery, Rig
from ...schema.sessions import Ingested, SessionRequest, Simulated, TriggerChannel
from ...streams.conditioning.channel_order import channel_order
from ...streams.conditioning.conditioner import Conditioner
from ...streams.files.feed import ReplayFeed
from ...streams.ingest import IngestFeed
from ...streams.lsl.feed import LslFeed
from ...streams.simulator.feed import SimulatedFeed
from ...streams.source import Batch, Channel, Feed, Layout, Recording
from ..clock import now
from ..storage.records import SessionRecord

NO_EEG = Layout(250, ())


@dataclass(frozen=True)
class Source:
    feed: Feed
    conditioner: Conditioner


class ChannelPicker:
    """Conditions raw batches, and puts their columns in the order of the session's channels."""

    def __init__(self, conditioner: Conditioner, channels: Sequence[str]) -> None:
        self._conditioner = conditioner
        self._order = channel_order(channels, conditioner.channels, "The EEG")

    def convert(self, raw: Batch) -> Batch:
        batch = self._conditioner.convert(raw)
        batch.samples = batch.samples[:, self._order]
        batch.commands = raw.commands
        return batch


def open_live(record: SessionRecord, next_item: Callable[[], NextItem]) -> Source:
    """Open the streams that a session's request names. A simulated participant asks `next_item` what to do."""
    request = record.state.request
    markers = request.markers if isinstance(request.markers, LslQuery) else None
    match request.eeg:
        case LslQuery():
            feed = LslFeed(request.eeg, markers, request.rig)
        case Simulated(simulated=settings):
            feed = SimulatedFeed(settings, request.task, next_item, now, len(record.runs))
        case Ingested() if markers:
            raise InputError(
                "A session with pushed EEG cannot read markers from LSL. Leave `markers` out, and forward that stream "
                "with `rewp bridge URL --session ID --lsl-markers NAME`."
            )
        case Ingested(ingest=given):
            channels = tuple(Channel(name, unit="uV") for name in given.channels)
            layout = Layout(given.rate, channels, given.name, simulated=given.simulated)
            age = (datetime.now(UTC) - record.state.created).total_seconds()
            feed = IngestFeed(layout, now, record.next_sample, since=now() - age)
        case _:
            feed = LslFeed(None, markers) if markers else IngestFeed(NO_EEG, now)
    return _with_conditioner(feed, request.rig, request)


def open_replays(
    recordings: Sequence[Recording], speed: float, request: SessionRequest, rig: str | Rig | None
) -> Iterator[Source]:
    for recording in recordings:
        yield _with_conditioner(ReplayFeed(recording, speed), rig or recording.rig, request)


def can_miss_markers(source: Source, request: SessionRequest) -> bool:
    """Whether markers that come while the session is stopped are lost. Those that are sent to it are refused."""
    on_lsl = isinstance(request.eeg, LslQuery)
    return isinstance(request.markers, LslQuery) or (on_lsl and bool(source.conditioner.rig.triggers))


def _with_conditioner(feed: Feed, rig: str | Rig | None, request: SessionRequest) -> Source:
    triggers = request.markers.channel if isinstance(request.markers, TriggerChannel) else request.markers is None
    try:
        if not feed.layout.channels:
            return Source(feed, Conditioner(NO_EEG, check=False))
        return Source(feed, Conditioner(feed.layout, rig, triggers))
    except BaseException:
        feed.close()
        raise
