"""Finding the people of a study, and each one's runs, from folders and BIDS file names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.tables import read_table
from .files import find_recordings
from .files.formats import RecordingSource, is_main_file, natural_key
from .logs.fields import named_keys
from .logs.finding import find_logs
from .marker_file import Setup, read_setup
from .runs import Run, open_runs

EYE_RUNS = ("eyes.*", "*_task-eyes_*")
"""The names under which a person's run of cued eye movements is found without being asked for."""
NOT_RAW_DATA = {"derivatives", "sourcedata", "code", "stimuli"}
"""The folders in which BIDS keeps copies of the recordings, or no recordings."""
SESSION_STAGES = ("screen", "base", "before", "pre", "mid", "during", "after", "post", "follow")
"""How the labels of sessions commonly start, in the order of time. It decides where BIDS tables give no dates."""


@dataclass(frozen=True)
class Dataset:
    """One person's opened runs, with what is needed to analyse them."""

    runs: list[Run]
    setup: Setup
    eyes: Run | None = None
    """A run of cued blinks and saccades."""
    sessions: Sequence[str | None] = ()
    """For each run, the name of the session that it belongs to. If empty, the runs' BIDS names say."""
    columns: dict[str, str] = field(default_factory=dict)
    """The person's row of participants.tsv. A cell that was left blank is empty."""
    eyes_asked_for: bool = True
    """False if the eye run was only found among the recordings. If it is of no use, it may then be passed over."""

    def labels(self) -> list[dict[str, str | None]]:
        """The `session` and the `task` of each run, or None where nothing names them."""
        named = [entities(run.path) for run in self.runs]
        sessions = self.sessions or [each.get("ses") for each in named]
        return [{"session": session, "task": each.get("task")} for session, each in zip(sessions, named, strict=True)]


@dataclass(frozen=True)
class Participant:
    """Where one person's files are. Nothing is open yet, so it can be sent to another process."""

    name: str
    paths: list[Any]
    """The runs of the task, in order: paths, or MNE `Raw` objects."""
    folder: Path | None = None
    """None if the runs were named one by one."""
    eyes: list[Path] | None = None
    """The recordings that may be the eye run. None if none was asked for or found."""
    columns: dict[str, str] = field(default_factory=dict)
    eyes_asked_for: bool = False
    logs: list[Path] = field(default_factory=list)

    def open(self, markers: Path | None = None, rig: str | None = None) -> Dataset:
        """Open the runs. The marker file is by default the `markers.toml` in the person's folder, or beside it.

        If it has a [log] table and no logs were given, those in the person's folder are used.
        """
        if not self.paths:
            raise InputError(f"{self.name} holds no recording of the task in a format that rewp reads.")
        if self.eyes is not None and len(self.eyes) != 1:
            raise InputError(f"{len(self.eyes)} recordings of {self.name} match the eye run. Name one with --eyes.")
        places = [self.folder, self.folder.parent] if self.folder else []
        usual = (place / "markers.toml" for place in places)
        setup = read_setup(markers or next(filter(Path.is_file, usual), None), rig)
        logs = self.logs
        if not logs and self.folder and named_keys(setup.log):
            # An earlier report's table of trials holds the log's columns too.
            found = [path for path in find_logs(self.folder, setup.log) if not path.name.endswith("-trials.csv")]
            logs = _of_runs(found, self.paths)
        runs = setup.open_runs(self.paths, logs)
        if len(people := {entities(run.path).get("sub") for run in runs} - {None}) > 1:
            raise InputError(f"These runs are of {len(people)} people. Give one's, or the folder of the study.")
        # Opened after a run of the task, the eye run gets that run's order of channels.
        eyes = open_runs([self.paths[0], *self.eyes], setup.rig)[1] if self.eyes else None
        return Dataset(runs, setup, eyes, columns=self.columns, eyes_asked_for=self.eyes_asked_for)


@dataclass(frozen=True)
class Study:
    name: str
    people: list[Participant]
    is_group: bool
    """True for several people, and for a folder of `sub-*` folders even if it holds only one."""


def entities(path: Path) -> dict[str, str]:
    """The BIDS entities in a file's name, and in the `sub-*` and `ses-*` folders that hold it.

    >>> entities(Path("sub-01/ses-pre/eeg/task-doors_run-2_eeg.vhdr"))
    {'sub': '01', 'ses': 'pre', 'task': 'doors', 'run': '2'}
    """
    folders = [name for name in path.absolute().parent.parts[-3:] if re.match(r"(sub|ses)-", name, re.IGNORECASE)]
    pairs = (part.partition("-") for part in (*folders, *path.name.partition(".")[0].split("_")))
    return {key.casefold(): label for key, _, label in pairs if label}


def listed(given: Any) -> list[Any]:
    """One value or several, as a list. A `Raw` has a length too, so it is told apart by having `info`."""
    if given is None:
        return []
    return [given] if isinstance(given, Path | str) or hasattr(given, "info") else list(given)


