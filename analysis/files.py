"""The report on recordings, which `rewp report` and `rewp.report` both make."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..common.progress import Progress, silent
from ..streams.files.formats import RecordingSource
from ..streams.marker_file import read_setup
from ..streams.study import find_study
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
    markers = Path(markers).absolute() if markers else None
    rig = str(Path(rig).absolute()) if rig and Path(rig).is_file() else rig
    read_setup(markers, rig)  # A fault in the file that everyone shares is reported once, and at once.
    study = find_study(
        _listed(paths),
        eyes=Path(eyes) if eyes else None,
        logs=[*map(Path, _listed(logs))],
        tasks=_listed(task),
        sessions=_listed(ses),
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


def _listed(given: Any) -> list[Any]:
    """One value or several, as a list. A `Raw` has a length too, so it is told apart by having `info`."""
    if given is None:
        return []
    return [given] if isinstance(given, Path | str) or hasattr(given, "info") else list(given)
