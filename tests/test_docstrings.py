"""The examples in the source run."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = [path for package in ROOT.glob("*/__init__.py") for path in sorted(package.parent.rglob("*.py"))]
WITH_EXAMPLES = [path.relative_to(ROOT) for path in SOURCES if ">>>" in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", sorted(WITH_EXAMPLES), ids=str)
def test_examples(path):
    failed, tried = doctest.testmod(import_module(".".join(["rewp", *path.with_suffix("").parts])))
    assert tried
    assert not failed
