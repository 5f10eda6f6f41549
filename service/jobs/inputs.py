"""Turns the ids in a job's request into people and their runs, without mixing participants or tasks unasked."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ...common.errors import InputError, NotFoundError
from ...schema.jobs import DataRequest, ExportRequest
from ...schema.markers import MarkerMap
from ...schema.neural import RewpSettings
from ...schema.sessions import UNNAMED
from ...streams.conditioning.channel_order import channel_order
from ...streams.marker_file import Setup
from ...streams.runs import Run
from ...streams.study import Dataset, entities, find_study
from ..session.manager import Sessions
from ..storage.folder import DataFolder
from ..storage.library import Library
from ..storage.recording_set import RunFiles, open_session_runs, recorded_files
from ..storage.uploads import UploadFiles


@dataclass(frozen=True)
class JobSource:
    """A stored session, or one person's runs in an upload. Nothing is open yet, so it can go to a worker process."""

    id: str
    name: str
    """What a result is called if the participant is unknown."""
    participant: str | None
    task: str | None
    created: datetime
    files: RunFiles | UploadFiles
    paths: list[Path]
    setup: Setup
    columns: dict[str, str] = field(default_factory=dict)
    """The person's row of participants.tsv."""
    one_map: MarkerMap | None = None
    """A map that the request gives for a whole session, in place of those that it ran with."""
    trials: Sequence[str] = ()
    """For an export, the JSON of the trials that a session sent."""

    def runs(self) -> list[Run]:
        if isinstance(self.files, UploadFiles):
            return self.files.runs(self.setup, self.paths)
        return open_session_runs(self.files, self.setup.rig, self.one_map)


@dataclass(frozen=True)
class PersonData:
    """The sources of one person, in the order given."""

    sources: list[JobSource]
    participant: str | None
    setup: Setup

    @property
    def name(self) -> str:
        return self.participant or self.sources[0].name

    def number_of(self, source: JobSource) -> str | None:
        """Which of this person's sessions or uploads it is, counted from 1. None if there is only one."""
        ids = list(dict.fromkeys(each.id for each in self.sources))
        return str(ids.index(source.id) + 1) if len(ids) > 1 else None

    def open(self) -> Dataset:
        """Open the runs. A run's session is its BIDS label, or else its source's number."""
        runs: list[Run] = []
        sessions: list[str | None] = []
        for source in self.sources:
            for run in source.runs():
                channels = runs[0].channels if runs else run.channels
                channel_order(channels, run.channels, f"{run.path.name} of {source.id}")
                runs.append(replace(run, channels=channels))
                sessions.append(entities(run.path).get("ses") or self.number_of(source))
        columns = {name: value for source in self.sources for name, value in source.columns.items()}
        return Dataset(runs, self.setup, sessions=sessions, columns=columns)


