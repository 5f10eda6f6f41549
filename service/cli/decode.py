"""`rewp decode`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import Markers, RigName, Runs
from .threads import use_one_blas_thread


def decode(
    runs: Runs,
    markers: Markers = None,
    model: Annotated[Path | None, typer.Option(help="Without one, the decoder learns as it goes.")] = None,
    adapt: Annotated[bool, typer.Option("--adapt", help="Go on learning from the model.")] = False,
    learner: Annotated[Literal["default", "philiastides", "williams"], typer.Option()] = "default",
    rig: RigName = None,
) -> None:
    """Print, as JSON Lines, the events that a live session would send."""
    use_one_blas_thread()
    from ...common.errors import InputError
    from ...decoders.decoder import Decoder
    from ...decoders.model_file import Model
    from ...engine.engine import Engine
    from ...engine.marker_map import outcomes
    from ...learning.participant import ParticipantModel
    from ...streams.marker_file import read_setup
    from ...streams.runs import open_runs, play

    setup = read_setup(markers, rig)
    opened = open_runs(runs, setup.rig)
    decoder = Decoder(opened[0].channels, Model.load(model) if model else None, adapt=adapt)
    if model and decoder.weak:
        print("This model did not beat chance, so its estimates may be noise.", file=sys.stderr)
    tutor = ParticipantModel(learner=learner, rewards=outcomes(setup.marker_map))
    engine = Engine(opened[0].rate, opened[0].channels, setup.marker_map, decoder=decoder, tutor=tutor)
    for event in play(engine, opened):
        print(event.model_dump_json(ensure_ascii=True))
    if not engine.trials:
        raise InputError(f"{engine.translator.no_feedback()} Map the feedback's with --markers.")
