"""Requests and websockets to one service, with its refusals turned into `ServiceError`."""

import functools
import os
import ssl
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, parse_qs, urlsplit

import httpx
from pydantic import TypeAdapter, ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

from ..schema.limits import MAX_MESSAGE_BYTES
from .errors import ServiceError, UnreachableError

RETRY_SECONDS = 0.5
"""The wait between tries while the service is away."""
NOT_FOUND, CONFLICT = 404, 409
T = TypeVar("T")
_adapter = functools.cache(TypeAdapter)

_REFUSALS = {
    4401: "the service refused the token: pass `token`, or set REWP_TOKEN",
    4404: "the session does not exist, or was deleted",
    4409: "the session is not running: continue it, or open another",
}


def _address(url: str) -> SplitResult:
    with suppress(ValueError, httpx.InvalidURL):
        address = urlsplit(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.port != 0 and httpx.URL(address.geturl()).host:
            return address
    raise ServiceError("the service's address must look like http://127.0.0.1:8420")


class Transport:
    def __init__(self, url: str, token: str | None, cafile: str | os.PathLike[str] | None) -> None:
        address = _address(url.strip())
        self.url = f"{address.scheme}://{address.netloc}{address.path.rstrip('/')}"
        token = (token or parse_qs(address.fragment).get("token", [os.environ.get("REWP_TOKEN", "")])[0]).strip()
        if not (token.isascii() and token.isprintable()):
            raise ServiceError("a token holds only plain letters, digits and signs: copy it again")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            self._tls = ssl.create_default_context(cafile=cafile) if address.scheme == "https" else None
        except OSError as error:
            raise ServiceError(f"{cafile} is no certificate ({error.strerror}): give the service's, as PEM") from None
        # The service sits beside the rig, so a campus proxy named in the environment must not be used.
        self._http = httpx.AsyncClient(
            base_url=f"{self.url}/v1",
            headers=self._headers,
            verify=self._tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(60, connect=5),
            trust_env=False,
        )

    async def close(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def stream(self, method: str, path: str, **options: Any) -> AsyncGenerator[httpx.Response]:
        """A successful response whose body is still to be read."""
        try:
            async with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise self._unreachable(error) from None

    async def call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        """The answer, read as `shape`."""
        async with self.stream(method, path, **options) as response:
            try:
                return _adapter(shape).validate_json(await response.aread() or "null")
            except ValidationError:
                raise ServiceError(f"{self.url} does not answer as rewp does: check the address") from None

    async def save(self, path: str, to: str | os.PathLike[str]) -> Path:
        """Download a file. If that breaks off, what was at `to` stays as it was."""
        partial = Path(f"{os.fspath(to)}.partial")
        try:
            async with self.stream("GET", path) as response:
                with partial.open("wb") as file:
                    async for block in response.aiter_bytes():
                        file.write(block)
            return partial.replace(to)
        finally:
            partial.unlink(missing_ok=True)

    @asynccontextmanager
    async def socket(self, path: str) -> AsyncGenerator[ClientConnection]:
        """An open websocket. Whatever ends it, other than a clean close while iterating, is a `ServiceError`."""
        try:
            async with connect(
                f"ws{self.url.removeprefix('http')}/v1{path}",
                additional_headers=self._headers,
                ssl=self._tls,
                proxy=None,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                ping_interval=5,
                ping_timeout=15,
                close_timeout=2,
            ) as socket:
                yield socket
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code in _REFUSALS:
                raise ServiceError(_REFUSALS[error.rcvd.code], error.rcvd.code - 4000) from None
            raise self._unreachable(error) from None
        except InvalidStatus as error:
            if (status := error.response.status_code) in (401, 403, 404):
                raise ServiceError(f"the service refused the websocket ({status}): check the token", status) from None
            raise self._unreachable(error) from None
        except (OSError, InvalidHandshake) as error:
            raise self._unreachable(error) from None

    def _refusal(self, response: httpx.Response) -> ServiceError:
        status = response.status_code
        with suppress(ValueError, LookupError, TypeError):
            return ServiceError(str(response.json()["detail"]), status)
        kind = UnreachableError if status in (502, 503, 504) else ServiceError
        return kind(f"{self.url} answered {status} {response.reason_phrase}: is that the address of rewp?", status)

    def _unreachable(self, cause: Exception) -> UnreachableError:
        detail = str(cause) or type(cause).__name__
        return UnreachableError(f"no answer from {self.url} ({detail}): check that `rewp serve` runs there")
