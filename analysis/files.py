"""The report on recordings in files, which `rewp report` and `rewp.report` both make."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..common.progress import Progress, silent
from ..streams.marker_file import read_setup
from ..streams.study import find_study
from .report.build import report_people
from .statistics import Numbers

Place = Path | str


def report_files(
    paths: Place | Sequence[Place],
    output: Place,
    *,
    markers: Place | None = None,
    rig: str | None = None,
    eyes: Place | None = None,
    by: str | None = None,
    task: str | Sequence[str] = (),
    ses: str | Sequence[str] = (),
    title: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Numbers:
    """Report on one person's runs or folder, or on a group: a folder of `sub-*` folders, or several of those folders.

    A person's marker map is by default the `markers.toml` in their folder or beside it. Returns what the JSON holds.
    """
    given = [Path(path) for path in _listed(paths)]
    markers = Path(markers).absolute() if markers else None
    read_setup(markers, rig)  # A fault in the file that everyone shares is reported once, and at once.
    study = find_study(given, eyes=Path(eyes) if eyes else None, tasks=_listed(task), sessions=_listed(ses))
    return report_people(
        {person.name: partial(person.open, markers, rig) for person in study.people},
        Path(output),
        title=title or study.name,
        group=study.is_group,
        by=by,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
