"""The command `rewp export`."""

from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from .options import Data, Logs, Markers, RigName, Session
from .progress import print_joins, progress_bar

Label = Annotated[str | None, typer.Option(metavar="NAME", help="Picks among BIDS files, and labels other files.")]


def export(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN...", help="One person's runs or folder. For BIDS, also a folder of sub-* folders."),
    ] = None,
    epochs: Annotated[Path | None, typer.Option(metavar="FILE-epo.fif", help="Write MNE Epochs here.")] = None,
    bids: Annotated[Path | None, typer.Option(metavar="DIR", help="Add to this BIDS data set, or start one.")] = None,
    markers: Markers = None,
    logs: Logs = None,
    rig: RigName = None,
    session: Session = None,
    data: Data = None,
    tmin: Annotated[float, typer.Option(metavar="SECONDS", help="The start of each epoch.")] = -0.2,
    tmax: Annotated[float, typer.Option(metavar="SECONDS", help="The end of each epoch.")] = 0.8,
    sub: Annotated[str | None, typer.Option(metavar="NAME", help="The participant's name in the export.")] = None,
    task: Label = None,
    ses: Label = None,
) -> None:
    """Write the EEG and its trial table for other programs, as MNE Epochs or as BIDS-EEG."""
    if bool(runs) == bool(session):
        raise InputError("Give either recordings (or their folder) or --session ID.")
    if not (epochs or bids):
        raise InputError("Say what to write, with --epochs FILE-epo.fif or --bids DIR.")
    if session and (rig or logs):
        raise InputError("A stored session has its own rig and outcomes. Leave out --rig and --log.")
    from ...analysis.export.epochs import write_epochs
    from ...streams.study import find_study

    if session:
        from ..settings import Settings
        from ..storage.recording_set import stored_session

        participant, dataset, events = stored_session(data or Settings().data, session, markers)
        people = {participant: dataset}
    else:
        tasks, sessions = [task] if task else [], [ses] if ses else []
        study = find_study(
            runs or [], logs=logs or (), tasks=tasks, sessions=sessions, unlabelled=True, any_tasks=not epochs
        )
        if len(study.people) > 1 and (epochs or sub):
            raise InputError("These are several people, but --epochs and --sub are for one. Give one person's runs.")
        people, events = {person.name: person.open(markers, rig) for person in study.people}, None

    with progress_bar() as progress:
        for done, (name, dataset) in enumerate(people.items()):
            progress(done / len(people), f"Exporting {name}")
            print_joins(dataset.runs)
            if epochs:
                written = write_epochs(sub or name, dataset, epochs, span=(tmin, tmax), events=events)
                dropped = ", ".join(dict.fromkeys(reason for reasons in written.drop_log for reason in reasons))
                print(
                    f"Wrote {len(written)} of {len(written.drop_log)} trials to {epochs}"
                    + f" ({dropped})" * bool(dropped)
                )
            if bids:
                from ...analysis.export.bids import write_bids

                for path in write_bids(sub or name, dataset, bids, task=task, session=ses, events=events):
                    print(f"Wrote {path}")
