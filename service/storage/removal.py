"""Removing files so that a failure is never hidden."""

import shutil
from pathlib import Path


def remove(path: Path) -> None:
    """Remove a file or a folder, if it exists. Raises OSError if any of it stays, as open files do on Windows."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
