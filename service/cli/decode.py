"""`rewp decode`."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.threads import use_one_blas_thread
from ...learning.models import LEARNERS
from .options import Logs, Markers, RigName, Runs
from .progress import print_joins

COLLECT_EVERY = 100_000
"""New objects between two garbage collections. Python's default of 700 costs a tenth of this command's time."""


def decode(
    runs: Runs,
    markers: Markers = None,
    model: Annotated[Path | None, typer.Option(help="Without one, the decoder learns as it goes.")] = None,
    adapt: Annotated[bool, typer.Option("--adapt", help="Go on learning from the model.")] = False,
    learner: Annotated[str, typer.Option(metavar="|".join(LEARNERS.names()))] = "default",
    rig: RigName = None,
    logs: Logs = None,
) -> None:
    """Print, as JSON Lines, the events that a live session would send."""
    use_one_blas_thread()
    gc.set_threshold(COLLECT_EVERY)
    from ...decoders.model_file import Model
    from ...streams.decoding import decoded_events
    from ...streams.marker_file import read_setup

    setup = read_setup(markers, rig)
    opened = setup.open_runs(runs, logs)
    print_joins(opened)
    loaded = Model.load(model) if model else None
    if loaded and loaded.quality.weak:
        print("This model did not beat chance, so its estimates may be noise.", file=sys.stderr)
    for event in decoded_events(opened, setup, loaded, adapt=adapt, learner=learner):
        print(event.model_dump_json(ensure_ascii=True))
    gc.freeze()  # This spares the exit a collection over all that is imported.
