"""The demo's trials in the terminal, as any subscriber receives them."""

import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table

from ..clients import Client
from ..schema.events import TrialEvent
from ..schema.sessions import SessionState
from .server import Server

ROWS = 12
COLUMNS = ("Trial", "Choice", "Reward", "EEG: P(better)", "EEG: |RPE|", "RPE", "Alpha", "Beta")


def watch(server: Server, session: str, linger: bool) -> None:
    """Show trials until the session ends or the user presses Ctrl+C, then sum up."""
    recent: deque[TrialEvent] = deque(maxlen=ROWS)
    console = Console(markup=False, highlight=False)
    with suppress(KeyboardInterrupt), Client(server.address) as client:
        with Live(console=console, auto_refresh=False, redirect_stderr=False) as live:
            for event in client.events(session):
                if isinstance(event, TrialEvent):
                    recent.append(event)
                    if console.is_terminal:
                        live.update(_table(recent), refresh=True)
                    else:
                        print(_line(event), flush=True)
        if linger:
            print("The task is over. The dashboard stays until you press Ctrl+C.", file=sys.stderr)
            while True:
                time.sleep(1)
    print(f"\n{_summary(server.service.sessions.state(session))}")


def _cells(trial: TrialEvent) -> list[str]:
    def number(value: float | None, form: str = ".2f") -> str:
        return "-" if value is None else format(value, form)

    learner = trial.learner
    return [
        str(trial.trial),
        trial.choice or "-",
        number(trial.reward, "g"),
        number(trial.valence.p_positive) if trial.valence else trial.status,
        number(trial.magnitude and trial.magnitude.abs_rpe)
        + (" (weak)" if trial.magnitude and trial.magnitude.weak else ""),
        number(learner and learner.rpe, "+.2f"),
        number(learner and learner.alpha),
        number(learner and learner.beta, ".1f"),
    ]


def _table(trials: Iterable[TrialEvent]) -> Table:
    table = Table(title="Simulated participant", caption="Ctrl+C ends the demo", box=box.SIMPLE_HEAD)
    for column in COLUMNS:
        table.add_column(column, justify="right")
    for trial in trials:
        table.add_row(*_cells(trial), style="dim" if trial.status == "rejected" else None)
    return table


def _line(trial: TrialEvent) -> str:
    return "  ".join(f"{column} {cell}" for column, cell in zip(COLUMNS, _cells(trial), strict=True))


def _summary(state: SessionState) -> str:
    lines = [f"{state.trials} trials of simulated EEG, {state.rejected} rejected."]
    if score := state.decoder and state.decoder.running:
        verdict = "beats chance" if score.beats_chance else "not shown to beat chance"
        lines.append(
            f"Valence AUC over the last {score.trials}, which the model never saw: {score.auc:.2f} "
            f"(95% interval {score.low:.2f} to {score.high:.2f}), {verdict}."
        )
    if state.health.latency is not None:
        lines.append(f"Median time from a trial's last sample to its event: {1000 * state.health.latency:.2f} ms.")
    return "\n".join(lines)
