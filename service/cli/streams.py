"""`rewp streams`."""

import json
import sys
from typing import Annotated

import typer

from .options import AsJson

LslPeers = Annotated[
    str,
    typer.Option(
        envvar="REWP_LSL_PEERS",
        metavar="HOST,...",
        help="Machines to ask for LSL streams where multicast does not pass.",
    ),
]


def streams(
    as_json: AsJson = False,
    wait: Annotated[float, typer.Option(min=0.1, max=60, help="Seconds to look.")] = 1.0,
    lsl_peers: LslPeers = "",
) -> None:
    """List the LSL streams in reach, and what looks wrong with them."""
    from ...streams.lsl.config import configure
    from ...streams.lsl.discovery import list_streams
    from ...streams.lsl.inlet import NONE_IN_REACH

    configure([lsl_peers])
    found = list_streams(wait)
    if not found:
        print(NONE_IN_REACH, file=sys.stderr)
    if as_json:
        print(json.dumps([stream.model_dump() for stream in found], indent=2))
        return
    for stream in found:
        rate = f"{stream.rate:g} Hz" if stream.rate else "irregular"
        lines = [
            f"{stream.name}: type {stream.type or '-'}, {rate}, host {stream.host}, source_id {stream.source_id or '-'}"
        ]
        if stream.rig:
            lines.append(f"  rig: {stream.rig}")
        for kind in dict.fromkeys(stream.kinds):
            names = [name for name, its in zip(stream.channels, stream.kinds, strict=True) if its == kind]
            lines.append(f"  {kind} ({len(names)}): {', '.join(names)}")
        lines += [f"  ! {problem}" for problem in stream.problems]
        # Anyone on the network can name a stream, so it must not be able to steer the terminal.
        print(*("".join(filter(str.isprintable, line)) for line in lines), sep="\n")
