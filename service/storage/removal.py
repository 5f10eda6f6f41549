"""Removing files so that a failure is never hidden."""

import shutil
from pathlib import Path


class RemovalError(OSError):
    """Some files are still there. The message is fit to show to a user."""


def remove(path: Path) -> None:
    """Remove a file or a folder, if it exists. It fails if any of it stays, as open files do on Windows."""
    try:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise RemovalError(
            f"{path.parent.name}/{path.name} in the data folder could not be removed: {error.strerror or error}. "
            "Close any program that has its files open, and delete it again."
        ) from error
