"""The course of one trial, from its feedback marker to its last event."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..decoders.decoder import Decoder
from ..decoders.epoch import EARLY_HORIZON, LabelledEpoch, Prediction
from ..learning.participant import ParticipantModel
from ..learning.trial import Neural, Trial
from ..schema.events import EarlyEvent, KnowledgeEvent, Labels, OutcomeEvent, StatusEvent, SteeringEvent, TrialEvent
from ..schema.limits import MAX_AWAITED_OUTCOMES
from ..schema.markers import MarkerFields
from .marker import Marker
from .scheduler import PendingMarker, Steps
from .signal import Alignment, Signal, UnusableError

Observer = Callable[[TrialEvent, LabelledEpoch | None], None]
"""Is shown each trial after it is published, with its EEG if that could be cut.

A trial whose reward comes later, in an `outcome` marker, is shown again with that reward.
"""

KEPT_BACKGROUND = 100
"""Bins of background EEG that are kept with a trial that waits for its outcome, which bounds their memory."""
DECODER_FAILED = "the decoder met an internal error"

log = logging.getLogger("rewp")


class Failures:
    """Keeps an exception in a decoder, learner or task from costing a trial its event. Each kind is reported once."""

    def __init__(self) -> None:
        self._known: set[tuple[str, type]] = set()
        self._unreported: list[StatusEvent] = []

    def add(self, part: str, error: Exception) -> None:
        if (part, type(error)) not in self._known:
            self._known.add((part, type(error)))
            log.error("The %s failed", part, exc_info=error)
            message = f"The {part} met an internal error ({type(error).__name__}); the log has the details."
            self._unreported.append(StatusEvent(code="internal_error", level="error", message=message))

    @contextmanager
    def caught(self, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.add(part, error)

    def reports(self) -> list[StatusEvent]:
        reports, self._unreported = self._unreported, []
        return reports


@dataclass
class AwaitedTrial:
    """A trial without a reward, with what is needed to learn from one that comes later."""

    event: TrialEvent
    decoder: Decoder | None
    labelled: LabelledEpoch | None = None
    published: bool = False
    outcome: MarkerFields | None = None


class AwaitedOutcomes:
    """The latest trials without a reward, by their ids. Of those without an id, only the very last can be found."""

    def __init__(self) -> None:
        self._by_id: dict[str, AwaitedTrial] = {}
        self._last: AwaitedTrial | None = None

    def add(self, event: TrialEvent, decoder: Decoder | None) -> AwaitedTrial | None:
        """Take note of each trial. Returns its entry if it has no reward yet."""
        self._last = AwaitedTrial(event, decoder) if event.reward is None else None
        if event.id is not None:
            self._by_id.pop(str(event.id), None)
            if self._last:
                self._by_id[str(event.id)] = self._last
            if len(self._by_id) > MAX_AWAITED_OUTCOMES:
                del self._by_id[next(iter(self._by_id))]
        return self._last

    def take(self, outcome: MarkerFields) -> AwaitedTrial | None:
        """Give an outcome to the trial that waits for it, if there is one."""
        trial = self._last if outcome.id is None else self._by_id.pop(str(outcome.id), None)
        if trial is None or trial.outcome:
            return None
        trial.outcome = outcome
        return trial


@dataclass(frozen=True)
class TrialConsumers:
    """Those who are given each trial."""

    decoder: Decoder | None
    participant: ParticipantModel | None
    observer: Observer | None
    horizon: float
    failures: Failures = field(default_factory=Failures)
    awaited: AwaitedOutcomes = field(default_factory=AwaitedOutcomes)


def follow(
    event: TrialEvent, marker: Marker, pending: PendingMarker, signal: Signal, consumers: TrialConsumers
) -> Steps:
    """Fill in `event` and yield it, once the EEG has reached the horizon or is known to be unusable.

    To keep the latency low, the participant model is updated before the last sample, and the decoder after the event.
    """
    decoder, participant, failures = consumers.decoder, consumers.participant, consumers.failures
    trial = Trial.from_event(event)
    awaited = consumers.awaited.add(event, decoder)
    learned = None
    if participant:
        with failures.caught("learner"):
            learned = participant.learn(trial)
            event.learner, event.block = learned.estimate, learned.block
    labelled = None
    try:
        if pending.given_up or pending.near is None:
            raise UnusableError(pending.given_up)
        # Rounding down to whole samples never delays an event by more than the correction asks for.
        shift = math.floor(decoder.latency * signal.rate) if decoder else 0
        at = signal.align(marker, pending.near, shift)
        event.onset = at.seconds - pending.run.first_second
        event.sample = at.onset - pending.run.first_sample
        if decoder and consumers.horizon >= EARLY_HORIZON:
            yield signal.complete_at(at, EARLY_HORIZON)
            if not pending.given_up:
                yield _early_event(event, signal, at, decoder, failures)
        stop = signal.complete_at(at, consumers.horizon)
        pending.dry_run = decoder and partial(_dry_run, event, signal, at, stop, decoder)
        yield stop
        if pending.given_up:
            raise UnusableError(pending.given_up)
        epoch = signal.epoch(at, consumers.horizon)
    except UnusableError as unusable:
        prediction = Prediction(str(unusable))
        yield _filled(event, prediction, decoder)
    else:
        prediction = _read(decoder.read, epoch, failures) if decoder else Prediction()
        yield _filled(event, prediction, decoder)
        truth = (learned.positive, learned.abs_rpe) if learned else (None, None)
        context = {"rt": event.rt, "run": event.run, "block": event.block, "shift": shift / signal.rate}
        labelled = LabelledEpoch(epoch, signal.background(stop), *truth, **context)
    if participant:
        with failures.caught("task"):
            if knowledge := participant.monitor(trial, neural(event)):
                yield KnowledgeEvent(trial=event.trial, loop=participant.loop, knowledge=knowledge)
            if steering := participant.steering(has_id=event.id is not None):
                yield SteeringEvent(trial=event.trial, id=event.id, loop=participant.loop, steering=steering)
    if decoder and labelled:
        with failures.caught("decoder"):
            yield from decoder.update(labelled, prediction)
    yield from failures.reports()
    if consumers.observer:
        consumers.observer(event, labelled)
    if awaited:
        awaited.labelled = labelled and replace(labelled, background=labelled.background[-KEPT_BACKGROUND:].copy())
        awaited.event = event.model_copy(update={"block": trial.block})
        awaited.published = True
        yield from settle(awaited, consumers)


def settle(awaited: AwaitedTrial, consumers: TrialConsumers) -> Steps:
    """Announce a trial's late outcome and learn from it, once both the trial and the outcome are there."""
    outcome, first = awaited.outcome, awaited.event
    if not (outcome and awaited.published):
        return
    participant, failures = consumers.participant, consumers.failures
    labels = (first.labels.model_dump(exclude_none=True) if first.labels else {}) | outcome.model_dump(
        include=set(Labels.model_fields), exclude_none=True
    )
    event = OutcomeEvent(
        trial=first.trial,
        id=first.id,
        reward=outcome.reward,
        labels=Labels(**labels) if labels else None,
        metadata=first.metadata | (outcome.metadata or {}),
    )
    learned = None
    if participant:
        with failures.caught("learner"):
            learned = participant.settle(Trial.from_event(event.applied_to(first)))
            event.learner = learned.estimate
    yield event

    labelled = awaited.labelled
    if labelled and labelled.positive is None and learned and learned.positive is not None:
        labelled = replace(labelled, positive=learned.positive, abs_rpe=learned.abs_rpe)
        if awaited.decoder and awaited.decoder is consumers.decoder and first.status == "ok":
            with failures.caught("decoder"):
                yield from awaited.decoder.learn_late(labelled)
    yield from failures.reports()
    if consumers.observer:
        consumers.observer(event.applied_to(first), labelled)


