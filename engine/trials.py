"""The course of one feedback, from its marker to its last event."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..decoders.decoder import Decoder
from ..decoders.epoch import EARLY_HORIZON, LabelledEpoch, Prediction
from ..learning.participant import ParticipantModel
from ..learning.trial import Neural
from ..schema.events import EarlyEvent, KnowledgeEvent, TrialEvent
from .assembly import Feedback
from .marker import Marker
from .scheduler import Steps, Task
from .signal import Alignment, Signal, UnusableError

Observer = Callable[[TrialEvent, LabelledEpoch | None], None]
"""Sees each trial after it is published, with its EEG unless that could not be cut."""


@dataclass
class TrialConsumers:
    """Those who get to see each trial."""

    decoder: Decoder | None
    tutor: ParticipantModel | None
    observer: Observer | None
    horizon: float


def follow(
    event: TrialEvent, feedback: Feedback, marker: Marker, task: Task, signal: Signal, readers: TrialConsumers
) -> Steps:
    """Fill in `event`. Whatever can be done before the last sample is, and learning waits until after the yield."""
    decoder, tutor = readers.decoder, readers.tutor
    learned = tutor.learn(feedback.trial) if tutor else None
    event.learner = learned.estimate if learned else None
    evidence = None
    try:
        if task.given_up or task.near is None:
            raise UnusableError(task.given_up)
        at = signal.align(marker, task.near)
        event.onset = at.onset / signal.rate
        if decoder and readers.horizon >= EARLY_HORIZON:
            yield signal.complete_at(at, EARLY_HORIZON)
            if not task.given_up:
                yield _early(event, signal, at, decoder)
        stop = signal.complete_at(at, readers.horizon)
        task.rehearsal = decoder and partial(_rehearse, event, signal, at, stop, decoder)
        yield stop
        if task.given_up:
            raise UnusableError(task.given_up)
        epoch = signal.epoch(at, readers.horizon)
    except UnusableError as unusable:
        reading = Prediction(str(unusable))
        yield _filled(event, reading, decoder)
    else:
        reading = decoder.read(epoch) if decoder else Prediction()
        yield _filled(event, reading, decoder)
        truth = (learned.positive, learned.abs_rpe) if learned else (None, None)
        evidence = LabelledEpoch(epoch, signal.background(stop), *truth)
    if tutor and (knowledge := tutor.monitor(feedback.trial, neural(event))):
        yield KnowledgeEvent(trial=event.trial, loop=tutor.loop, knowledge=knowledge)
    if decoder and evidence:
        yield from decoder.update(evidence, reading)
    if readers.observer:
        readers.observer(event, evidence)


def _early(trial: TrialEvent, signal: Signal, at: Alignment, decoder: Decoder) -> EarlyEvent:
    try:
        reading = decoder.read_early(signal.epoch(at, EARLY_HORIZON))
    except UnusableError as unusable:
        reading = Prediction(str(unusable))
    return EarlyEvent(
        trial=trial.trial,
        run=trial.run,
        onset=trial.onset,
        id=trial.id,
        status="rejected" if reading.reason else "ok",
        reason=reading.reason,
        valence=reading.valence,
        weak=decoder.early_weak,
    )


def _rehearse(event: TrialEvent, signal: Signal, at: Alignment, stop: int, decoder: Decoder) -> TrialEvent:
    try:
        reading = decoder.read(signal.epoch(replace(at, onset=at.onset - stop + signal.count), decoder.horizon))
    except UnusableError:
        return event
    return _filled(event.model_copy(), reading, decoder)


def _filled(event: TrialEvent, reading: Prediction, decoder: Decoder | None) -> TrialEvent:
    verdict = {"status": "rejected" if reading.reason else "ok", "weak": not decoder or decoder.weak}
    vars(event).update(vars(reading), **verdict)
    return event


def neural(trial: TrialEvent) -> Neural | None:
    if trial.valence is None:
        return None
    return Neural(trial.valence.p_positive, trial.magnitude.abs_rpe if trial.magnitude else None)
