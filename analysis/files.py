"""A report from paths, as the command takes them."""

from collections.abc import Sequence
from pathlib import Path

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..streams.files import find_recordings
from ..streams.marker_file import read_setup
from ..streams.runs import open_runs
from .group import group_report
from .report import report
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

    A folder's marker map is by default the `markers.toml` in it or beside it. Returns what the JSON file holds.
    """
    given = [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
    folders = [path.absolute() for path in given if path.is_dir()]
    if folders and len(folders) < len(given):
        stray = next(path for path in given if not path.is_dir())
        raise InputError(f"{stray} is not a folder, but {folders[0]} is. Give either runs or folders.")
    if folders and markers is None:
        maps = (folder / "markers.toml" for folder in (folders[0], folders[0].parent))
        markers = next((path for path in maps if path.is_file()), None)
    setup = read_setup(Path(markers) if markers else None, rig)

    if people := _people(folders):
        return group_report(
            people,
            setup,
            Path(output),
            title=title or people[0].parent.resolve().name,
            eyes=str(eyes) if eyes else None,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if scheduler:
        raise InputError("A scheduler shares out the people of a group. Leave it out for one person.")
    cued = [Path(eyes)] if eyes else []
    if folders:
        given = [path for path in find_recordings(folders[0]) if not cued or path.resolve() != cued[0].resolve()]
    if not given:
        raise InputError("There is no recording to report on. Give runs, or a folder that holds them or sub-* folders.")
    runs = open_runs(given + cued, setup.rig)
    return report(
        runs[: len(given)],
        setup.marker_map,
        Path(output),
        title=title or (folders[0] if folders else given[0].absolute().parent).resolve().name,
        eyes=runs[-1] if cued else None,
        jobs=jobs,
        progress=progress,
    )


def _people(folders: Sequence[Path]) -> Sequence[Path]:
    """Empty unless the folders make a group."""
    if len(folders) != 1:
        return folders
    return sorted(path for path in folders[0].iterdir() if path.is_dir() and path.name.casefold().startswith("sub-"))
