"""Turns exceptions into HTTP errors, whose body is always `{"detail": "one message"}`."""

import json
import logging
import sqlite3
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from ...common.errors import BusyError, ConflictError, InputError, NotFoundError, UnknownNameError
from ...schema.base import explain
from ..storage.removal import RemovalError

STATUSES = {NotFoundError: 404, ConflictError: 409, UnknownNameError: 422, BusyError: 429}

log = logging.getLogger("rewp")


class Problem(BaseModel):
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. `detail` names the cause and the remedy."},
    507: {"model": Problem, "description": "The disk refuses to write or to delete."},
}


def problem(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": message[:2000]}), status, headers, "application/json")


def answer_problems(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def refused(request: Request, error: InputError) -> Response:
        return problem(STATUSES.get(type(error), 400), str(error))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError | ValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return problem(400, f"The body is not valid JSON: {first.get('ctx', {}).get('error')}. Correct it.")
        return problem(422, f"{explain(error)}. /docs describes each field.")

    @app.exception_handler(RemovalError)
    async def not_removed(request: Request, error: RemovalError) -> Response:
        return problem(507, str(error))

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    async def unwritable(request: Request, error: Exception) -> Response:
        log.error("Storage failed: %s", error)
        cause = error.strerror if isinstance(error, OSError) else error
        return problem(507, f"The service cannot use its data folder: {cause}. Check that the disk has room.")
