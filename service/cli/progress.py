"""What commands show on standard error while they work."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...common.progress import Progress

if TYPE_CHECKING:
    from ...streams.runs import Run


def print_joins(runs: Iterable["Run"]) -> None:
    """Say how well each run's log fitted its triggers."""
    for run in runs:
        if run.join:
            print(run.join.message, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda done, step: bar.update(task, completed=done, description=step)
