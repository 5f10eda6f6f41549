"""People's folders of recordings."""

from pathlib import Path

from ..common.errors import InputError
from ..schema.rigs import Rig
from ..streams.files import find_recordings
from ..streams.marker_file import Setup, read_setup
from ..streams.runs import Run, open_runs

EYE_RUN = "eyes.*"


def people_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and path.name.casefold().startswith("sub-"))


def setup_of(folder: Path, markers: Path | None, rig: str | None) -> Setup:
    """One person's marker map and rig. The map is by default the `markers.toml` in their folder, or beside it."""
    usual = (place / "markers.toml" for place in (folder, folder.absolute().parent))
    return read_setup(markers or next(filter(Path.is_file, usual), None), rig)


def open_folder(folder: Path, rig: str | Rig | None, eyes: Path | None) -> tuple[list[Run], Run | None]:
    """One person's runs, and their eye run. `eyes` is a file, or a pattern for one in the folder."""
    paths = find_recordings(folder)
    if eyes and eyes.is_file():
        cued = [eyes]
    else:
        cued = [path for path in paths if path.match(str(eyes or EYE_RUN))]
        if len(cued) > 1 or (eyes and not cued):
            raise InputError(f"{len(cued)} recordings in {folder.name} match {eyes or EYE_RUN}. Name one with --eyes.")
    if not paths:
        raise InputError(f"{folder.name} holds no recording in a format that rewp reads.")
    return open_with_eyes(paths, rig, cued[0] if cued else None)


def open_with_eyes(paths: list[Path], rig: str | Rig | None, eyes: Path | None) -> tuple[list[Run], Run | None]:
    """Opened together, the eye run gets the others' order of channels."""
    if not (paths := [path for path in paths if not (eyes and path.resolve() == eyes.resolve())]):
        raise InputError("There is no recording of the task. Give at least one run, besides any eye run.")
    runs = open_runs([*paths, eyes] if eyes else paths, rig)
    return runs[: len(paths)], runs[-1] if eyes else None
