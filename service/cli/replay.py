"""`rewp replay`."""

import sys
from typing import Annotated

import typer

from ...common.errors import InputError
from .options import RigName, Runs
from .progress import progress_bar
from .streams import LslPeers


def replay(
    runs: Runs,
    lsl: Annotated[str, typer.Option(metavar="NAME", help="The EEG stream's name. The markers' is NAME-markers.")],
    speed: Annotated[float, typer.Option(metavar="X", help="Times real time. Over 200 counts as 200.")] = 1,
    rig: RigName = None,
    lsl_peers: LslPeers = "",
) -> None:
    """Publish recordings as live LSL streams, starting once both have a consumer."""
    from ...streams.conditioning.rigs import read_rig
    from ...streams.lsl.config import configure
    from ...streams.lsl.replay import Replay
    from ...streams.runs import open_runs

    if not speed > 0:
        raise InputError(f"--speed is {speed:g}. Give a number above 0, such as 1 for real time.")
    if not lsl.strip():
        raise InputError("--lsl is empty. Give the stream a name.")
    configure([lsl_peers])
    player = Replay(open_runs(runs, read_rig(rig)), lsl)
    print(f'Waiting for a consumer of "{lsl}" and "{lsl}-markers".', file=sys.stderr)
    player.wait_for_consumers()
    with progress_bar() as progress:
        player.play(speed, progress)
