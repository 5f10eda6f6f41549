"""Making a report: analyse each person, pool their results, and write the files."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from joblib import effective_n_jobs

from ...common.errors import InputError
from ...common.parallel import run_parallel
from ...common.progress import Progress, silent
from ...streams.study import Dataset
from ..person import Person, analyse
from ..statistics import Numbers
from .outputs import prepare, write
from .page import render
from .results import results_of

MAX_THREADS = 4
"""For one person's sweep. Each thread holds a copy of the training trials, so more would cost too much memory."""

Opener = Callable[[], Dataset]
"""Opens one person's runs. For a group it is called in another process, so it must be picklable."""


@dataclass(frozen=True)
class PersonReport:
    person: Person
    results: Numbers
    page: str


def report_people(
    people: Mapping[str, Opener],
    output: Path | None,
    *,
    title: str,
    group: bool = False,
    by: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Numbers:
    """Write the page at `output`, with JSON and CSV files of the same stem beside it. Returns what the JSON holds.

    `by` names a column whose levels are contrasted. Several people make a group's report, and so does one with `group`.
    Each of them also gets their own files. `jobs` counts cores, or is -1 for all. With the address of a Dask
    `scheduler`, its workers analyse a group's people, and must see the recordings at the same paths.
    """
    if output:
        prepare(output)
    if group or len(people) > 1:
        return _report_group(people, output, title, by, jobs, scheduler, progress)
    if scheduler:
        raise InputError("A scheduler shares out the people of a group. Leave it out for one person.")
    (opener,) = people.values()
    threads = min(effective_n_jobs(jobs), MAX_THREADS)
    own = _report_person(title, opener, by, draw=bool(output), threads=threads, progress=progress)
    if output:
        write(output, own.page, own.results, [own.person])
    progress(1, "Done")
    return own.results


def _report_group(
    people: Mapping[str, Opener],
    output: Path | None,
    title: str,
    by: str | None,
    jobs: int,
    scheduler: str | None,
    progress: Progress,
) -> Numbers:
    progress(0, f"Analysing {len(people)} people")
    tasks = {
        name: partial(_report_person, name, people[name], by, draw=bool(output), seed=seed)
        for seed, name in enumerate(people)
    }
    outcomes: dict[str, PersonReport | str] = {}
    for name, outcome in run_parallel(tasks, jobs, scheduler):
        outcomes[name] = outcome
        progress(0.95 * len(outcomes) / len(people), f"Finished {name} ({len(outcomes)} of {len(people)})")
    _refuse_other_settings({name: outcomes[name] for name in people})
    finished = {name: outcome for name in people if isinstance(outcome := outcomes[name], PersonReport)}
    failed = {name: outcome for name in people if isinstance(outcome := outcomes[name], str)}
    if not finished:
        name, reason = next(iter(failed.items()))
        raise InputError(f"Nobody could be analysed. {name}: {reason}")

    progress(0.95, "Drawing")
    analysed = [own.person for own in finished.values()]
    results = results_of(analysed, title, by)
    results |= {"people": {name: own.results for name, own in finished.items()}, "failed": failed}
    if output:
        folder = output.with_name(f"{output.stem}-people")
        folder.mkdir(exist_ok=True)
        pages = dict(zip(finished, _file_names(list(finished)), strict=True))
        for name, own in finished.items():
            write(folder / pages[name], own.page, own.results, [own.person])
        links = {name: f"{folder.name}/{page}" for name, page in pages.items()}
        write(output, render(results, analysed, links), results, analysed)
    progress(1, "Done")
    return results


def _file_names(names: list[str]) -> list[str]:
    """A page's name for each person. A participant's code may hold anything, and differ from another only in case."""
    stems = [re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", name)[:100] for name in names]
    alike = len({stem.casefold() for stem in stems}) < len(stems)
    return [f"{number}-" * alike + f"{stem}.html" for number, stem in enumerate(stems, 1)]


def _refuse_other_settings(outcomes: Mapping[str, PersonReport | str]) -> None:
    """People may have marker maps of their own, but results from different windows or filters cannot be pooled."""
    settings = {
        name: [own.person.provenance["settings"][table] for table in ("rewp", "report")]
        for name, own in outcomes.items()
        if isinstance(own, PersonReport)
    }
    names = list(settings)
    if other := next((name for name in names if settings[name] != settings[names[0]]), None):
        raise InputError(f"{names[0]} and {other} have different [rewp] or [report] settings. Give everyone the same.")


def _report_person(
    name: str,
    opener: Opener,
    by: str | None,
    *,
    draw: bool,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> PersonReport:
    person = analyse(name, opener(), by=by, seed=seed, threads=threads, progress=progress)
    progress(0.95, "Drawing")
    results = results_of([person], name, by)
    return PersonReport(person, results, render(results, [person]) if draw else "")
