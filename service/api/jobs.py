"""Routes for work that is done in the background: calibrations, reports and exports."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool

from ...decoders.methods import METHODS
from ...schema.jobs import Calibration, CalibrationRequest, ExportRequest, Output, ReportRequest, UploadChanges
from ...schema.limits import MAX_UPLOAD_FILES
from .context import CurrentService, Paging, returns
from .library import FILES, form_fields, store_upload
from .middleware.bodies import is_multipart

INERT = {
    "Content-Security-Policy": "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
}
"""A report holds users' text, so it is served with no scripts and no access to the service."""

router = APIRouter(prefix="/v1")

_SCHEMA = CalibrationRequest.model_json_schema(ref_template="#/components/schemas/{model}")
_EITHER = {"application/json": {"schema": {key: value for key, value in _SCHEMA.items() if key != "$defs"}}} | FILES


@router.post(
    "/calibrations", tags=["calibration"], status_code=202, openapi_extra={"requestBody": {"content": _EITHER}}
)
async def calibrate(service: CurrentService, request: Request) -> Calibration:
    """From stored sessions or uploads, or from files that are sent along. The other fields are then form fields."""
    if not is_multipart(request.headers):
        wanted = CalibrationRequest.model_validate_json(await request.body())
    else:
        async with request.form(max_files=MAX_UPLOAD_FILES) as form:
            fields = form_fields(form)
            of_upload = UploadChanges(**{name: fields.pop(name) for name in UploadChanges.model_fields & fields.keys()})
            wanted = CalibrationRequest.model_validate(fields | {"recordings": ["to come"]})
            METHODS.entry(wanted.method)  # Before the files are stored, which would otherwise stay for nothing.
            wanted.recordings = [(await store_upload(service, form, of_upload)).id]
    return await run_in_threadpool(service.jobs.calibrate, wanted)


@router.get("/calibrations/{id}", tags=["calibration"])
def calibration(service: CurrentService, id: str) -> Calibration:
    return service.jobs.get("calibration", id, Calibration)


@router.post("/reports", tags=["reports"], status_code=202)
def start_report(service: CurrentService, request: ReportRequest) -> Output:
    """The data of several participants make a group's report. Different tasks are pooled only if `task` names them."""
    return service.jobs.report(request)


@router.get("/reports", tags=["reports"])
def list_reports(service: CurrentService, page: Paging, source: str | None = None) -> list[Output]:
    """Newest first. `source` is the id of a session or an upload."""
    return [service.jobs.get("report", id, Output) for id in page(service.store.ids("report", sources=source))]


@router.get("/reports/{id}", tags=["reports"])
def report(service: CurrentService, id: str) -> Output:
    return service.jobs.get("report", id, Output)


@router.get("/reports/{id}/file", tags=["reports"], response_class=Response, responses=returns("text/html"))
def report_page(service: CurrentService, id: str) -> Response:
    page = service.jobs.file("report", id)
    return FileResponse(page, headers=INERT, filename=page.name, content_disposition_type="inline")


@router.get("/reports/{id}/numbers", tags=["reports"], response_class=Response, responses=returns("application/json"))
def report_numbers(service: CurrentService, id: str) -> Response:
    return FileResponse(service.jobs.file("report", id).with_suffix(".json"))


@router.get("/reports/{id}/files/{name:path}", tags=["reports"], response_class=Response, responses=returns("*/*"))
def report_file(service: CurrentService, id: str, name: str) -> Response:
    """One of the report's `files`, as a download."""
    path = service.jobs.file("report", id, name)
    return FileResponse(path, headers=INERT, filename=path.name)


@router.delete("/reports/{id}", tags=["reports"], status_code=204)
def delete_report(service: CurrentService, id: str) -> None:
    service.jobs.delete("report", id)


@router.post("/exports", tags=["exports"], status_code=202)
def start_export(service: CurrentService, request: ExportRequest) -> Output:
    """A stored session's export also has the estimates that it gave live."""
    return service.jobs.export(request)


@router.get("/exports", tags=["exports"])
def list_exports(service: CurrentService, page: Paging, source: str | None = None) -> list[Output]:
    """Newest first. `source` is the id of a session or an upload."""
    return [service.jobs.get("export", id, Output) for id in page(service.store.ids("export", sources=source))]


@router.get("/exports/{id}", tags=["exports"])
def export(service: CurrentService, id: str) -> Output:
    return service.jobs.get("export", id, Output)


@router.get("/exports/{id}/file", tags=["exports"], response_class=Response, responses=returns("*/*"))
def export_file(service: CurrentService, id: str) -> Response:
    """A `-epo.fif` file, or a zip of a BIDS folder."""
    path = service.jobs.file("export", id)
    return FileResponse(path, filename=path.name)


@router.delete("/exports/{id}", tags=["exports"], status_code=204)
def delete_export(service: CurrentService, id: str) -> None:
    service.jobs.delete("export", id)
