"""A session's engine, new or as it stood. Its state is never saved: decoding its recording again rebuilds it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...decoders.decoder import Decoder
from ...decoders.model_file import Model
from ...engine.engine import Engine
from ...engine.marker_map import outcomes
from ...learning.participant import ParticipantModel
from ...schema.events import Event, TrialEvent
from ...schema.sessions import Averages
from ...streams.conditioning.channel_order import channel_order
from ...streams.conditioning.conditioner import Conditioner
from ...streams.files.guards import reading
from ...streams.files.xdf import reader as xdf
from ..storage.folder import SessionFolder
from ..storage.records import RunRecord, SessionRecord
from .views import RunningAverages, Scope


@dataclass
class SessionPipeline:
    """The engine and all that it has learned."""

    engine: Engine
    tutor: ParticipantModel
    averages: RunningAverages
    scope: Scope = field(default_factory=Scope)
    samples: int = 0
    unpublished: list[Event] = field(default_factory=list)
    """Trials whose markers were recorded just before a crash, and that nobody has heard of."""

    def averages_with_scalp(self) -> Averages:
        decoder = self.engine.readers.decoder
        return self.averages.result().model_copy(update={"scalp": decoder.scalp() if decoder else None})

    def start_run(self, run: RunRecord, rate: float, folder: SessionFolder) -> None:
        engine = self.engine
        if engine.channels and (run.model or engine.readers.decoder is None):
            model = Model.load(folder.path / run.model) if run.model else None
            engine.use(Decoder(engine.channels, model, adapt=run.adapt))
        engine.start_run(rate, run.marker_map)
        for stamp, marker_map in run.remaps:
            engine.remap(marker_map, stamp)


def restore(record: SessionRecord, folder: SessionFolder) -> SessionPipeline:
    state, request = record.state, record.state.request
    first_map = record.runs[0].marker_map if record.runs else request.marker_map
    tutor = ParticipantModel(
        learner=request.learner, rewards=outcomes(first_map), task=request.task, loop=request.loop, yoked=record.yoked
    )
    averages = RunningAverages(state.channels)
    engine = Engine(state.rate or 250, state.channels, first_map, tutor=tutor, observer=averages.add)
    core = SessionPipeline(engine, tutor, averages)
    for event in _replay(core, record, folder):
        if isinstance(event, TrialEvent) and event.trial > state.trials:
            core.unpublished.append(event)
    engine.trials = max(engine.trials, state.trials)
    return core


def _replay(core: SessionPipeline, record: SessionRecord, folder: SessionFolder) -> Iterator[Event]:
    engine, recorded = core.engine, folder.recordings(len(record.runs))
    for number, run in enumerate(record.runs, 1):
        if folder.recording(number) not in recorded:
            core.start_run(run, engine.signal.rate, folder)
            continue
        with reading(path := folder.recording(number)):
            recording = xdf.read(path, None)  # Unlike `open_recording`, it takes one with markers alone.
        conditioner = Conditioner(recording.layout, recording.rig, check=bool(engine.channels))
        order = channel_order(engine.channels, conditioner.channels, "The recording")
        core.start_run(run, recording.layout.rate, folder)
        core.samples += recording.sample_count
        for batch in map(conditioner.convert, recording.batches()):
            engine.receive(batch.samples[:, order], batch.stamps, batch.markers)
            yield from engine.events()
        yield from engine.end_run()
