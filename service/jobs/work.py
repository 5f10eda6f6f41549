"""What each kind of job does in its worker process. Heavy libraries are imported here, and never in the server."""

from collections.abc import Sequence
from pathlib import Path

from ...common.progress import Progress
from ...decoders.model_file import Model
from ...engine.marker import label_key
from ...engine.marker_map import EYE_CUES
from ...schema.jobs import CalibrationRequest, ReportRequest
from ...streams.runs import Run
from .inputs import JobSource, PersonData, file_stem


def calibrate(
    person: PersonData, request: CalibrationRequest, priors: list[bytes], eyes: JobSource | None, progress: Progress
) -> bytes:
    """Returns the model's file."""
    from ...calibration.calibrate import calibrate

    return calibrate(
        person.open().runs,
        person.setup.marker_map,
        method=request.method,
        horizon=request.horizon,
        priors=[Model.from_bytes(prior) for prior in priors],
        eyes=_cued_run(eyes.runs()) if eyes else None,
        rewp=person.setup.rewp,
        progress=progress,
    ).to_bytes()


def report(people: list[PersonData], request: ReportRequest, title: str, stem: Path, progress: Progress) -> list[str]:
    """Write the report's files, whose paths start with `stem`. Returns their names, that of the page first."""
    from ...analysis.report.build import report_people

    page = stem.with_suffix(".html")
    openers = {label: person.open for label, person in _by_label(people).items()}
    report_people(openers, page, title=title, by=request.by, progress=progress)
    others = sorted((path for path in stem.parent.rglob("*") if path.is_file() and path != page), key=_top_first)
    return [path.relative_to(stem.parent).as_posix() for path in (page, *others)]


def _cued_run(runs: list[Run]) -> Run:
    """The last run that holds the eye page's cues, since a session may have gone on to other things."""

    def cued(run: Run) -> bool:
        return any(label_key(marker.label) in EYE_CUES for batch in run.batches() for marker in batch.markers)

    return next(filter(cued, reversed(runs)), runs[0])


def _by_label(people: Sequence[PersonData]) -> dict[str, PersonData]:
    """Each person gets files of their own, so they need a label that is safe and distinct as a file's name."""
    labelled: dict[str, PersonData] = {}
    for person in people:
        label = file_stem(person.name)
        while label.casefold() in map(str.casefold, labelled):
            label += "x"
        labelled[label] = person
    return labelled


def _top_first(path: Path) -> tuple[int, Path]:
    return len(path.parts), path
