"""Decoding recordings as a live session would have: the function behind `rewp.decode` and `rewp decode`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..common.errors import InputError
from ..decoders.decoder import Decoder
from ..decoders.model_file import Model
from ..engine.engine import Engine
from ..engine.marker_map import outcomes
from ..learning.participant import ParticipantModel
from ..schema.events import Event
from .files.formats import RecordingSource
from .marker_file import Setup, read_setup
from .record import first_map, play, with_maps
from .runs import Run


def decode(
    runs: "RecordingSource | Sequence[RecordingSource]",
    markers: Path | str | None = None,
    *,
    model: Model | Path | str | None = None,
    adapt: bool = False,
    learner: str = "default",
    rig: str | None = None,
    logs: Path | str | Sequence[Path | str] = (),
) -> list[Event]:
    """Decode consecutive runs of one person, and return the events that a live session would have sent.

    A run is a path or an MNE `Raw`. `markers` is the file of the marker map. A `model` stays fixed unless `adapt` is
    true; without one, the decoder learns as it goes. `rig` is a preset's name or a rig file. `logs` are the task's
    tables of outcomes, one for all runs or one for each.
    """
    setup = read_setup(Path(markers) if markers else None, rig)
    opened = setup.open_runs(runs, logs)
    loaded = Model.load(Path(model)) if isinstance(model, Path | str) else model
    return list(decoded_events(opened, setup, loaded, adapt=adapt, learner=learner))


def decoded_events(
    runs: Sequence[Run], setup: Setup, model: Model | None, *, adapt: bool, learner: str
) -> Iterator[Event]:
    """The same events one by one, so that memory does not grow with the recording's length."""
    first = runs[0]
    rewards = outcomes(first_map(with_maps([run.recording for run in runs], setup.marker_map)) or {})
    engine = Engine(
        first.rate,
        first.channels,
        setup.marker_map,
        decoder=Decoder(first.channels, model, adapt=adapt, rewp=setup.rewp),
        participant=ParticipantModel(learner=learner, rewards=rewards),
    )
    yield from play(engine, runs)
    if not engine.trials:
        remedy = "Give the labels of feedback a meaning in a marker map, and name its file with --markers."
        raise InputError(f"{engine.translator.no_feedback()} {remedy}")
