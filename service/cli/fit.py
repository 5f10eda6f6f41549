"""`rewp fit`, which fits models of learning to a table of choices."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...common.errors import InputError
from ...common.threads import use_one_blas_thread
from ...learning.models import LEARNERS
from .progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from ...learning.fitting.online import Blocks
    from ...learning.fitting.table import Choices
    from ...learning.trial import Trial

PARAMETERS = ["alpha", "beta", "initial_weight", "loss_alpha", "decay"]
ROWS_PER_WORKER = 2_000
"""With fewer, starting a process costs more than it saves."""

FITS_START = b"participant,model,choices,log_likelihood"


def fit(
    choices: Annotated[Path, typer.Argument(metavar="CHOICES.csv", help="A row a trial: options, choice, reward.")],
    online: Annotated[bool, typer.Option("--online", help="Forecast each row from earlier rows, as JSON.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="CSV", help="Also save the fits.")] = None,
    learner: Annotated[str, typer.Option(metavar="|".join(LEARNERS.names()), help="For --online.")] = "default",
    blocks: Annotated[
        Literal["auto", "afresh", "carry"],
        typer.Option(help="Whether values start afresh in each block. By default, whichever fits the choices."),
    ] = "auto",
    markers: Annotated[
        Path | None, typer.Option(metavar="MAP", help="A marker file whose [log] table says which column holds what.")
    ] = None,
) -> None:
    """Fit models of learning to each participant's choices, and compare them."""
    use_one_blas_thread()
    from ...common.tables import write_csv
    from ...learning.fitting.table import read_choices

    if output and online:
        raise InputError("--online prints JSON Lines and saves no fits. Leave out -o, and redirect it with > FILE.")
    if learner != "default" and not online:
        raise InputError("--learner picks the model for --online. Without that, all models are fitted: leave it out.")
    table = _read_mapped(choices, markers) if markers else read_choices(choices)
    if output and (not output.parent.is_dir() or output.is_dir()):
        raise InputError(f"Cannot write {output}. Name a file in a folder that exists.")
    if output and output.is_file() and not _holds_only_fits(output):
        raise InputError(f"-o would overwrite {output.name}, which is not a table of fits. Name another file.")
    for warning in table.warnings:
        _say(f"Warning: {warning}")
    if online:
        _forecast(table, learner, blocks)
        return
    fits = _compare(table, _reading_of_blocks(table) if blocks == "auto" else blocks)
    if output:
        write_csv(fits.round(5), output)
    print(_as_text(fits))


def _read_mapped(path: Path, markers: Path) -> "Choices":
    """Read a task's own log, by the same rules as for `--log`."""
    import pandas as pd

    from ...common.tables import column_key
    from ...learning.fitting.table import choices_in
    from ...streams.logs.rows import read_log
    from ...streams.marker_file import read_setup

    columns = read_setup(markers).log
    if columns is None:
        raise InputError(f'{markers.name} has no [log] table. Add one with lines such as reward = "points".')
    log, rows = read_log(path, columns), []
    for line, fields in zip(log.lines, log.fields, strict=True):
        own = {column_key(name): value for name, value in fields.get("metadata", {}).items()}
        options = fields.get("options", [])
        if "position" in fields and "choice" not in fields:
            if fields["position"] >= len(options):
                raise InputError(f"{path.name}, line {line}: its position is past the options. Count them from 0.")
            fields["choice"] = options[fields["position"]]
        named = {name: getattr(columns, name) for name in ("participant", "block", "stimulus")}
        row = {name: own.get(name if key is None else column_key(key), "") for name, key in named.items()}
        rows.append(row | {name: fields[name] for name in ("stimulus", "choice", "reward") if name in fields})
        rows[-1]["options"] = "|".join(options)
    return choices_in(pd.DataFrame(rows, index=log.lines, dtype=object).fillna("").astype(str), path.name)


def _holds_only_fits(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(FITS_START)) in (b"", FITS_START)


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _each(work: Callable[..., Any], people: "list[list[Trial]]", *arguments: str) -> Iterator[Any]:
    from joblib import Parallel, cpu_count, delayed

    warnings.filterwarnings("ignore", module="joblib")  # It complains when a reader such as `head` stops early.
    workers = max(min(cpu_count(), len(people), sum(map(len, people)) // ROWS_PER_WORKER), 1)
    return iter(Parallel(workers, return_as="generator")(delayed(work)(trials, *arguments) for trials in people))


def _forecast(table: "Choices", learner: str, blocks: "Blocks") -> None:
    from ...learning.fitting.online import forecasts

    finished = _each(forecasts, list(table.people.values()), learner, blocks)
    waiting: dict[str, list[dict[str, Any]]] = {}
    for participant in table.rows:
        if participant not in waiting:
            waiting[participant] = next(finished)[::-1]
        print(json.dumps({"participant": participant, **waiting[participant].pop()}))


def _reading_of_blocks(table: "Choices") -> "Blocks":
    from ...learning.fitting.comparison import lead_of_afresh
    from ...learning.fitting.online import first_reuse

    people = [trials for trials in table.people.values() if first_reuse(trials) is not None]
    if not people:
        return "carry"
    afresh = sum(_each(lead_of_afresh, people)) > 0
    meaning = "start afresh in each block" if afresh else "carry over from block to block"
    _say(f"The choices fit better if values {meaning}, so they do. --blocks overrules this.")
    return "afresh" if afresh else "carry"


def _compare(table: "Choices", blocks: "Blocks") -> "pd.DataFrame":
    import pandas as pd

    from ...learning.fitting.comparison import compare

    results, without = [], []
    with progress_bar() as progress:
        finished = _each(compare, list(table.people.values()), blocks)
        for done, (name, fits) in enumerate(zip(table.people, finished, strict=True), 1):
            progress(done / len(table.people), "Fitting")
            best = min(fits, key=lambda fit: fit["bic"], default=None)
            results += [{"participant": name, "best": each is best, **each} for each in fits]
            without += [] if fits else [name]
    if not results:
        raise InputError(
            "No row has a choice among several options and a reward. Join the options with |, as in A|B, "
            "and give each reward as a number."
        )
    if without:
        _say(f"Left out, with no reward or no choice among several options: {', '.join(without)}")
    columns = ["participant", "model", "choices", "log_likelihood", "bic", "best", *PARAMETERS, "at_bound"]
    return pd.DataFrame(results).reindex(columns=columns)


def _as_text(fits: "pd.DataFrame") -> str:
    def text(table: "pd.DataFrame") -> str:
        rounded = {name: table[name].map("{:.1f}".format) for name in ("log_likelihood", "bic")}
        lines = table.assign(**rounded).to_string(index=False, na_rep="", float_format="{:.3f}".format).splitlines()
        return "\n".join(line.rstrip() for line in lines)

    totals = fits.groupby("model").agg(
        log_likelihood=("log_likelihood", "sum"), bic=("bic", "sum"), best_for=("best", "sum")
    )
    each = text(fits.assign(best=["*" if best else "" for best in fits["best"]]))
    return (
        f"{each}\n\nAll participants (the lower the BIC, the better):\n{text(totals.sort_values('bic').reset_index())}"
    )