def neural(trial: TrialEvent) -> Neural | None:
    """A trial's estimates, as the participant model takes them."""
    if trial.valence is None:
        return None
    size = trial.magnitude.abs_rpe if trial.magnitude else None
    return Neural(trial.valence.p_positive, size, trial.valence.evidence, trial.weak)


def _read(read: Callable[[np.ndarray], Prediction], epoch: np.ndarray, failures: Failures) -> Prediction:
    try:
        return read(epoch)
    except Exception as error:
        failures.add("decoder", error)
        return Prediction(DECODER_FAILED)


def _early_event(trial: TrialEvent, signal: Signal, at: Alignment, decoder: Decoder, failures: Failures) -> EarlyEvent:
    try:
        prediction = _read(decoder.read_early, signal.epoch(at, EARLY_HORIZON), failures)
    except UnusableError as unusable:
        prediction = Prediction(str(unusable))
    return EarlyEvent(
        trial=trial.trial,
        run=trial.run,
        onset=trial.onset,
        id=trial.id,
        status="rejected" if prediction.reason else "ok",
        reason=prediction.reason,
        valence=prediction.valence,
        weak=decoder.early_weak,
    )


def _dry_run(event: TrialEvent, signal: Signal, at: Alignment, stop: int, decoder: Decoder) -> TrialEvent:
    """Decode the epoch that ends at the latest sample. Whatever goes wrong here is reported by the real step."""
    with suppress(Exception):
        epoch = signal.epoch(replace(at, onset=at.onset - stop + signal.count), decoder.horizon)
        return _filled(event.model_copy(), decoder.read(epoch), decoder)
    return event


def _filled(event: TrialEvent, prediction: Prediction, decoder: Decoder | None) -> TrialEvent:
    verdict = {"status": "rejected" if prediction.reason else "ok", "weak": not decoder or decoder.weak}
    vars(event).update(vars(prediction), **verdict)
    return event
