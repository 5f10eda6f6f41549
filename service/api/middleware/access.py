"""Checks the Host header, the Origin header and the token of every request and websocket."""

import ipaddress
import logging
import socket
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from ...settings import Settings, is_loopback
from ..problems import problem
from .credentials import Credentials, task_may

log = logging.getLogger("rewp")


class AccessControl:
    """ASGI middleware that refuses a request before any route sees it."""

    def __init__(self, app: ASGIApp, settings: Settings, credentials: Credentials | None) -> None:
        self._app = app
        self._credentials = credentials
        self._origins = {origin.rstrip("/").lower() for origin in settings.origins}
        self._public = not is_loopback(settings.host)
        machine = socket.gethostname()
        own_names = [settings.host, machine, f"{machine}.local"] if self._public else []
        self._hosts = {name.lower() for name in [*settings.hosts, *own_names]}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        if refusal is None:
            await self._app(scope, receive, send)
            return
        status, message = refusal
        route = scope["path"].partition("participants/")[0][:100]  # The log must hold no participant's code.
        log.warning("Refused %r from %s: %s", route, (scope["client"] or "?")[0], message)
        if scope["type"] == "http":
            await problem(status, message, {"WWW-Authenticate": "Bearer"} if status == 401 else {})(
                scope, receive, send
            )
            return
        websocket = WebSocket(scope, receive, send)
        if status == 401 and "origin" in websocket.headers:
            await websocket.accept()  # A page can read a closing code, but not a handshake's status.
            await websocket.close(4401, message)
        else:
            await websocket.send_denial_response(problem(status, message))

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            return 403, f"This service is not known as {host[:100]!r}. If it should be, add the name to `hosts`."
        if origin is not None and origin.lower() not in {f"http://{host}", f"https://{host}", *self._origins}:
            return 403, f"Pages from {origin[:100]!r} may not use this service. If they should, add it to `origins`."
        path, method = request.scope["path"], request.scope.get("method", "WEBSOCKET")
        is_open = path in ("/", "/docs", "/healthz") or path.startswith("/static/")
        is_preflight = method == "OPTIONS" and "access-control-request-method" in request.headers
        if not self._credentials or is_open or (is_preflight and origin and self._origins):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if self._credentials.is_service_token(given):
            return None
        if (session := self._credentials.session_of(given)) is None:
            return 401, "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
        if not task_may(session, method, path):
            return 403, "This token only lets a participant do one session's task. Use the service's token."
        request.scope["task_only"] = True
        return None

    def _is_ours(self, host: str) -> bool:
        """Guard against DNS rebinding. Such an attack sends the attacker's host name, so an IP address is safe."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or is_loopback(name) or (bool(ipaddress.ip_address(name)) and self._public)
        except ValueError:
            return False
