"""`rewp demo`, which shows a whole session with a simulated participant."""

from typing import Annotated, Literal

import typer

from ...common.threads import use_one_blas_thread
from ...learning.tasks import DEFAULT_TASK, TASKS
from .progress import progress_bar


def demo(
    trials: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="End with a summary after so many. For choose, the most in one round."),
    ] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=1000, help="Times real time.")] = 1,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8420,
    task: Annotated[str, typer.Option(metavar="|".join(TASKS.names()))] = DEFAULT_TASK,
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

    given = {"name": task, "seed": seed + 1, **TASKS[task].demo_settings}
    if trials:
        given["trials"] = trials
    if TASKS[task].settings_type.teaches:
        given["schedule"] = schedule
    settings = TaskSettings.model_validate(given)
    with serving(port) as server:
        with progress_bar() as progress:
            session = start_participant(server.service, settings, seed, speed, progress)
        page = f"{server.address}/#session={session}"
        print(f"Dashboard: {page}", flush=True)
        if browser:
            webbrowser.open(page)
        watch(server, session, linger=trials is None)
