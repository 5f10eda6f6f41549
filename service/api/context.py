"""What routes are handed, and how they hand back files."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from ..service import Service


async def _service(request: HTTPConnection) -> Service:
    return request.app.state.service


Running = Annotated[Service, Depends(_service)]


def attachment(name: str) -> dict[str, str]:
    """Names are made of ids, never of users' text."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def returns(*media_types: str) -> dict[int | str, dict[str, object]]:
    return {200: {"content": {media_type: {} for media_type in media_types}}}
