"""From a session's request to the feeds of its runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...schema.learner import NextItem
from ...schema.rigs import LslQuery, Rig
from ...schema.sessions import Ingested, SessionRequest, Simulated, TriggerChannel
from ...streams.conditioning.conditioner import Conditioner
from ...streams.files import open_recording
from ...streams.files.feed import ReplayFeed
from ...streams.lsl.feed import LslFeed
from ...streams.simulator.feed import SimulatedFeed
from ...streams.source import Channel, Feed, Layout
from ..clock import now
from .inbox import IngestFeed

NO_EEG = Layout(250, ())


@dataclass(frozen=True)
class Source:
    feed: Feed
    conditioner: Conditioner


def open_live(request: SessionRequest, earlier_runs: int, next_item: Callable[[], NextItem]) -> Source:
    markers = request.markers if isinstance(request.markers, LslQuery) else None
    match request.eeg:
        case LslQuery():
            feed = LslFeed(request.eeg, markers, request.rig)
        case Simulated(simulated=settings):
            feed = SimulatedFeed(settings, request.task, next_item, now, earlier_runs)
        case Ingested(ingest=layout):
            channels = tuple(Channel(name, unit="uV") for name in layout.channels)
            feed = IngestFeed(Layout(layout.rate, channels, layout.name, simulated=layout.simulated))
        case _:
            feed = LslFeed(None, markers) if markers else IngestFeed(NO_EEG)
    return _conditioned(feed, request.rig, request)


def open_files(paths: Sequence[Path], speed: float, request: SessionRequest, rig: str | Rig | None) -> Iterator[Source]:
    for path in paths:
        recording = open_recording(path)
        yield _conditioned(ReplayFeed(recording, speed), rig or recording.rig, request)


def _conditioned(feed: Feed, rig: str | Rig | None, request: SessionRequest) -> Source:
    triggers = request.markers.channel if isinstance(request.markers, TriggerChannel) else request.markers is None
    try:
        if not feed.layout.channels:
            return Source(feed, Conditioner(NO_EEG, check=False))
        return Source(feed, Conditioner(feed.layout, rig, triggers))
    except BaseException:
        feed.close()
        raise
