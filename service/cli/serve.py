"""`rewp serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.threads import use_one_blas_thread


def serve(
    host: Annotated[str | None, typer.Option(help="Where to listen.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, typer.Option(help="0 takes a free one.  [default: 8420]")] = None,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Sessions and models.  [default: rewp-data]")] = None,
    token: Annotated[str | None, typer.Option(help="Required of all clients. Made for you if needed.")] = None,
    hosts: Annotated[str | None, typer.Option(metavar="NAME,...", help="Other names of this machine.")] = None,
    origins: Annotated[str | None, typer.Option(metavar="URL,...", help="Outside pages that may connect.")] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="PEM", help="Serve HTTPS with this certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="PEM", help="The certificate's key.")] = None,
    lsl_peers: Annotated[str | None, typer.Option(metavar="HOST,...", help="Machines to ask for LSL streams.")] = None,
    log_level: Annotated[str | None, typer.Option(help="debug, info, warning or error.  [default: info]")] = None,
    config: Annotated[Path | None, typer.Option(envvar="REWP_CONFIG", metavar="TOML", help="A settings file.")] = None,
) -> None:
    """Run the service and its dashboard.

    Each option is also an environment variable, such as REWP_LSL_PEERS, and a key in the file, such as lsl_peers.
    """
    flags = dict(locals())
    use_one_blas_thread()
    from ..settings import Settings

    settings = Settings.gather(**flags)
    from ...streams.lsl.config import configure
    from ..server import open_server

    configure(settings.lsl_peers)
    with open_server(settings) as server:
        # Only a person at a terminal gets the token, since anything else may be a log.
        secret = f"#token={server.token}" if server.token and not settings.token and sys.stdout.isatty() else ""
        print(f"{server.address}/{secret}", flush=True)
        server.serve_until_stopped()
