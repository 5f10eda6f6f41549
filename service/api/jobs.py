"""Calibrations and reports."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool

from ...schema.jobs import Calibration, CalibrationRequest, DataRequest, Job
from ...schema.limits import MAX_UPLOAD_FILES
from ...schema.markers import MarkerMap
from .bodies import is_multipart
from .context import Running, returns
from .library import FILES, store_upload

router = APIRouter(prefix="/v1")

_SCHEMA = CalibrationRequest.model_json_schema(ref_template="#/components/schemas/{model}")
_EITHER = {"application/json": {"schema": {key: value for key, value in _SCHEMA.items() if key != "$defs"}}} | FILES


@router.post(
    "/calibrations", tags=["calibration"], status_code=202, openapi_extra={"requestBody": {"content": _EITHER}}
)
async def calibrate(service: Running, request: Request) -> Calibration:
    """From stored sessions or uploads, or from files sent along with `marker_map`, `method` and `horizon` fields."""
    if not is_multipart(request.headers):
        wanted = CalibrationRequest.model_validate_json(await request.body())
    else:
        async with request.form(max_files=MAX_UPLOAD_FILES) as form:
            fields: dict[str, object] = {name: text for name, text in form.items() if isinstance(text, str)}
            if "marker_map" in fields:
                fields["marker_map"] = TypeAdapter(MarkerMap).validate_json(str(fields["marker_map"]))
            wanted = CalibrationRequest.model_validate(fields | {"recordings": ["to come"]})
            wanted.recordings = [(await store_upload(service, form)).id]
    return await run_in_threadpool(service.jobs.calibrate, wanted)


@router.get("/calibrations/{id}", tags=["calibration"])
def calibration(service: Running, id: str) -> Calibration:
    return service.jobs.get("calibration", id, Calibration)


@router.post("/reports", tags=["reports"], status_code=202)
def start_report(service: Running, request: DataRequest) -> Job:
    return service.jobs.report(request)


@router.get("/reports/{id}", tags=["reports"])
def report(service: Running, id: str) -> Job:
    return service.jobs.get("report", id, Job)


@router.get("/reports/{id}/file", tags=["reports"], response_class=Response, responses=returns("text/html"))
def report_page(service: Running, id: str) -> Response:
    inert = "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return FileResponse(service.jobs.report_page(id), headers={"Content-Security-Policy": inert})


@router.get("/reports/{id}/numbers", tags=["reports"], response_class=Response, responses=returns("application/json"))
def report_numbers(service: Running, id: str) -> Response:
    return FileResponse(service.jobs.report_page(id).with_suffix(".json"))
