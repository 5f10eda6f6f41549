"""`rewp replay`."""

import sys
from typing import Annotated

import typer

from ...common.errors import InputError
from .options import Logs, Markers, RigName, Runs
from .progress import print_joins, progress_bar
from .streams import LslPeers


def replay(
    runs: Runs,
    lsl: Annotated[str, typer.Option(metavar="NAME", help="The EEG stream's name. The markers' is NAME-markers.")],
    speed: Annotated[float, typer.Option(metavar="X", help="Times real time. Over 200 counts as 200.")] = 1,
    rig: RigName = None,
    markers: Markers = None,
    logs: Logs = None,
    lsl_peers: LslPeers = "",
) -> None:
    """Publish recordings as live LSL streams, starting once both have a consumer."""
    from ...streams.lsl.config import configure
    from ...streams.lsl.replay import Replay
    from ...streams.marker_file import read_setup

    if not speed > 0:
        raise InputError(f"--speed is {speed:g}. Give a number above 0, such as 1 for real time.")
    if not lsl.strip():
        raise InputError("--lsl is empty. Give the stream a name.")
    setup = read_setup(markers, rig)
    opened = setup.open_runs(runs, logs)
    print_joins(opened)
    configure([lsl_peers])
    player = Replay(opened, lsl)
    print(f'Waiting for a consumer of "{lsl}" and "{lsl}-markers".', file=sys.stderr)
    player.wait_for_consumers()
    with progress_bar() as progress:
        player.play(speed, progress)
