"""`rewp demo`."""

from typing import Annotated, Literal

import typer

from .progress import progress_bar
from .threads import use_one_blas_thread


def demo(
    trials: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="End with a summary after so many.")] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=1000, help="Times real time.")] = 1,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8420,
    task: Annotated[Literal["reversal", "words"], typer.Option()] = "reversal",
    schedule: Annotated[Literal["paper", "adaptive"], typer.Option(help="For the word task.")] = "adaptive",
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    browser: Annotated[bool, typer.Option("--open", help="Open the dashboard in a browser.")] = False,
) -> None:
    """Calibrate on a simulated participant, then serve them live. It stays on this machine and keeps nothing."""
    use_one_blas_thread()
    import webbrowser

    from ...schema.learner import TaskSettings
    from ..demo import serving, start_participant
    from ..demo_table import watch

    endless = 1_000_000 if task == "reversal" else None
    settings = TaskSettings(
        name=task, schedule=schedule if task == "words" else "paper", seed=seed + 1, trials=trials or endless
    )
    with serving(port) as server:
        with progress_bar() as progress:
            session = start_participant(server.service, settings, seed, speed, progress)
        page = f"{server.address}/#session={session}"
        print(f"Dashboard: {page}", flush=True)
        if browser:
            webbrowser.open(page)
        watch(server, session, linger=trials is None)
