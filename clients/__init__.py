"""Clients of the service: `Client` and `AsyncClient` for Python, and the pages in `web/`."""

from .asynchronous import AsyncClient
from .blocking import Client, Sender
from .errors import BacklogError, ServiceError, UnreachableError
from .sender import AsyncSender

__all__ = ["AsyncClient", "AsyncSender", "BacklogError", "Client", "Sender", "ServiceError", "UnreachableError"]
