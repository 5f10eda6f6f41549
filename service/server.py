"""Runs the service under uvicorn: opens the socket, tunes the interpreter for latency, and stops cleanly."""

import asyncio
import gc
import logging
import os
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from types import FrameType
from typing import Any

import anyio.to_thread
import uvicorn

from ..common.errors import InputError
from ..decoders.decoder import Decoder
from ..schema.limits import MAX_MESSAGE_BYTES, MAX_SESSIONS
from .api.app import create_app
from .api.middleware.credentials import kept_secret
from .logs import queued_logging
from .service import Service
from .settings import Settings

THREAD_SWITCH = 0.0002
"""Seconds between thread switches. With Python's default, a busy thread holds a trial back for 5 ms at a time."""
WINDOWS_THREAD_SWITCH = 0.001
"""Windows waits in whole milliseconds, so a shorter interval rounds to 0, and waiting threads would spin."""
WINDOWS_UVICORN: dict[str, Any] = {"loop": "asyncio:SelectorEventLoop", "limit_concurrency": 500}
"""Windows' default event loop closes the listening socket for good when one client aborts its connection early
(CPython issue 93821). The selector loop does not, but it can watch only 512 sockets there."""

log = logging.getLogger("rewp")


class Server(uvicorn.Server):
    """uvicorn's server, made to end the sessions cleanly before it closes their subscribers' sockets."""

    def __init__(self, service: Service, settings: Settings, listener: socket.socket) -> None:
        config = uvicorn.Config(
            create_app(service, settings),
            log_config=None,
            access_log=False,  # Its lines would hold the tokens that pages send in the query.
            server_header=False,
            proxy_headers=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            **(WINDOWS_UVICORN if sys.platform == "win32" else {}),
        )
        super().__init__(config)
        try:
            config.load()
        except ssl.SSLError as error:
            raise InputError(f"The TLS certificate or key cannot be used: {error}. Give both as PEM files.") from None
        self.service, self.token, self._listener = service, settings.token, listener
        host = "127.0.0.1" if settings.host in ("0.0.0.0", "::") else settings.host
        scheme, port = "https" if settings.tls_cert else "http", listener.getsockname()[1]
        self.address = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"

    def serve_until_stopped(self) -> None:
        Decoder(["FCz"])  # Loads its libraries now, and not while somebody's session runs.
        gc.freeze()  # A full collection over all that is imported would stall a trial for tens of milliseconds.
        self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = 3 * MAX_SESSIONS  # `next` waits in one.
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.to_thread(self.service.sessions.close)  # First, so that subscribers hear of it.
        await asyncio.to_thread(self.service.jobs.close)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True


@contextmanager
def open_server(settings: Settings) -> Iterator[Server]:
    """Open the data folder and the listening socket, and close both on leaving."""
    os.umask(0o077)
    sys.setswitchinterval(WINDOWS_THREAD_SWITCH if sys.platform == "win32" else THREAD_SWITCH)
    with queued_logging(settings.log_level), closing(Service(settings.data)) as service, _listen(settings) as listener:
        if not settings.token and settings.reachable_from_outside:
            settings = settings.model_copy(update={"token": kept_secret(service.folder.token)})
            log.warning("Other machines can reach this service, so it needs a token. It is in %s", service.folder.token)
        yield Server(service, settings, listener)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
