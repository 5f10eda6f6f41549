"""A report on several people, analysed in parallel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..common.errors import InputError
from ..common.parallel import run_parallel
from ..common.progress import Progress, silent
from ..streams.marker_file import Setup
from .folders import open_folder, setup_of
from .person import Person, analyse
from .report.outputs import prepare, write
from .report.page import render
from .report.results import results_of
from .statistics import Numbers


@dataclass(frozen=True)
class Finished:
    person: Person
    results: Numbers
    page: str


def group_report(
    folders: Sequence[Path],
    output: Path,
    title: str,
    *,
    markers: Path | None = None,
    rig: str | None = None,
    eyes: Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Numbers:
    """Each folder holds one person's runs. Writes the group's files as `report` does, and each person's in a folder.

    `eyes` is a file pattern that finds each person's eye run. `jobs` counts processes, -1 for every core;
    with the address of a Dask `scheduler`, its workers are used instead, and must see the recordings at the same paths.
    """
    names = [folder.name for folder in folders]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError("Two people's folders have the same name. Give each person once, under a name of their own.")
    if eyes and eyes.is_file() and len(folders) > 1:
        raise InputError(f"Each person needs their own eye run. Give a pattern, such as *{eyes.name}, not one file.")
    prepare(output)
    outcomes: dict[str, Finished | str] = {}
    progress(0, f"Analysing {len(folders)} people")
    tasks = {}
    for seed, folder in enumerate(folders):
        try:
            tasks[folder.name] = partial(_analyse, folder.absolute(), setup_of(folder, markers, rig), eyes, seed)
        except InputError as error:
            outcomes[folder.name] = str(error)
    for name, outcome in run_parallel(tasks, jobs, scheduler):
        outcomes[name] = outcome
        progress(0.95 * len(outcomes) / len(folders), f"Finished {name} ({len(outcomes)} of {len(folders)})")
    finished = {name: outcome for name in names if isinstance(outcome := outcomes[name], Finished)}
    failed = {name: outcome for name in names if isinstance(outcome := outcomes[name], str)}
    if not finished:
        raise InputError(f"Nobody could be analysed. {names[0]}: {failed[names[0]]}")

    progress(0.95, "Drawing")
    own_pages = _write_each(output, finished)
    people = [each.person for each in finished.values()]
    results = results_of(people, title) | {
        "people": {n: each.results for n, each in finished.items()},
        "failed": failed,
    }
    write(output, render(results, people, own_pages), results, people)
    progress(1, "Done")
    return results


def _write_each(output: Path, finished: Mapping[str, Finished]) -> str:
    folder = output.with_name(f"{output.stem}-people")
    folder.mkdir(exist_ok=True)
    for name, each in finished.items():
        write(folder / f"{name}.html", each.page, each.results, [each.person])
    return folder.name


def _analyse(folder: Path, setup: Setup, eyes: Path | None, seed: int) -> Finished:
    runs, cued = open_folder(folder, setup.rig, eyes)
    person = analyse(folder.name, runs, setup.marker_map, eyes=cued, seed=seed)
    results = results_of([person], person.name)
    return Finished(person, results, render(results, [person]))
