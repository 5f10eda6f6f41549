"""The report on recordings, which `rewp report` and `rewp.report` both make."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..common.progress import Progress, silent
from ..streams.files.formats import RecordingSource
from ..streams.study import find_study, listed, shared_files
from .report.build import report_people
from .statistics import Numbers

Place = Path | str


def report_files(
    paths: "RecordingSource | Sequence[RecordingSource]",
    output: Place | None = None,
    *,
    markers: Place | None = None,
    rig: str | None = None,
    logs: Place | Sequence[Place] = (),
    eyes: Place | None = None,
    by: str | None = None,
    task: str | Sequence[str] = (),
    ses: str | Sequence[str] = (),
    title: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Numbers:
    """Analyse one person or a study, and return the results as the report's JSON file holds them.

    `paths` are one person's runs, as paths or MNE `Raw` objects; or people's folders; or a folder of `sub-*` folders.
    With `output`, the page is written there, and the JSON and CSV files beside it. The other arguments are the options
    of `rewp report`.
    """
    markers, rig = shared_files(markers, rig)
    study = find_study(
        listed(paths),
        eyes=Path(eyes) if eyes else None,
        logs=[*map(Path, listed(logs))],
        tasks=listed(task),
        sessions=listed(ses),
    )
    return report_people(
        {person.name: partial(person.open, markers, rig) for person in study.people},
        Path(output) if output else None,
        title=title or study.name,
        group=study.is_group,
        by=by,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
