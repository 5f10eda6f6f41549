"""The demo's trials in the terminal, as any subscriber receives them."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table

from ..clients import Client
from ..learning.tasks import TASKS
from ..learning.tasks.players import wanted_option
from ..schema.events import Event, SteeringEvent, TrialEvent
from ..schema.learner import Steering
from ..schema.sessions import SessionRequest, SessionState, Simulated
from .server import Server

ROWS = 12

Row = dict[str, str]
"""The cells of one trial, by column."""


def watch(server: Server, session: str, linger: bool) -> None:
    """Show trials until the session ends or the user presses Ctrl+C, then sum up."""
    recent: deque[Row] = deque(maxlen=ROWS)
    console = Console(markup=False, highlight=False)
    with suppress(KeyboardInterrupt), Client(server.address) as client:
        with Live(console=console, auto_refresh=False, redirect_stderr=False) as live:
            for row in _rows(client.events(session), client.state(session).request):
                if isinstance(row, str):
                    console.print(row, soft_wrap=True)
                elif console.is_terminal:
                    recent.append(row)
                    live.update(_table(recent), refresh=True)
                else:
                    print("  ".join(f"{column} {cell}" for column, cell in row.items()), flush=True)
        if linger:
            print("The task is over. The dashboard stays until you press Ctrl+C.", file=sys.stderr)
            while True:
                time.sleep(1)
    print(f"\n{_summary(server.service.sessions.state(session))}")


def _rows(events: Iterable[Event], request: SessionRequest) -> Iterator[Row | str]:
    """A row for each trial, and a sentence for each decision."""
    steered = bool(request.task and TASKS[request.task.name].steered)
    seed = request.eeg.simulated.seed if isinstance(request.eeg, Simulated) else 0
    trial = None
    for event in events:
        if isinstance(event, TrialEvent):
            trial = event
            if not steered:
                yield _choice_row(trial)
        elif isinstance(event, SteeringEvent) and trial:
            yield from _steering_rows(trial, event.steering, seed)


def _number(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def _choice_row(trial: TrialEvent) -> Row:
    learner, magnitude = trial.learner, trial.magnitude
    return {
        "Trial": str(trial.trial),
        "Choice": trial.choice or "-",
        "Reward": _number(trial.reward, "g"),
        "EEG: P(better)": _number(trial.valence.p_positive) if trial.valence else trial.status,
        "EEG: |RPE|": _number(magnitude and magnitude.abs_rpe) + (" (weak)" if magnitude and magnitude.weak else ""),
        "RPE": _number(learner and learner.rpe, "+.2f"),
        "Alpha": _number(learner and learner.alpha),
        "Beta": _number(learner and learner.beta, ".1f"),
    }


def _steering_rows(trial: TrialEvent, steering: Steering, seed: int) -> Iterator[Row | str]:
    row = {
        "Trial": str(trial.trial),
        "Shown": trial.choice or "-",
        "Evidence": _number(steering.evidence, "+.2f") if trial.valence else trial.status,
    }
    if policy := steering.policy:
        wanted = wanted_option(list(policy.approval), seed, stimulus=policy.stimulus)
        approval = {f"Likes {option}": _number(rate.value) for option, rate in policy.approval.items()}
        yield row | {"State": policy.stimulus or "-", "Wanted": wanted} | approval
    elif selection := steering.selection:
        posterior = {f"P({option})": _number(p) for option, p in selection.posterior.items()}
        yield row | {"Target": selection.target or "hidden"} | posterior | {"P(none)": _number(selection.p_none)}
        if decision := selection.decision:
            outcome = f"chose {decision.option} (p = {decision.p:.2f})" if decision.option else "chose nothing"
            wanted = wanted_option(list(selection.posterior), seed, round=selection.round)
            yield f"Round {selection.round}: {outcome} after {selection.showings} showings. The person wanted {wanted}."
    else:
        yield row


def _table(rows: Sequence[Row]) -> Table:
    table = Table(title="Simulated participant", caption="Ctrl+C ends the demo", box=box.SIMPLE_HEAD)
    for column in rows[-1]:
        table.add_column(column, justify="right")
    for row in rows:
        table.add_row(*row.values(), style="dim" if "rejected" in row.values() else None)
    return table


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
