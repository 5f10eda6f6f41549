"""Both papers' analyses of one person, as a page with its numbers beside it."""

from collections.abc import Sequence
from pathlib import Path

from joblib import effective_n_jobs

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...schema.markers import MarkerMap
from ...streams.runs import Run
from ..person import analyse
from ..statistics import Numbers
from .outputs import prepare, write
from .page import render
from .results import results_of

MAX_THREADS = 4
"""Each holds a copy of half the trials."""


def report(
    runs: Sequence[Run],
    marker_map: MarkerMap,
    output: Path,
    *,
    title: str | None = None,
    eyes: Run | None = None,
    jobs: int = 1,
    progress: Progress = silent,
) -> Numbers:
    """Write the page at `output`, with a .json and CSV files of the same stem beside it. Returns what the JSON holds.

    `eyes` is a run of cued blinks and saccades. `jobs` counts threads, -1 for every core.
    """
    if not runs:
        raise InputError("There is no recording to report on. Give at least one run.")
    prepare(output)
    name = title or runs[0].name
    threads = min(effective_n_jobs(jobs), MAX_THREADS)
    person = analyse(name, runs, marker_map, eyes=eyes, threads=threads, progress=progress)
    progress(0.95, "Drawing")
    results = results_of([person], name)
    write(output, render(results, [person]), results, [person])
    progress(1, "Done")
    return results
