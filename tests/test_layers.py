"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROWS = ["schema", "common", "clients", "decoders learning", "engine", "streams", "calibration", "analysis", "service"]
HEIGHT = {folder: height for height, row in enumerate(ROWS) for folder in row.split()}


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(path.relative_to(ROOT).parts):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("folder", list(HEIGHT)[1:])
def test_a_folder_imports_only_from_below(folder):
    imported = {name for path in (ROOT / folder).rglob("*.py") for name in imported_folders(path)}
    allowed = {"schema"} if folder == "clients" else {name for name in HEIGHT if HEIGHT[name] < HEIGHT[folder]}
    assert imported
    assert imported <= allowed


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("rewp.service.cli", "numpy pydantic fastapi"), ("rewp.service.server", "mne matplotlib sklearn statsmodels")],
)
def test_heavy_libraries_are_loaded_only_where_they_are_used(module, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & set(heavy.split())
