"""Routes for models and uploaded recordings, and for reading the small files that a session's request needs."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from ...common.errors import InputError
from ...learning.tasks.word_list import read_word_list
from ...schema.base import Name
from ...schema.catalog import MarkerFile, WordList
from ...schema.jobs import StoredModel, Upload, UploadChanges
from ...schema.limits import MAX_NAME, MAX_UPLOAD_FILES
from ...schema.sessions import SameEeg
from ...streams.marker_file import read_setup
from ..service import Service
from ..storage.library import plain_name
from .context import CurrentService, Paging, attachment, json_list, returns

FILES = {
    "multipart/form-data": {
        "schema": {
            "type": "object",
            "required": ["files"],
            "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}},
        }
    }
}
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
TAKES_FILES = {"requestBody": {"content": FILES}}
JSON_FIELDS = ("marker_map", "log", "rewp", "report", "priors")
"""The form fields that hold JSON. So does `rig`, unless it is a preset's name."""

T = TypeVar("T")

router = APIRouter(prefix="/v1")


@router.post("/models", tags=["models"], status_code=201, openapi_extra={"requestBody": {"content": BINARY}})
async def upload_model(
    service: CurrentService,
    request: Request,
    name: Annotated[str | None, Query(max_length=MAX_NAME)] = None,
    participant: Name | None = None,
) -> StoredModel:
    """The body is the model's file."""
    return await run_in_threadpool(service.library.add_model, await request.body(), name, (), participant)


@router.get("/models", tags=["models"], response_model=list[StoredModel])
def list_models(service: CurrentService, page: Paging, participant: str | None = None, brief: bool = False) -> Response:
    """Newest first. `brief` leaves out the scalp patterns and the calibration curve."""
    ids = page(service.store.ids("model", participant=participant))
    return json_list(service.listing.documents("model", ids, brief))


@router.get("/models/{id}", tags=["models"])
def model(service: CurrentService, id: str) -> StoredModel:
    return service.library.model(id)


@router.get("/models/{id}/file", tags=["models"], response_class=Response, responses=returns(*BINARY))
def model_file(service: CurrentService, id: str) -> Response:
    return Response(service.library.model_file(id), media_type=next(iter(BINARY)), headers=attachment(f"{id}.rewp"))


@router.get("/models/{id}/figure", tags=["models"], response_class=Response, responses=returns("image/png"))
def model_figure(service: CurrentService, id: str) -> Response:
    """The calibration's summary."""
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(service.library.figure(id), media_type="image/png", headers=headers)


@router.delete("/models/{id}", tags=["models"], status_code=204)
def delete_model(service: CurrentService, id: str) -> None:
    """Sessions keep their own copy."""
    service.library.delete_model(id)


@router.post("/recordings", tags=["recordings"], status_code=201, openapi_extra=TAKES_FILES)
async def upload_recordings(service: CurrentService, request: Request) -> Upload:
    """All parts of the runs, or a zip of them. A marker file and the task's logs may be among them.

    The fields that PATCH takes may be sent as form fields, with objects written as JSON.
    """
    async with request.form(max_files=MAX_UPLOAD_FILES) as form:
        return await store_upload(service, form, UploadChanges.model_validate(form_fields(form)))


@router.get("/recordings", tags=["recordings"], response_model=list[Upload])
def list_recordings(service: CurrentService, page: Paging, participant: str | None = None) -> Response:
    """Newest first."""
    ids = page(service.store.ids("recording", participant=participant))
    return json_list(service.listing.documents("recording", ids))


@router.get("/recordings/{id}", tags=["recordings"])
def recordings(service: CurrentService, id: str) -> Upload:
    upload = service.library.upload(id)
    upload.same_eeg = SameEeg(sessions=[entry.id for entry in service.listing.entries(origin=id)])
    return upload


@router.patch("/recordings/{id}", tags=["recordings"])
def change_recordings(service: CurrentService, id: str, changes: UploadChanges) -> Upload:
    """Later replays, calibrations, reports and exports use what is saved here."""
    with service.usage.reading([id]):
        return service.library.change_upload(id, changes)


@router.delete("/recordings/{id}", tags=["recordings"], status_code=204)
def delete_recordings(service: CurrentService, id: str) -> None:
    """Also removes its reports and exports. Sessions that replayed it keep their own copy of the EEG."""
    service.deletion.upload(id)


@router.post("/marker_maps", tags=["sessions"], openapi_extra=TAKES_FILES)
async def read_marker_file(request: Request) -> MarkerFile:
    """Reads one marker file (TOML, JSON or a table) into the fields of a session's request. Nothing is stored."""
    setup = await _read_one_file(request, read_setup)
    return MarkerFile(marker_map=setup.marker_map, rig=setup.rig, rewp=setup.rewp)


@router.post("/word_lists", tags=["sessions"], openapi_extra=TAKES_FILES)
async def read_words(request: Request) -> WordList:
    """Reads one table of words and their answers into what `task.items` takes. Nothing is stored."""
    return WordList(items=await _read_one_file(request, lambda path: read_word_list(path.read_bytes(), path.name)))


def form_fields(form: FormData) -> dict[str, Any]:
    """The fields of a form that are neither files nor empty."""
    fields: dict[str, Any] = {name: text for name, text in form.items() if isinstance(text, str) and text}
    for name, text in fields.items():
        if name in JSON_FIELDS or (name == "rig" and text.lstrip().startswith("{")):
            try:
                fields[name] = json.loads(text)
            except (ValueError, RecursionError) as error:
                raise InputError(f"The form field `{name}` is not valid JSON: {error}. Correct it.") from None
    return fields


async def store_upload(service: Service, form: FormData, given: UploadChanges) -> Upload:
    files = [(part.filename or "", part.file) for part in _files(form)]
    return await run_in_threadpool(service.library.add_upload, files, given)


def _files(form: FormData) -> list[UploadFile]:
    if files := [part for _, part in form.multi_items() if isinstance(part, UploadFile)]:
        return files
    raise InputError("No file came with the request. Send them as multipart `files`.")


async def _read_one_file(request: Request, read: Callable[[Path], T]) -> T:
    """Give the form's file to a reader under its own name, since that tells its format and stands in any message."""

    def save_and_read(part: UploadFile) -> T:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, plain_name(part.filename or "", Path(scratch)))
            with path.open("wb") as saved:
                shutil.copyfileobj(part.file, saved)
            return read(path)

    async with request.form(max_files=1) as form:
        return await run_in_threadpool(save_and_read, _files(form)[0])
