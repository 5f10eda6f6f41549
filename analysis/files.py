"""A report from paths, as the command takes them."""

from collections.abc import Sequence
from pathlib import Path

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..streams.marker_file import read_setup
from .folders import open_folder, open_with_eyes, people_in, setup_of
from .group import group_report
from .report.single import report
from .statistics import Numbers

Place = Path | str


def report_files(
    paths: Place | Sequence[Place],
    output: Place,
    *,
    markers: Place | None = None,
    rig: str | None = None,
    eyes: Place | None = None,
    title: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Numbers:
    """Report on one person's runs or folder, or on a group: a folder of `sub-*` folders, or several of those folders.

    A person's marker map is by default the `markers.toml` in their folder or beside it. Returns what the JSON holds.
    """
    given = [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
    folders = [path.absolute() for path in given if path.is_dir()]
    if folders and len(folders) < len(given):
        stray = next(path for path in given if not path.is_dir())
        raise InputError(f"{stray} is not a folder, but {folders[0]} is. Give either runs or folders.")
    output, markers, eyes = Path(output), Path(markers) if markers else None, Path(eyes) if eyes else None
    setup = read_setup(markers, rig)

    if people := (people_in(folders[0]) if len(folders) == 1 else folders):
        title = title or people[0].resolve().parent.name
        return group_report(
            people,
            output,
            title,
            markers=markers,
            rig=rig,
            eyes=eyes,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if scheduler:
        raise InputError("A scheduler shares out the people of a group. Leave it out for one person.")
    setup = setup_of(folders[0], markers, rig) if folders else setup
    runs, cued = open_folder(folders[0], setup.rig, eyes) if folders else open_with_eyes(given, setup.rig, eyes)
    place = (folders[0] if folders else given[0].parent).resolve()
    title = title or (
        runs[0].name if len(runs) == 1 and not folders and not place.name.startswith("sub-") else place.name
    )
    return report(runs, setup.marker_map, output, title=title, eyes=cued, jobs=jobs, progress=progress)
