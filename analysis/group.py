"""A report on several people, analysed in parallel."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..streams.marker_file import Setup
from .folders import open_folder
from .page import render
from .person import Person, analyse
from .report import prepare, write
from .results import results_of
from .statistics import Numbers

CONNECT_TIMEOUT = 10


@dataclass(frozen=True)
class Finished:
    person: Person
    results: Numbers
    page: str


def group_report(
    folders: Sequence[Path],
    setup: Setup,
    output: Path,
    *,
    title: str = "Group",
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
    with _backend(min(effective_n_jobs(jobs), len(folders)), scheduler):
        work = (delayed(_analyse)(folder.absolute(), setup, eyes, seed) for seed, folder in enumerate(folders))
        for name, outcome in zip(names, Parallel(return_as="generator", batch_size=1)(work), strict=True):
            outcomes[name] = outcome
            progress(0.95 * len(outcomes) / len(folders), f"Finished {name}")
    finished = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Finished)}
    failed = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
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


def _analyse(folder: Path, setup: Setup, eyes: Path | None, seed: int) -> Finished | str:
    """One person's report, or why there is none. Whatever goes wrong with one must not cost the others theirs."""
    try:
        runs, cued = open_folder(folder, setup.rig, eyes)
        person = analyse(folder.name, runs, setup.marker_map, eyes=cued, seed=seed)
        results = results_of([person], person.name)
        return Finished(person, results, render(results, [person]))
    except (InputError, OSError) as error:
        return str(error)
    except Exception as error:
        return f"The analysis failed with {type(error).__name__}: {error}"


@contextmanager
def _backend(jobs: int, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with parallel_config("loky", n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install rewp with its `dask` extra.") from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}). Check its address.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {scheduler} has no workers. Start one with `dask worker`.") from error
        with parallel_config("dask", n_jobs=-1):
            yield
