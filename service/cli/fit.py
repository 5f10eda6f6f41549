"""rewp fit"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...common.errors import InputError
from .progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

PARAMETERS = ["alpha", "beta", "initial_weight", "loss_alpha", "decay"]


def fit(
    choices: Annotated[Path, typer.Argument(metavar="CHOICES.csv", help="A row a trial: options, choice, reward.")],
    online: Annotated[bool, typer.Option("--online", help="Forecast each row from earlier rows, as JSON.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="CSV", help="Also save the fits.")] = None,
    learner: Annotated[Literal["default", "philiastides", "williams"], typer.Option(help="For --online.")] = "default",
    blocks: Annotated[
        Literal["auto", "afresh", "carry"],
        typer.Option(help="Whether values start afresh in each block. By default, whichever fits the choices."),
    ] = "auto",
) -> None:
    """Fit models of learning to each participant's choices, and compare them."""
    import pandas as pd

    from ...common.tables import write_csv
    from ...learning.comparison import compare, reading_of_blocks
    from ...learning.online import follow
    from ...learning.table import read_choices

    if output and online:
        raise InputError("--online prints JSON Lines and saves no fits. Leave out -o, and redirect it with > FILE.")
    if learner != "default" and not online:
        raise InputError("--learner picks the model for --online. Without that, all models are fitted: leave it out.")
    rows = read_choices(choices)
    if output and (not output.parent.is_dir() or output.is_dir()):
        raise InputError(f"Cannot write {output}. Name a file in a folder that exists.")
    if output and output.exists() and output.samefile(choices):
        raise InputError(f"-o would overwrite {choices.name} itself. Name another file.")
    people = {}
    for row in rows:
        people.setdefault(row.participant, []).append(row.trial)

    if online:
        estimates = {name: follow(trials, learner, blocks) for name, trials in people.items()}
        for row in rows:
            estimate = next(estimates[row.participant])
            fields = estimate.model_dump() if estimate else {"p_options": {}}
            print(json.dumps({"participant": row.participant, "choice": row.trial.choice, **fields}))
        return

    if blocks == "auto" and (reading := reading_of_blocks(list(people.values()))):
        meaning = "start afresh in each block" if reading == "afresh" else "carry over from block to block"
        print(f"The choices fit better if values {meaning}, so they do. --blocks overrules this.", file=sys.stderr)
        blocks = reading
    results, without = [], []
    with progress_bar() as progress:
        for done, (name, trials) in enumerate(people.items()):
            progress(done / len(people), f"Fitting {name}")
            fits = compare(trials, blocks)
            results += [{"participant": name, **each} for each in fits]
            without += [] if fits else [name]
    if not results:
        raise InputError(f"No row of {choices.name} has a choice among several options. Join them with |, as in A|B.")
    if without:
        print(f"Left out, with no choice among several options: {', '.join(without)}", file=sys.stderr)
    columns = ["participant", "model", "choices", "log_likelihood", "bic", *PARAMETERS, "at_bound"]
    table = pd.DataFrame(results).reindex(columns=columns)
    table.insert(5, "best", table.index.isin(table.groupby("participant")["bic"].idxmin()))
    if output:
        write_csv(table.round(5), output)
    print(_as_text(table))


def _as_text(table: "pd.DataFrame") -> str:
    fits = table.assign(best=["*" if best else "" for best in table["best"]])
    fits = fits.to_string(index=False, na_rep="", float_format="{:.3f}".format, formatters=_ROUNDED)
    totals = table.groupby("model").agg(
        log_likelihood=("log_likelihood", "sum"), bic=("bic", "sum"), best_for=("best", "sum")
    )
    totals = totals.sort_values("bic").reset_index().to_string(index=False, formatters=_ROUNDED)
    return f"{fits}\n\nAll participants (the lower the BIC, the better):\n{totals}"


_ROUNDED = {"log_likelihood": "{:.1f}".format, "bic": "{:.1f}".format}