class Inputs:
    def __init__(self, folder: DataFolder, library: Library, sessions: Sessions) -> None:
        self._folder = folder
        self._library = library
        self._sessions = sessions

    def people(self, request: DataRequest) -> list[PersonData]:
        """The request's data by participant. Data without a code counts as one person's, if no more are named."""
        sources = [replace(self._session(id), one_map=request.marker_map) for id in dict.fromkeys(request.sessions)]
        if isinstance(request, ExportRequest):
            sources = [replace(each, trials=list(self._sessions.events(each.id).bodies("trial"))) for each in sources]
        sources += [source for id in dict.fromkeys(request.recordings) for source in self._upload(id, request)]
        keeps_tasks_apart = isinstance(request, ExportRequest) and request.format == "bids"
        if request.task or not keeps_tasks_apart:
            sources = _of_tasks(sources, request.task)
        given = {name: getattr(request, name, None) for name in ("marker_map", "rig", "rewp", "report")}
        given = {name: value for name, value in given.items() if value is not None}
        sources = [replace(source, setup=replace(source.setup, **given)) for source in sources]
        settings = {name: _agreed(sources, name) for name in ("rewp", "report")}

        names = list(dict.fromkeys(source.participant for source in sources if source.participant))
        if len(names) > 1 and (stray := next((source for source in sources if not source.participant), None)):
            raise InputError(f"{stray.id} has no participant's code, and could be any of these people. Leave it out.")
        groups = {
            name: [source for source in sources if source.participant in (name, None)] for name in names or [None]
        }
        return [PersonData(own, name, Setup(_joint_map(own), **settings)) for name, own in groups.items()]

    def eye_run(self, id: str) -> JobSource:
        """The upload or session that holds cued eye movements."""
        with suppress(NotFoundError):
            return self._whole_upload(id)
        return self._session(id)

    def _session(self, id: str) -> JobSource:
        record = self._sessions.flushed(id)
        files = recorded_files(self._folder, record)
        state, task = record.state, record.state.request.task
        return JobSource(
            id=id,
            name=state.participant,
            participant=None if state.participant == UNNAMED else state.participant,
            task=task.name if task else None,
            created=state.created,
            paths=list(files),
            files=files,
            setup=Setup(state.request.marker_map, rewp=state.request.rewp or RewpSettings()),
        )

    def _whole_upload(self, id: str) -> JobSource:
        upload = self._library.upload(id)
        files = self._library.files(upload)
        return JobSource(
            id=id,
            name=Path(upload.runs[0].name).stem,
            participant=upload.participant,
            task=None,
            created=upload.created,
            files=files,
            paths=files.paths,
            setup=files.setup,
        )

    def _upload(self, id: str, request: DataRequest) -> Iterator[JobSource]:
        """One source for each person and task that the BIDS names of an upload's files tell apart."""
        whole = self._whole_upload(id)
        study = find_study(whole.paths, sessions=request.ses, any_tasks=True)
        for person in study.people:
            has_label = any("sub" in entities(path) for path in person.paths)
            participant = person.name if study.is_group else whole.participant or (person.name if has_label else None)
            for task, paths in itertools.groupby(person.paths, lambda path: entities(path).get("task")):
                yield replace(whole, participant=participant, task=task, paths=list(paths), columns=person.columns)


def one_person(people: Sequence[PersonData]) -> PersonData:
    if len(people) > 1:
        raise InputError(
            f"These data are of {len(people)} participants, among them {people[0].name!r} and {people[1].name!r}. "
            "A model or a file of epochs is of one person. Give only their data."
        )
    return people[0]


def file_stem(name: str) -> str:
    """A user's text, made safe as a file's name on any system.

    >>> file_stem("report <b>Paweł</b> 2027-01-04")
    'report-b-Paweł-b-2027-01-04'
    """
    return re.sub(r"\W+", "-", name)[:60].strip("-") or "unnamed"


def _of_tasks(sources: list[JobSource], wanted: Sequence[str]) -> list[JobSource]:
    """Keep the sources of the wanted tasks. With none wanted, all must be of one task, where that is known."""
    found = {source.task.casefold(): source.task for source in sources if source.task}
    keys = {name.casefold().removeprefix("task-") for name in wanted}
    listed = ", ".join(sorted(found.values()))
    if unknown := sorted(keys - found.keys()):
        remedy = f"Pick from: {listed}." if found else "Leave out `task`."
        raise InputError(f"None of these data are of a task {unknown[0]!r}. {remedy}")
    if not keys and len(found) > 1:
        raise InputError(f"These data are of {len(found)} tasks: {listed}. Give `task` one, or a list to pool.")
    return [source for source in sources if not keys or (source.task or "").casefold() in keys]


def _agreed(sources: Sequence[JobSource], setting: str) -> Any:
    first, *others = (getattr(source.setup, setting) for source in sources)
    if any(other != first for other in others):
        raise InputError(f"These data have different `{setting}` settings. Send `{setting}` to use one for all.")
    return first


def _joint_map(sources: Sequence[JobSource]) -> MarkerMap:
    joint: MarkerMap = {}
    for label, fields in (entry for source in sources for entry in source.setup.marker_map.items()):
        if joint.setdefault(label, fields) != fields:
            raise InputError(f"These sessions give {label!r} different meanings. Send a `marker_map` for all.")
    return joint
