"""`rewp simulate`, which writes the recordings of a simulated participant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from ...learning.tasks import DEFAULT_TASK, TASKS
from .progress import progress_bar


def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    task: Annotated[str, typer.Option(metavar="|".join(TASKS.names()), help="The task to play.")] = DEFAULT_TASK,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same person.")] = 0,
    runs: Annotated[int, typer.Option(min=1, max=100)] = 4,
    trials: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Per run. By default 100, or the whole word task.")
    ] = None,
    channels: Annotated[str, typer.Option(metavar="N|NAMES", help="How many, or 10-05 names joined by commas.")] = "32",
    rate: Annotated[float, typer.Option(help="In Hz.")] = 250,
    effect: Annotated[float, typer.Option(min=0, max=100, help="The size of the effects; 0 plants none.")] = 1,
    blinks_after_win: Annotated[float, typer.Option(min=0, max=1, help="The chance of a blink in the trial.")] = 0.03,
    blinks_after_loss: Annotated[float, typer.Option(min=0, max=1, help="The same, after a loss.")] = 0.03,
) -> None:
    """Write the recordings of a simulated participant."""
    from ...streams.simulator.files import write_simulation

    if effect != effect:
        raise InputError("The effect must be a number from 0 to 100.")
    with progress_bar() as progress:
        paths = write_simulation(
            output,
            task,
            seed,
            runs=runs,
            trials=trials,
            channels=int(channels) if channels.isdecimal() else channels.replace(",", " ").split(),
            rate=rate,
            effect=effect,
            blinks_after_win=blinks_after_win,
            blinks_after_loss=blinks_after_loss,
            progress=progress,
        )
    print(*paths, sep="\n")
    print(f"Simulated, with eyes.vhdr, markers.toml, choices.csv and truth.csv in {output}.", file=sys.stderr)
