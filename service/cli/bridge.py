"""`rewp bridge`."""

import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from .options import Markers, RigName
from .streams import LslPeers


def bridge(
    url: Annotated[str, typer.Argument(metavar="URL", help="The service, such as http://lab-server:8420.")],
    lsl: Annotated[str | None, typer.Option(metavar="NAME", help="The EEG stream.")] = None,
    lsl_markers: Annotated[
        str | None, typer.Option(metavar="NAME", help="The marker stream. By default, the EEG's trigger channels.")
    ] = None,
    source_id: Annotated[str | None, typer.Option(metavar="ID", help="Picks among EEG streams of one name.")] = None,
    markers: Markers = None,
    participant: Annotated[str | None, typer.Option(metavar="NAME", help="For the new session.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="A file, or a stored model's id.")
    ] = None,
    rig: RigName = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Feed this session, and open no new one.")] = None,
    token: Annotated[str | None, typer.Option(envvar="REWP_TOKEN", help="The service's token.")] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(envvar="REWP_TLS_CERT", metavar="FILE", help="The certificate to trust, for https.")
    ] = None,
    buffer: Annotated[int, typer.Option(min=1, metavar="MB", help="Memory for outlasting an outage.")] = 1024,
    lsl_peers: LslPeers = "",
) -> None:
    """Forward this machine's LSL streams to a service that LSL cannot reach. Prints the session's id."""
    import logging

    from pydantic import ValidationError

    from ...clients import Client, ServiceError
    from ...schema.base import explain
    from ...schema.rigs import LslQuery
    from ...streams.lsl.config import configure
    from ...streams.lsl.feed import LslFeed
    from ...streams.marker_file import read_setup
    from ..bridge import Bridge, check_access, disconnect
    from ..clock import now

    if not (lsl or (session and lsl_markers)):
        raise InputError("Name the EEG stream with --lsl; `rewp streams` lists them.")
    if session and (markers or model or participant):
        raise InputError("A session that exists has its own --markers, --model and --participant. Leave them out.")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    configure([lsl_peers])
    setup = read_setup(markers, rig)
    try:
        eeg = LslQuery(lsl=lsl, source_id=source_id) if lsl else None
        with Client(url, token, cafile=tls_cert) as client:
            check_access(client, url)  # before a replay starts to play for us
            state = client.state(session) if session else None
            stored = client.upload_model(model).id if model and Path(model).is_file() else model
            with closing(LslFeed(eeg, LslQuery(lsl=lsl_markers) if lsl_markers else None, setup.rig)) as feed:
                link = Bridge(feed, setup.rig, triggers=not lsl_markers)
                state = state or client.open(
                    participant=participant or "unnamed", marker_map=setup.marker_map, model=stored, **link.request()
                )
                link.attach(state)
                sender = client.sender(state, now, buffer << 20)
                with suppress(KeyboardInterrupt):
                    print(state.id, flush=True)
                    print("Forwarding. Ctrl-C ends that, and leaves the session open.", file=sys.stderr)
                    link.run(sender)
                disconnect(client, state, sender)
    except ValidationError as error:
        raise InputError(f"An option is wrong: {explain(error)}.") from None
    except ServiceError as error:
        raise InputError(str(error)) from None
