"""The dashboard, the tasks and the API reference. None needs the internet."""

import mimetypes

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

NOTHING_FROM_OUTSIDE = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; frame-ancestors 'none'"
PAGE_HEADERS = {
    "Content-Security-Policy": NOTHING_FROM_OUTSIDE,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Pages(StaticFiles):
    """Static files with headers that keep outside scripts and frames away from them."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(PAGE_HEADERS)
        return response


def add_pages(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it as text/plain, which no browser runs.
    pages = Pages(packages=[("rewp.clients", "web")])
    app.mount("/static/docs", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", pages)

    @app.get("/", include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        return await pages.get_response("index.html", request.scope)

    @app.get("/docs", include_in_schema=False)
    async def reference(request: Request) -> Response:
        return await pages.get_response("reference.html", request.scope)
