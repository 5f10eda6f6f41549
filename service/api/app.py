"""Builds the FastAPI application from the routes, the access checks and the size limits."""

from importlib.metadata import version

from fastapi import FastAPI, Security
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from ..service import Service
from ..settings import Settings
from . import catalog, jobs, library, machine, results, sessions, sockets
from .middleware.access import AccessControl
from .middleware.bodies import BodyLimits
from .middleware.credentials import Credentials, kept_secret
from .pages import add_pages
from .problems import DOCUMENTED, answer_problems

DESCRIPTION = """Decodes reward prediction errors from EEG in real time.
Seconds, microvolts and probabilities throughout.

Websockets: `/v1/sessions/{id}/events?after=SEQ`, `/traces` and `/ingest`. The manual's API page describes them."""


def create_app(service: Service, settings: Settings) -> FastAPI:
    app = FastAPI(
        title="rewp",
        version=version("rewp"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=DOCUMENTED,
    )
    app.state.service = service
    credentials = Credentials(settings.token, kept_secret(service.folder.task_key)) if settings.token else None
    app.state.credentials = credentials
    # `AccessControl` checks the token. This only gives the reference its Authorize button.
    authorize = [Security(HTTPBearer(auto_error=False))] if settings.token else []
    for routes in (sessions, results, catalog, jobs, library, machine):
        app.include_router(routes.router, dependencies=authorize)
    app.include_router(sockets.router)
    add_pages(app)
    answer_problems(app)
    app.add_middleware(BodyLimits)
    app.add_middleware(AccessControl, settings=settings, credentials=credentials)
    if origins := [origin.rstrip("/").lower() for origin in settings.origins]:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    return app
