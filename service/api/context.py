"""What routes share: the service that they act on, paging, and ways to answer with lists and files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, TypeVar
from urllib.parse import quote

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse
from starlette.requests import HTTPConnection

from ..catalog.listing import json_array
from ..service import Service

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    """Call it on a list's items to get those that the request asked for."""

    limit: int | None
    offset: int

    def __call__(self, items: Iterable[T]) -> Iterator[T]:
        return islice(islice(items, self.offset, None), self.limit)


async def _service(request: HTTPConnection) -> Service:
    return request.app.state.service


async def _page(
    limit: Annotated[int | None, Query(ge=0, lt=2**31, description="The most items to list. By default, all.")] = None,
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many items to skip first.")] = 0,
) -> Page:
    return Page(limit, offset)


CurrentService = Annotated[Service, Depends(_service)]
Paging = Annotated[Page, Depends(_page)]


def json_list(items: Iterable[bytes]) -> Response:
    """Answer with an array of items that are JSON already. It is sent as it is made."""
    return StreamingResponse(json_array(items), media_type="application/json")


def attachment(name: str) -> dict[str, str]:
    """The header that makes a download of this name, which may hold users' text (RFC 6266)."""
    name = re.sub(r"[^\w.-]+", "-", name).strip(".-")
    parameter = f'filename="{name}"' if name.isascii() else f"filename*=utf-8''{quote(name)}"
    return {"Content-Disposition": f"attachment; {parameter}"}


def returns(*media_types: str) -> dict[int | str, dict[str, object]]:
    """Describe, for the reference, a route that answers with a file."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}
