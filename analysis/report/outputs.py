"""Writing a report's files, without replacing any that are not a report's."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...common.errors import InputError
from ...common.tables import write_csv
from ..person import Person
from ..statistics import Numbers
from .tables import ENDINGS, tables


def prepare(output: Path) -> None:
    """Find out now, and not after the work, if the report cannot be written, or would replace what is not a report."""
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise InputError(f"The report is a page, so {output} cannot hold it. Name a file such as report.html.")
    beside = [_beside(output, ending) for ending in (".json", *ENDINGS)]
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()
        for path in filter(Path.exists, (output, *beside)):
            path.open("ab").close()
    except OSError as error:
        raise InputError(
            f"The report cannot be written at {output} ({error.strerror}). "
            "Close its files in other programs, or choose another place."
        ) from error
    taken = [path for path in (*beside, output) if path.exists() and path.stat().st_size]
    if (
        taken
        and not _is_report(beside[0])
        and not (taken == [output] and b"rewp report</title>" in output.read_bytes())
    ):
        raise InputError(f"{taken[0]} is not from a report, and would be overwritten. Give the page another name.")


def write(output: Path, page: str, results: Numbers, people: Sequence[Person]) -> None:
    """Write the page, and its JSON and CSV files beside it."""
    _beside(output, ".json").write_text(json.dumps(results, allow_nan=False), encoding="utf-8")
    output.write_text(page, encoding="utf-8")
    for ending, table in zip(ENDINGS, tables(results, people), strict=True):
        if table is None:
            _beside(output, ending).unlink(missing_ok=True)  # An earlier report's would pass for this one's.
        else:
            write_csv(table, _beside(output, ending))


def _beside(output: Path, ending: str) -> Path:
    return output.with_name(output.stem + ending)


def _is_report(path: Path) -> bool:
    try:
        return {"format", "rewp", "peaks"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
