"""Models and uploaded recordings."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from ...common.errors import InputError
from ...common.progress import Progress
from ...schema.jobs import StoredModel, Upload
from ...schema.limits import MAX_NAME, MAX_UPLOAD_FILES
from ...schema.neural import Quality
from ..service import Service
from .context import Running, attachment, returns

FILES = {
    "multipart/form-data": {
        "schema": {
            "type": "object",
            "required": ["files"],
            "properties": {
                "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
                "rig": {"type": "string"},
            },
        }
    }
}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(prefix="/v1")


@router.post("/models", tags=["models"], status_code=201, openapi_extra={"requestBody": {"content": BINARY}})
async def upload_model(
    service: Running, request: Request, name: Annotated[str | None, Query(max_length=MAX_NAME)] = None
) -> StoredModel:
    """The body is the model's file."""
    return await run_in_threadpool(service.library.add_model, await request.body(), name)


@router.get("/models", tags=["models"])
def list_models(service: Running) -> list[StoredModel]:
    return service.library.models()


@router.get("/models/{id}", tags=["models"])
def model(service: Running, id: str) -> StoredModel:
    return service.library.model(id)


@router.get("/models/{id}/file", tags=["models"], response_class=Response, responses=returns(*BINARY))
def model_file(service: Running, id: str) -> Response:
    return Response(service.library.model_file(id), media_type=next(iter(BINARY)), headers=attachment(f"{id}.rewp"))


@router.get("/models/{id}/figure", tags=["models"], response_class=Response, responses=returns("image/png"))
def model_figure(service: Running, id: str) -> Response:
    """The calibration's summary."""
    figure = service.workers.run(_draw, service.library.model(id).quality)
    return Response(figure, media_type="image/png", headers={"Cache-Control": "private, max-age=86400"})


@router.delete("/models/{id}", tags=["models"], status_code=204)
def delete_model(service: Running, id: str) -> None:
    """Sessions keep their own copy."""
    service.library.delete_model(id)


@router.post("/recordings", tags=["recordings"], status_code=201, openapi_extra={"requestBody": {"content": FILES}})
async def upload_recordings(service: Running, request: Request) -> Upload:
    """All parts of one person's runs, or a zip of them. A TOML file among them is their marker map."""
    async with request.form(max_files=MAX_UPLOAD_FILES) as form:
        return await store_upload(service, form)


@router.get("/recordings", tags=["recordings"])
def list_recordings(service: Running) -> list[Upload]:
    return service.library.uploads()


@router.delete("/recordings/{id}", tags=["recordings"], status_code=204)
def delete_recordings(service: Running, id: str) -> None:
    service.jobs.refuse_if_reading(id)
    service.library.delete_upload(id)
    service.jobs.delete_reports(id)


async def store_upload(service: Service, form: FormData) -> Upload:
    files = [(part.filename or "", part.file) for _, part in form.multi_items() if isinstance(part, UploadFile)]
    if not files:
        raise InputError("No file came with the request. Send them as multipart `files`.")
    rig = form.get("rig")
    return await run_in_threadpool(service.library.add_upload, files, rig if isinstance(rig, str) and rig else None)


def _draw(quality: Quality, progress: Progress) -> bytes:
    from ...calibration.figure import draw_summary

    with TemporaryDirectory() as folder:
        draw_summary(quality, path := Path(folder) / "summary.png")
        return path.read_bytes()
