"""Telling the logs in a folder from its recordings, marker map and other files."""

import re
from pathlib import Path

from ...common.errors import InputError
from ...schema.logs import LogColumns
from ..files.formats import is_main_file, visible_files
from ..marker_file import is_marker_map
from .fields import named_keys
from .formats import SUFFIXES, read_log_table

_NO_LOG = re.compile(
    r"(.*[_.-])?(events|channels|electrodes|scans|sessions|participants)\.(tsv|json)"
    r"|.*_(eeg|coordsystem)\.json|dataset_description\.json|(readme|license|changes).*|(truth|choices)\.csv",
    re.IGNORECASE,
)
"""The tables of BIDS, and those that `rewp simulate` writes."""


def find_logs(folder: Path, columns: LogColumns | None = None) -> list[Path]:
    """The logs in a folder and below it, in natural order. If `columns` names any columns, a log has one of them."""
    wanted = set(named_keys(columns))
    return [
        path
        for path in visible_files(folder)
        if (found := log_columns(path, columns)) and (not wanted or wanted & found.keys())
    ]


def log_columns(path: Path, columns: LogColumns | None = None) -> dict[str, str]:
    """A log's column names by their keys. Empty for a file that is no log."""
    if path.suffix.lower() not in SUFFIXES or _NO_LOG.fullmatch(path.name) or not path.is_file():
        return {}
    if is_marker_map(path) or is_main_file(path):
        return {}
    try:
        table = read_log_table(path, named_keys(columns))
    except InputError:
        return {}
    return {key: table.attrs["names"][key] for key in table} if len(table) > 1 and len(table.columns) > 1 else {}
