"""A progress bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...common.progress import Progress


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
