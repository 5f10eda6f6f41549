"""Running one task for each person in parallel: in local processes, or on the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from .errors import InputError

CONNECT_TIMEOUT = 10
"""Seconds to wait for a Dask scheduler, and then for its first worker."""
Result = TypeVar("Result")


def run_parallel(
    tasks: Mapping[str, Callable[[], Result]], jobs: int, scheduler: str | None = None
) -> Iterator[tuple[str, Result | str]]:
    """Yield each task's name with its result as it finishes, or with a message that says why it failed.

    One task's failure does not stop the others. Tasks and results must be picklable. `jobs` counts processes, or is
    -1 for every core. With the address of a Dask `scheduler`, its workers are used instead.
    """
    waiting = dict(tasks)
    with _backend(min(effective_n_jobs(jobs), len(tasks) or 1), scheduler):
        work = (delayed(_attempt)(name, task) for name, task in tasks.items())
        # Only a worker's death gets past `_attempt`. It takes the other tasks along, so those then go one by one.
        with suppress(Exception):
            outcomes: Any = Parallel(return_as="generator_unordered", batch_size=1)(work)  # pyright: ignore[reportArgumentType]
            for name, outcome in outcomes:
                del waiting[name]
                yield name, outcome
        for name, task in waiting.items():
            try:
                (finished,) = Parallel()([delayed(_attempt)(name, task)])
            except Exception as error:
                finished = name, f"Its process ended ({type(error).__name__}), perhaps for lack of memory."
            yield finished  # pyright: ignore[reportReturnType]


def _attempt(name: str, task: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return name, task()
    except (InputError, OSError) as error:
        return name, str(error)
    except Exception as error:
        return name, f"The analysis failed with {type(error).__name__}: {error}"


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
