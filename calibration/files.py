"""Calibrating from files, for one person or a study: what `rewp.calibrate` and `rewp calibrate` both do."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from ..common.errors import InputError
from ..common.parallel import run_parallel
from ..common.progress import Progress, silent
from ..decoders.epoch import DEFAULT_HORIZON
from ..decoders.methods import DEFAULT_METHOD
from ..decoders.model_file import Model
from ..decoders.montage import Montage
from ..streams.files.formats import RecordingSource
from ..streams.study import Dataset, Participant, Study, find_study, listed, shared_files
from .calibrate import calibrate
from .eye_run import EyeRun
from .training import checked_horizon

Place = Path | str


def calibrate_files(
    paths: "RecordingSource | Sequence[RecordingSource]",
    markers: Place | None = None,
    *,
    rig: str | None = None,
    logs: Place | Sequence[Place] = (),
    method: str = DEFAULT_METHOD,
    horizon: float = DEFAULT_HORIZON,
    priors: Model | Place | Sequence[Model | Place] = (),
    eyes: Place | None = None,
    task: str | Sequence[str] = (),
    ses: str | Sequence[str] = (),
    jobs: int = 1,
    progress: Progress = silent,
) -> Model | dict[str, Model]:
    """Fit and validate a model. Its summary is `model.quality`, and `model.save(path)` writes its file.

    `paths` are one person's consecutive runs, as paths or MNE `Raw` objects, or their folder. For a folder of `sub-*`
    folders, the result is a dict with each person's model, fitted in `jobs` processes. A person for whom that fails is
    left out with a warning. The other arguments are the options of `rewp calibrate`.
    """
    calibrator = Calibrator.checked(markers, rig, method, horizon, priors)
    study = find_people(paths, eyes, logs, task, ses)
    if not study.is_group:
        return calibrator.fit(calibrator.open(study.people[0]), progress)
    outcomes = dict(calibrator.fit_each(study, jobs, progress))
    models = {}
    for person in study.people:
        if isinstance(outcome := outcomes[person.name], Model):
            models[person.name] = outcome
        else:
            warnings.warn(f"{person.name} has no model: {outcome}", stacklevel=2)
    return models


def find_people(
    paths: "RecordingSource | Sequence[RecordingSource]",
    eyes: Place | None,
    logs: Place | Sequence[Place] | None,
    task: str | Sequence[str] | None,
    ses: str | Sequence[str] | None,
) -> Study:
    """Sort the recordings into people. Runs of several tasks make one model only if they are named one by one."""
    sources = listed(paths)
    return find_study(
        sources,
        eyes=Path(eyes) if eyes else None,
        logs=[*map(Path, listed(logs))],
        tasks=listed(task),
        sessions=listed(ses),
        any_tasks=not any(isinstance(source, Place) and Path(source).is_dir() for source in sources),
    )


@dataclass(frozen=True)
class Calibrator:
    """The settings that are the same for every person. It can be sent to another process."""

    markers: Path | None
    rig: str | None
    method: str
    horizon: float
    priors: list[Model]

    @classmethod
    def checked(
        cls,
        markers: Place | None,
        rig: str | None,
        method: str,
        horizon: float,
        priors: Model | Place | Sequence[Model | Place],
    ) -> Self:
        """Refuse a fault in the settings at once, and not once for each person."""
        given = [priors] if isinstance(priors, Model) else listed(priors)
        models = [prior if isinstance(prior, Model) else Model.load(prior) for prior in given]
        return cls(*shared_files(markers, rig), method, checked_horizon(method, horizon, models), models)

    def open(self, person: Participant) -> Dataset:
        return person.open(self.markers, self.rig)

    def fit(self, dataset: Dataset, progress: Progress = silent) -> Model:
        """One person's model. An eye run that was only found in their folder is passed over if it is of no use."""
        useless = None if dataset.eyes_asked_for else _fault_of_eye_run(dataset)
        model = calibrate(
            dataset.runs,
            dataset.setup.marker_map,
            method=self.method,
            horizon=self.horizon,
            priors=self.priors,
            eyes=None if useless else dataset.eyes,
            rewp=dataset.setup.rewp,
            progress=progress,
        )
        if useless:
            model.quality.warnings.append(f"The eye run in the folder was not used. {useless}")
        return model

    def fit_each(self, study: Study, jobs: int, progress: Progress = silent) -> Iterator[tuple[str, Model | str]]:
        """Yield each person's name as they finish, with their model or the reason that there is none."""
        tasks = {person.name: partial(self._open_and_fit, person) for person in study.people}
        progress(0, f"Calibrating {len(tasks)} people")
        for done, (name, outcome) in enumerate(run_parallel(tasks, jobs), 1):
            progress(done / len(tasks), f"Calibrated {name}")
            yield name, outcome

    def _open_and_fit(self, person: Participant) -> Model:
        return self.fit(self.open(person))


def _fault_of_eye_run(dataset: Dataset) -> str | None:
    channels = dataset.runs[0].channels
    try:
        if dataset.eyes:
            EyeRun.read(dataset.eyes, channels).components(Montage(channels))
    except InputError as error:
        return str(error)
    return None
