"""A session's engine with all that it has learned. Its state is never saved: playing the record rebuilds it."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from ...common.errors import InputError
from ...decoders.decoder import Decoder
from ...decoders.epoch import LabelledEpoch
from ...decoders.model_file import Model
from ...engine.engine import Engine
from ...engine.marker_map import outcomes
from ...learning.knowledge.snapshot import KnowledgeSnapshot
from ...learning.participant import ParticipantModel
from ...schema.events import Event, TrialEvent
from ...schema.markers import MarkerMap
from ...schema.sessions import Averages
from ...streams.commands import Command, MapChange, ModelChange, Relearned, RunStart
from ...streams.conditioning.conditioner import Conditioner
from ...streams.map_history import with_corrections
from ...streams.record import first_map, play_batch, with_edited
from ...streams.source import Batch, Recording
from ..storage.folder import SessionFolder
from ..storage.records import SessionRecord, SessionResults
from .sources import ChannelPicker
from .views import RecentEpochs, RunningAverages

NO_EEG_RATE = 250.0
"""The engine needs a rate even in a session without EEG, where it means nothing."""


class SessionPipeline:
    def __init__(self, record: SessionRecord, folder: SessionFolder, marker_map: MarkerMap) -> None:
        state, request = record.state, record.state.request
        knowledge = None
        if state.remembered and state.remembered.session:
            knowledge = KnowledgeSnapshot.model_validate_json(folder.remembered.read_bytes())
        self.participant = ParticipantModel(
            learner=request.learner,
            rewards=outcomes(marker_map),
            task=request.task,
            loop=request.loop,
            yoked=record.yoked,
            remembered=knowledge,
            days_away=state.remembered.days if state.remembered else 0,
        )
        self._averages = RunningAverages(state.channels)
        self.epochs = RecentEpochs()
        self.engine = Engine(
            state.rate or NO_EEG_RATE,
            state.channels,
            marker_map,
            participant=self.participant,
            observer=self._observe,
        )
        self._folder = folder
        self._rewp = request.rewp

    def play(self, batch: Batch, arrived: float, decoder: Decoder | None = None) -> None:
        """Play one conditioned batch. `decoder` is that of its `ModelChange`, if another thread has made it already."""
        engine = self.engine
        for command in batch.commands:
            match command:
                case ModelChange() if engine.channels:
                    engine.use_decoder(decoder or decoder_for(command, engine.channels, self._folder))
                case RunStart() | Relearned():
                    engine.trials = command.trials
        if engine.channels and not engine.decoder:
            engine.use_decoder(Decoder(engine.channels, rewp=self._rewp))
        play_batch(engine, batch, arrived)

    def averages(self) -> Averages:
        decoder = self.engine.decoder
        return self._averages.result().model_copy(update={"scalp": decoder.scalp() if decoder else None})

    def results(self) -> SessionResults:
        model = None
        with suppress(InputError):  # The decoder has learned nothing yet.
            model = self.engine.decoder.to_model() if self.engine.decoder else None
        return SessionResults(self.averages(), model, self.participant.snapshot())

    def _observe(self, event: TrialEvent, labelled: LabelledEpoch | None) -> None:
        self._averages.add(event, labelled)
        self.epochs.add(event, labelled)


def decoder_for(change: ModelChange, channels: Sequence[str], folder: SessionFolder) -> Decoder:
    return Decoder(channels, Model.load(folder.model_file(change.file)), adapt=change.adapt, rewp=change.rewp)


def restore(
    record: SessionRecord, folder: SessionFolder, recordings: Sequence[Recording], published: Sequence[TrialEvent]
) -> tuple[SessionPipeline, list[TrialEvent]]:
    """The pipeline as the session left it, and the trials that a crash kept it from publishing."""
    pipeline, batches = _prepare(record, folder, with_edited(recordings, _as_learned))
    engine, numbers = pipeline.engine, {trial.trial for trial in published}
    unpublished: list[TrialEvent] = []
    for batch in batches:
        if any(isinstance(command, Relearned) for command in batch.commands):
            unpublished.clear()  # A correction may have found earlier trials, whose time has passed.
        pipeline.play(batch, time.perf_counter())
        unpublished += [e for e in engine.events() if isinstance(e, TrialEvent) and e.trial not in numbers]
    if record.state.status != "interrupted":
        engine.trials = max(numbers, default=0)
        return pipeline, []
    # A crash loses the last EEG. Published trials whose markers still wait for that get their own numbers again,
    # while those whose triggers were in it are gone from the record.
    waiting = set(engine.overdue(math.inf))
    engine.trials += sum(trial.trial > engine.trials and trial.stamp not in waiting for trial in published)
    return pipeline, unpublished


def relearn(
    record: SessionRecord, folder: SessionFolder, recordings: Sequence[Recording], commands: int | None = None
) -> SessionPipeline:
    """The pipeline as it would be had the corrections held from the start, after so many commands or at the end."""
    pipeline, batches = _prepare(record, folder, with_edited(recordings, with_corrections))
    pipeline.engine.listener = _discard
    played = 0
    for batch in batches:
        pipeline.play(batch, time.perf_counter())
        played += len(batch.commands)
        if played == commands:
            break
    return pipeline


def has_unlearned_correction(commands: Sequence[Command]) -> bool:
    return any(isinstance(command, MapChange) and command.correction for command in commands[_learned(commands) :])


def _learned(commands: Sequence[Command]) -> int:
    """How many commands come before the last `Relearned`."""
    return max((at for at, command in enumerate(commands) if isinstance(command, Relearned)), default=0)


def _as_learned(commands: list[Command]) -> list[Command]:
    learned = _learned(commands)
    return with_corrections(commands[:learned]) + commands[learned:]


def _prepare(
    record: SessionRecord, folder: SessionFolder, recordings: Sequence[Recording]
) -> tuple[SessionPipeline, Iterator[Batch]]:
    marker_map = first_map(recordings)
    batches = chain.from_iterable(map(partial(_conditioned, record.state.channels), recordings))
    return SessionPipeline(
        record, folder, record.state.request.marker_map if marker_map is None else marker_map
    ), batches


def _conditioned(channels: list[str], recording: Recording) -> Iterator[Batch]:
    conditioner = Conditioner(recording.layout, recording.rig, check=bool(channels))
    return map(ChannelPicker(conditioner, channels).convert, recording.batches())


def _discard(event: Event) -> None:
    """Events that were sent are never rewritten."""
