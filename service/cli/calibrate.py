"""rewp calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from .options import AsJson, Markers, RigName, Runs
from .progress import progress_bar


def calibrate(
    runs: Runs,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")],
    markers: Markers = None,
    rig: RigName = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="`default`, `paper` (the filters of Philiastides 2010) or a plug-in.")
    ] = "default",
    horizon: Annotated[float, typer.Option(metavar="SECONDS", help="How long after feedback to answer.")] = 0.38,
    prior: Annotated[
        list[Path] | None, typer.Option(metavar="MODEL...", help="Earlier models, of this person or of others.")
    ] = None,
    eyes: Annotated[Path | None, typer.Option(metavar="RUN", help="A recording of cued blinks and saccades.")] = None,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the summary as .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to recorded runs and print its cross-validated quality."""
    from ...calibration.calibrate import calibrate as fit
    from ...calibration.summary import describe
    from ...decoders.model_file import Model, is_model
    from ...streams.marker_file import read_setup
    from ...streams.runs import open_runs

    for path in filter(None, (output, figure)):
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. Create it, or save {path.name} elsewhere.")
    if output.is_dir() or (output.exists() and output.stat().st_size and not is_model(output)):
        raise InputError(f"{output} exists and is not a model, so it is not overwritten. Choose another name.")
    if figure and figure.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The figure's name, {figure.name}, must end in .png, .svg or .pdf.")
    if figure and figure.resolve() == output.resolve():
        raise InputError("The figure would overwrite the model. Give each a name of its own.")
    if prior:
        # An option takes one value, so the rest of `--prior A B C` arrive among the runs.
        prior, runs = prior + list(filter(is_model, runs)), [run for run in runs if not is_model(run)]
    setup = read_setup(markers, rig)
    with progress_bar() as progress:
        model = fit(
            open_runs(runs, setup.rig),
            setup.marker_map,
            method=method,
            horizon=horizon,
            priors=[Model.load(path) for path in prior or []],
            eyes=open_runs([eyes], setup.rig)[0] if eyes else None,
            rewp=setup.rewp,
            progress=progress,
        )
    model.save(output)
    print(model.quality.model_dump_json() if as_json else describe(model.quality))
    if figure:
        from ...calibration.figure import draw_summary

        draw_summary(model.quality, figure)
