"""Lets a call name a stored thing by its id, or by the object that an earlier call returned."""

import os
from typing import Any
from urllib.parse import quote

from pydantic_core import to_jsonable_python

from ..schema.catalog import SavedSetup
from ..schema.jobs import StoredModel, Upload
from ..schema.sessions import SessionState

Stored = SessionState | Upload | StoredModel | SavedSetup
Ref = str | Stored
File = str | os.PathLike[str]


def path_of(ref: Ref, kind: str = "sessions") -> str:
    return f"/{kind}/{quote(ref if isinstance(ref, str) else ref.id, safe='')}"


def as_json(value: Any) -> Any:
    """A request's body, in which stored things stand as their ids."""
    if isinstance(value, Stored):
        return value.id
    if isinstance(value, dict):
        return {key: as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    return to_jsonable_python(value)


def as_query(**parameters: Any) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value is not None}