def shared_files(markers: Path | str | None, rig: str | None) -> tuple[Path | None, str | None]:
    """The marker file and the rig of a whole study, as any process can find them. A fault in either is raised here."""
    markers = Path(markers).absolute() if markers else None
    rig = str(Path(rig).absolute()) if rig and Path(rig).is_file() else rig
    read_setup(markers, rig)
    return markers, rig


def find_study(
    sources: Sequence[RecordingSource],
    *,
    eyes: Path | None = None,
    logs: Sequence[Path] = (),
    tasks: Sequence[str] = (),
    sessions: Sequence[str] = (),
    unlabelled: bool = False,
    any_tasks: bool = False,
) -> Study:
    """Sort recordings into people. `sources` are runs, people's folders, or one folder of `sub-*` folders.

    MNE `Raw` objects are the runs of one person. Runs that are named one by one keep their order, unless they are from
    several sessions. `eyes` and `logs` are files, or patterns that find them for each person.

    `tasks` and `sessions` pick BIDS labels. Recordings that have no such labels are then refused, unless `unlabelled`.
    Several tasks are refused unless `tasks` names them, or `any_tasks` allows it.
    """
    if not all(isinstance(source, Path | str) for source in sources):
        if tasks or sessions:
            raise InputError(
                "`task` and `ses` pick among files. Leave them out, and give the Raw objects that you want."
            )
        person = Participant("raw", list(sources), eyes=[eyes] if eyes else None, eyes_asked_for=True, logs=list(logs))
        return Study(person.name, [person], is_group=False)
    paths = [Path(str(source)) for source in sources]
    paths = [file for path in paths for file in (find_recordings(path) if _is_folder(path, "ses") else [path])]
    if not paths:
        raise InputError("There is no recording to read. Give at least one.")
    folders = [path.resolve() for path in paths if path.is_dir() and not is_main_file(path)]
    if folders and len(folders) < len(paths):
        stray = next(path for path in paths if path.resolve() not in folders)
        raise InputError(f"{stray} is not a folder, but {folders[0]} is. Give either runs or folders.")
    inner = sorted(path for path in folders[0].iterdir() if _is_folder(path, "sub")) if len(folders) == 1 else []
    if folders:
        people = [person for folder in inner or folders for person in _people(_recordings(folder), folder)]
    else:
        people = _people(paths, None)
    if len({person.name.casefold() for person in people}) < len(people):
        raise InputError("Two people's folders have the same name. Give each person once, under a name of their own.")
    if eyes and eyes.is_file() and len(people) > 1:
        raise InputError(f"Each person needs their own eye run. Give a pattern, such as *{eyes.name}, not one file.")

    people = _picked(people, "ses", sessions, unlabelled)
    people = _picked([_without_eye_run(person, eyes) for person in people], "task", tasks, unlabelled)
    if not (tasks or any_tasks) and len(found := _labels(people, "task")) > 1:
        raise InputError(
            f"The recordings are of {len(found)} tasks: {', '.join(found)}. "
            "Pick one with --task NAME, or repeat --task to pool several."
        )
    is_group = bool(inner) or len(people) > 1
    root = _root(folders[0] if len(folders) == 1 else paths[0].absolute().parent)
    rows = _rows(root / "participants.tsv", "participant_id")
    blank = {name: "" for row in rows.values() for name in row}
    people = [
        replace(person, paths=_in_order_of_time(person.paths), columns=blank | rows.get(_key(person.name, "sub"), {}))
        for person in people
    ]
    if len(people) > 1 and (single := next(filter(Path.is_file, logs), None)):
        raise InputError(f"Each person needs their own log. Give a pattern, such as '*{single.suffix}', not one file.")
    people = [replace(person, logs=[log for each in logs for log in _logs(person, each)]) for person in people]
    return Study(root.name if is_group else people[0].name, people, is_group)


def _is_folder(path: Path, entity: str) -> bool:
    return path.is_dir() and path.name.casefold().startswith(f"{entity}-")


def _key(label: str, entity: str) -> str:
    """Users write a label with or without its entity, as `ses-pre` or `pre`."""
    return label.casefold().removeprefix(f"{entity}-")


def _root(folder: Path) -> Path:
    """The study's folder: the one above the `sub-*` folder in which `folder` lies, or else `folder` itself."""
    return next((place.parent for place in (folder, *folder.parents[:2]) if _is_folder(place, "sub")), folder)


def _recordings(folder: Path) -> list[Path]:
    return [path for path in find_recordings(folder) if path.relative_to(folder).parts[0] not in NOT_RAW_DATA]


def _people(paths: list[Path], folder: Path | None) -> list[Participant]:
    """One person, unless the files' names say that they are from several."""
    by_label: dict[str | None, list[Path]] = {}
    for path in paths:
        by_label.setdefault(entities(path).get("sub"), []).append(path)
    named = [label for label in by_label if label]
    if len(named) > 1:
        if None in by_label:
            raise InputError(f"{by_label[None][0].name} is among several people's runs. Put sub-LABEL_ in its name.")
        return [Participant(f"sub-{label}", by_label[label], folder) for label in named]
    if folder and (not named or _is_folder(folder, "sub")):
        name = folder.name
    elif named:
        name = f"sub-{named[0]}"
    else:
        name = paths[0].stem if len(paths) == 1 else paths[0].resolve().parent.name
    return [Participant(name, paths, folder)]


