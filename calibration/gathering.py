"""Cutting recorded runs into trials as a live session would, and labelling them in hindsight."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..decoders.epoch import DEFAULT_HORIZON, LabelledEpoch
from ..engine.engine import Engine
from ..engine.reader import LOST_TRIALS
from ..learning.fitting.hindsight import prediction_errors
from ..learning.trial import Trial
from ..schema.events import TrialEvent
from ..schema.limits import MAX_NAME
from ..schema.markers import MarkerMap
from ..streams.record import play
from ..streams.runs import Run
from .screening import kind_of

_LABELS_SHOWN = 12
"""How many of the labels that the map lacks are named in the summary."""


@dataclass(frozen=True)
class Gathered:
    labelled: dict[int, LabelledEpoch]
    """The trials that have both EEG and a valence, by their number."""
    lost: Counter[str]
    """How many of the others there were, by reason."""
    unmapped: dict[str, int]
    """How often the commonest labels came that the marker map gives no meaning."""

    @property
    def trials(self) -> list[LabelledEpoch]:
        return list(self.labelled.values())


def gather(
    runs: Sequence[Run], marker_map: MarkerMap, horizon: float = DEFAULT_HORIZON, progress: Progress = silent
) -> Gathered:
    """Cut and label the trials. The task's own labels count first, and a learner fitted to all gives the rest."""
    engine, events, epochs = _cut(runs, marker_map, horizon, progress)
    if not events:
        raise InputError(f"{engine.translator.no_feedback()} Map the feedback's in the marker map.")
    unmapped = _unmapped(engine)
    _check_outcomes(events, unmapped)
    errors = prediction_errors([Trial.from_event(event) for event in events])

    labelled = {}
    lost = Counter({reason: count for reason, count in engine.translator.left_out.items() if reason in LOST_TRIALS})
    for event, positive, size in zip(events, errors.positive, errors.abs_rpe, strict=True):
        if event.trial not in epochs:
            lost[kind_of(event.reason or "no EEG")] += 1
        elif np.isnan(positive):
            lost["no reward" if event.reward is None else "neither better nor worse than expected"] += 1
        else:
            labelled[event.trial] = replace(
                epochs[event.trial],
                positive=bool(positive),
                abs_rpe=None if np.isnan(size) else float(size),
                rt=event.rt,
                run=event.run,
                block=event.block,
            )
    return Gathered(labelled, lost, unmapped)


def cut_again(
    gathered: Gathered, runs: Sequence[Run], marker_map: MarkerMap, horizon: float, progress: Progress = silent
) -> list[LabelledEpoch]:
    """The same trials with the same labels at another horizon, but for those whose EEG does not last until then."""
    _, _, epochs = _cut(runs, marker_map, horizon, progress)
    return [
        replace(trial, epoch=epochs[number].epoch, background=epochs[number].background)
        for number, trial in gathered.labelled.items()
        if number in epochs
    ]


def _cut(
    runs: Sequence[Run], marker_map: MarkerMap, horizon: float, progress: Progress
) -> tuple[Engine, list[TrialEvent], dict[int, LabelledEpoch]]:
    """Play the runs. Returns the engine, every trial in order, and the epochs by the number of their trial."""
    events: dict[int, TrialEvent] = {}
    epochs: dict[int, LabelledEpoch] = {}

    def observe(event: TrialEvent, epoch: LabelledEpoch | None) -> None:
        events[event.trial] = event  # A trial with a late outcome comes twice.
        if epoch is not None:
            epochs.setdefault(event.trial, epoch)

    engine = Engine(runs[0].rate, runs[0].channels, marker_map, horizon=horizon, observer=observe)
    before = np.cumsum([0, *(run.sample_count for run in runs)])
    for _ in play(engine, runs):
        done = (before[engine.run - 1] + engine.signal.count) / max(1, before[-1])
        progress(min(1.0, float(done)), f"Reading {runs[engine.run - 1].name}")
    return engine, [events[number] for number in sorted(events)], epochs


def _unmapped(engine: Engine) -> dict[str, int]:
    translator = engine.translator
    counts = translator.labels()
    ignored = Counter({label: counts[label] for label in translator.unmapped() if not translator.meaning(label)})
    return {label[:MAX_NAME]: count for label, count in ignored.most_common(_LABELS_SHOWN)}


def _check_outcomes(events: Sequence[TrialEvent], unmapped: dict[str, int]) -> None:
    """Refuse rewards that cannot tell wins from losses, unless the task gives labels of its own."""
    rewards = {event.reward for event in events} - {None}
    if len(rewards) > 1 or any(event.labels for event in events):
        return
    if not rewards:
        raise InputError("No feedback has a reward, so there is nothing to learn. Give each one in the marker map.")
    raise InputError(
        "Every feedback has the same reward, so there is one class only. "
        "Calibration needs wins and losses: check that the marker map gives them different rewards."
        + (f" It lacks {', '.join(map(repr, unmapped))}." if unmapped else "")
    )
