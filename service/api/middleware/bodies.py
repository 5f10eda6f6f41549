"""Limits on what a request may carry, applied before anything parses it."""

import re

import numpy as np
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ....schema.limits import MAX_JSON_BYTES, MAX_JSON_DEPTH, MAX_MODEL_BYTES, MAX_UPLOAD_BYTES
from ..problems import problem

FORM_LIMITS = {
    "/v1/recordings": MAX_UPLOAD_BYTES,
    "/v1/calibrations": MAX_UPLOAD_BYTES,
    "/v1/marker_maps": 4 * MAX_JSON_BYTES,
    "/v1/word_lists": 4 * MAX_JSON_BYTES,
}
"""The routes that take files. A file that becomes JSON gets four times JSON's limit, since it may be in UTF-16."""
_NOT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


class BodyLimits:
    """ASGI middleware that refuses a body as soon as its header or its bytes pass the route's limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if scope["path"] in FORM_LIMITS and is_multipart(headers):
            limit = FORM_LIMITS[scope["path"]]
        elif scope["path"] == "/v1/models":
            limit = MAX_MODEL_BYTES
        else:
            limit = MAX_JSON_BYTES
            MutableHeaders(scope=scope)["content-type"] = "application/json"  # Whatever `curl -d` calls it.
        too_large = f"The request is larger than the limit of {limit >> 20} MiB. Send less at a time."
        if int(headers.get("content-length", 0)) > limit:
            await problem(413, too_large, {"Connection": "close"})(scope, receive, send)
            return
        size, text = 0, bytearray()

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            size += len(body := message.get("body", b""))
            if size > limit:
                raise HTTPException(413, too_large, {"Connection": "close"})
            if limit == MAX_JSON_BYTES:
                text.extend(body)
                if not message.get("more_body") and too_deep(text):
                    raise HTTPException(400, f"The JSON is nested deeper than the limit of {MAX_JSON_DEPTH}.")
            return message

        await self._app(scope, limited, send)


def is_multipart(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def too_deep(text: bytes | bytearray) -> bool:
    """Whether JSON is nested past the limit. Brackets are counted, because a parser would recurse that deep."""
    if text.count(b"[") + text.count(b"{") <= MAX_JSON_DEPTH:
        return False
    brackets = np.frombuffer(_NOT_BRACKETS.sub(b"", text), np.uint8)
    return bool(np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > MAX_JSON_DEPTH)