def _without_eye_run(person: Participant, eyes: Path | None) -> Participant:
    if eyes and eyes.is_file():
        found = [eyes]
    else:
        patterns = [str(eyes)] if eyes else EYE_RUNS if person.folder else ()
        found = [path for path in person.paths if any(path.match(pattern) for pattern in patterns)]
    taken = {path.resolve() for path in found}
    rest = [path for path in person.paths if path.resolve() not in taken]
    if len({entities(path).get("ses") for path in found}) == len(found) > 1:
        found = _in_order_of_time(found)[:1]  # With an eye run in each session, the first serves.
    return replace(person, paths=rest, eyes=found if found or eyes else None, eyes_asked_for=bool(eyes))


def _logs(person: Participant, log: Path) -> list[Path]:
    """The files that a pattern finds for a person.

    A pattern with `{participant}` in it is a path. Any other is sought in the person's folder. If it finds nothing, it
    is returned as it is, so that only this person fails, and with the pattern's name.
    """
    if log.is_file():
        return [log.absolute()]
    if "{participant}" in str(log):
        log = Path(str(log).replace("{participant}", person.name))
        found = Path(log.anchor).glob(str(log.relative_to(log.anchor)))
    else:
        found = person.folder.rglob(str(log)) if person.folder and not log.is_absolute() else ()
    return _of_runs(sorted(map(Path.absolute, found), key=natural_key), person.paths) or [log]


def _of_runs(logs: list[Path], paths: list[Path]) -> list[Path]:
    """The logs in order, without those whose names say that they are of other people, sessions or tasks."""
    runs = [entities(path) for path in paths]

    def belongs(path: Path) -> bool:
        own = {key: label for key, label in entities(path).items() if key in ("sub", "ses", "task")}
        return any(all(run.get(key, label) == label for key, label in own.items()) for run in runs)

    return _in_order_of_time(list(filter(belongs, logs)))


def _labels(people: Sequence[Participant], entity: str) -> list[str]:
    labels = (entities(path).get(entity) for person in people for path in person.paths)
    return sorted({label.casefold(): label for label in labels if label}.values())


def _picked(people: list[Participant], entity: str, wanted: Sequence[str], unlabelled: bool) -> list[Participant]:
    """Keep the runs that have one of the wanted labels. With none wanted, keep all."""
    keys, found = {_key(label, entity) for label in wanted}, _labels(people, entity)
    if not keys or (unlabelled and not found):
        return people
    if unknown := sorted(keys - {label.casefold() for label in found}):
        choice = f"Pick from: {', '.join(found)}." if found else f"Leave out --{entity}."
        raise InputError(f"No recording has {entity}-{unknown[0]} in its name. {choice}")
    return [
        replace(person, paths=[path for path in person.paths if entities(path).get(entity, "").casefold() in keys])
        for person in people
    ]


def _in_order_of_time(paths: list[Path]) -> list[Path]:
    """Put sessions in order by their dates, or else by names such as pre and post. Runs keep their order within."""
    firsts = {entities(path).get("ses", ""): path for path in reversed(paths)}
    if len(firsts) < 2:
        return paths
    dates = {label: _date(path, label) for label, path in firsts.items()}
    order = dates.__getitem__ if all(dates.values()) else _stage
    return sorted(paths, key=lambda path: order(entities(path).get("ses", "")))


def _stage(label: str) -> int:
    stages = (at for at, start in enumerate(SESSION_STAGES) if label.casefold().startswith(start))
    return next(stages, SESSION_STAGES.index("mid"))


def _date(path: Path, session: str) -> str:
    """When a session began, from the sessions.tsv or scans.tsv above a recording, in ISO 8601. Empty if unknown."""
    rows = []
    for folder in path.absolute().parents[:3]:
        rows += [_rows(table, "session_id").get(_key(session, "ses"), {}) for table in folder.glob("*_sessions.tsv")]
        for table in folder.glob(f"*_ses-{session}_scans.tsv"):
            rows += _rows(table, "filename").values()
    return min((row["acq_time"] for row in rows if "acq_time" in row), default="")


def _rows(path: Path, key: str) -> dict[str, dict[str, str]]:
    """The filled cells of each row of a BIDS table, under the label in its `key` column. Empty without the file."""
    if not path.is_file():
        return {}
    rows, table = {}, read_table(path, [key])
    for name in table:  # Such a table is often typed by hand, and `Patient` is no other group than `patient`.
        table[name] = table[name].groupby(table[name].str.casefold()).transform("first")
    for line, row in table.loc[table[key] != ""].iterrows():
        filled = {name: cell for name, cell in row.items() if name != key and cell.casefold() not in ("", "n/a")}
        cells = {table.attrs["names"][name]: cell for name, cell in filled.items()}
        if rows.setdefault(_key(_key(str(row[key]), "sub"), "ses"), cells) != cells:
            raise InputError(f"{path.name}, line {line}: {row[key]} has an earlier row that differs. Remove one.")
    return rows
