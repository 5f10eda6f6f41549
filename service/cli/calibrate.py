"""The command `rewp calibrate`, which writes a model for one person, or for each person of a study."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import InputError
from .options import AsJson, BidsSessions, Logs, Markers, RigName, Tasks
from .progress import print_joins, progress_bar

if TYPE_CHECKING:
    from ...calibration.files import Calibrator
    from ...schema.neural import Quality
    from ...streams.study import Participant, Study

MOST_JOBS = 4
"""The default limit on processes, each of which holds one person's trials in memory."""


def calibrate(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="One person's runs or folder, or the folder of a study.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model; for a study, a folder.")
    ],
    markers: Markers = None,
    rig: RigName = None,
    logs: Logs = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="`default`, `paper` (the filters of Philiastides 2010) or a plug-in.")
    ] = "default",
    horizon: Annotated[float, typer.Option(metavar="SECONDS", help="How long after feedback to answer.")] = 0.38,
    prior: Annotated[
        list[Path] | None, typer.Option(metavar="MODEL...", help="Earlier models, of this person or of others.")
    ] = None,
    eyes: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="A recording of cued blinks and saccades; for a study, a file pattern."),
    ] = None,
    task: Tasks = None,
    ses: BidsSessions = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"People to calibrate at once. By default, up to {MOST_JOBS}."),
    ] = None,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the summary as .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to recorded runs and print its cross-validated quality."""
    from joblib import cpu_count

    from ...calibration.files import Calibrator, find_people
    from ...decoders.model_file import is_model

    _check_outputs(output, figure)
    if prior:
        # An option takes one value, so the rest of `--prior A B C` arrive among the runs.
        prior, runs = prior + list(filter(is_model, runs)), [run for run in runs if not is_model(run)]
    calibrator = Calibrator.checked(markers, rig, method, horizon, prior or [])
    study = find_people(runs, eyes, logs, task, ses)
    if study.is_group:
        _calibrate_study(calibrator, study, output, figure, as_json, jobs or min(cpu_count(), MOST_JOBS))
    else:
        _calibrate_person(calibrator, study.people[0], output, figure, as_json)


def _calibrate_person(
    calibrator: "Calibrator", person: "Participant", output: Path, figure: Path | None, as_json: bool
) -> None:
    from ...calibration.summary import describe

    _check_replaceable(output)
    dataset = calibrator.open(person)
    print_joins(dataset.runs)
    with progress_bar() as progress:
        model = calibrator.fit(dataset, progress)
    model.save(output)
    print(model.quality.model_dump_json() if as_json else describe(model.quality))
    if figure:
        _draw(model.quality, figure)


def _calibrate_study(
    calibrator: "Calibrator", study: "Study", folder: Path, figure: Path | None, as_json: bool, jobs: int
) -> None:
    """Each model is saved as soon as it is ready, and one person's failure does not stop the others."""
    from ...calibration.summary import describe_study

    if folder.is_file() or folder.suffix == ".rewp":
        raise InputError(
            f"These recordings are a study, so each person gets a model. Give -o a folder, not {folder.name}. "
            "To start one person's model from the others', calibrate them with --prior."
        )
    files = {person.name: folder / f"{person.name}.rewp" for person in study.people}
    for file in files.values():
        _check_replaceable(file)
    folder.mkdir(exist_ok=True)

    found: dict[str, Quality] = {}
    with progress_bar() as progress:
        for name, outcome in calibrator.fit_each(study, jobs, progress):
            if isinstance(outcome, str):
                print(f"{name} has no model: {outcome}", file=sys.stderr)
                continue
            outcome.save(files[name])
            found[name] = outcome.quality
            if figure:
                _draw(outcome.quality, figure.with_stem(f"{figure.stem}-{name}"))
    qualities = {name: found[name] for name in files if name in found}
    if as_json:
        print(json.dumps({name: quality.model_dump(mode="json") for name, quality in qualities.items()}))
    elif qualities:
        print(describe_study(qualities), f"Wrote {len(qualities)} of {len(files)} models to {folder}", sep="\n")
    if len(qualities) < len(files):
        raise InputError(
            f"{len(files) - len(qualities)} of {len(files)} people have no new model. See the reasons above."
        )


def _check_outputs(output: Path, figure: Path | None) -> None:
    for path in filter(None, (output, figure)):
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. Create it, or save {path.name} elsewhere.")
    if figure and figure.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The figure's name, {figure.name}, must end in .png, .svg or .pdf.")
    if figure and figure.resolve() == output.resolve():
        raise InputError("The figure would overwrite the model. Give each a name of its own.")


def _check_replaceable(path: Path) -> None:
    from ...decoders.model_file import is_model

    if path.is_dir() or (path.exists() and path.stat().st_size and not is_model(path)):
        raise InputError(f"{path} exists and is not a model, so it is not overwritten. Choose another name.")


def _draw(quality: "Quality", path: Path) -> None:
    from ...calibration.figure import draw_summary

    draw_summary(quality, path)
