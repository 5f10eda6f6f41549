"""What each kind of job does in its worker process. Heavy libraries are imported here, and never in the server."""

import re
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...common.errors import InputError
from ...common.progress import Progress
from ...decoders.model_file import Model
from ...engine.marker import label_key
from ...engine.marker_map import EYE_CUES
from ...schema.events import TrialEvent
from ...schema.jobs import CalibrationRequest, ExportRequest, ReportRequest
from ...streams.runs import Run
from .inputs import JobSource, PersonData, file_stem, one_person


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


def export(people: list[PersonData], request: ExportRequest, title: str, stem: Path, progress: Progress) -> list[str]:
    """Write one file, whose path starts with `stem`, and return its name in a list."""
    if request.format == "epochs":
        return [_export_epochs(one_person(people), stem.with_name(f"{stem.name}-epo.fif")).name]
    from ...analysis.export.bids import write_bids

    folder = stem.parent / file_stem(title)
    for done, (label, person) in enumerate(_by_label(people).items()):
        progress(done / len(people), f"Exporting {label}")
        for source in person.sources:
            part = replace(person, sources=[source])
            labels = {"task": source.task, "session": person.number_of(source)}
            write_bids(label, part.open(), folder, **labels, events=_live_trials(part))
    archive = stem.with_name(f"{stem.name}-bids.zip")
    with zipfile.ZipFile(archive, "w") as zipped:  # EEG hardly compresses, so the files are only stored.
        for path in sorted(folder.rglob("*")):
            zipped.write(path, path.relative_to(folder.parent))
    shutil.rmtree(folder)
    return [archive.name]


def _export_epochs(person: PersonData, path: Path) -> Path:
    from ...analysis.export.epochs import write_epochs

    write_epochs(person.name, person.open(), path, events=_live_trials(person))
    if len(list(path.parent.iterdir())) > 1:
        raise InputError("These epochs need more than the 2 GB that one FIF file holds. Use `rewp export`, or BIDS.")
    return path


def _live_trials(person: PersonData) -> list[TrialEvent]:
    """The trials that their sessions sent, with the runs numbered on from one source to the next."""
    trials, earlier_runs = [], 0
    for source in person.sources:
        own = map(TrialEvent.model_validate_json, source.trials)
        trials += [trial.model_copy(update={"run": earlier_runs + trial.run}) for trial in own]
        earlier_runs += len(source.paths)
    return trials


def _cued_run(runs: list[Run]) -> Run:
    """The last run that holds the eye page's cues, since a session may have gone on to other things."""

    def cued(run: Run) -> bool:
        return any(label_key(marker.label) in EYE_CUES for batch in run.batches() for marker in batch.markers)

    return next(filter(cued, reversed(runs)), runs[0])


def _by_label(people: Sequence[PersonData]) -> dict[str, PersonData]:
    """Each person gets files of their own, so they need a label that is safe as a file's name.

    The labels also differ in their plain letters and digits, since BIDS keeps only those.
    """
    labelled: dict[str, PersonData] = {}
    taken = {""}
    for person in people:
        label = file_stem(person.name)
        while (key := re.sub("[^a-z0-9]", "", label.casefold())) in taken:
            label += "x"
        taken.add(key)
        labelled[label] = person
    return labelled


def _top_first(path: Path) -> tuple[int, Path]:
    return len(path.parts), path
