"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Runs = Annotated[list[Path], typer.Argument(metavar="RUN...", help="Recordings: consecutive runs of one person.")]
Markers = Annotated[Path | None, typer.Option(metavar="MAP", help="The marker map. JSON markers need none.")]
RigName = Annotated[str | None, typer.Option("--rig", metavar="RIG", help="A preset's name, or a rig file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Logs = Annotated[
    list[Path] | None,
    typer.Option("--log", metavar="FILE", help="The task's table of outcomes: one for all runs, or one for each."),
]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", metavar="NAME", help="The BIDS task to use. Repeat it to pool several.")
]
BidsSessions = Annotated[
    list[str] | None, typer.Option("--ses", metavar="NAME", help="The BIDS session to use. By default, all.")
]
Session = Annotated[str | None, typer.Option(metavar="ID", help="A stored session, instead of runs.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The data folder of `rewp serve`.")]
