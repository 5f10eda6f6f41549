"""Checks that turn a damaged or hostile file into a message, and keep an upload inside its folder."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from ...common.errors import InputError, NotFoundError
from ...schema.limits import MAX_STREAM_CHANNELS
from ..source import Layout

_MAX_FILE_RATE = 1e6


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a parser's failure into a message. Damaged bytes make parsers fail with every kind of exception."""
    try:
        yield
    except InputError as error:
        if path.name in str(error):
            raise
        raise type(error)(f"{path.name}: {error}") from error
    except OSError as error:
        raise InputError(
            f"{path.name} cannot be read: {error.strerror or error}. Check it, or copy it again."
        ) from error
    except MemoryError as error:
        raise InputError(
            f"{path.name} is damaged, or cannot be read in pieces that fit in memory. Export it again."
        ) from error
    except Exception as error:
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path.name} is damaged, or is not what its name says ({detail}). Copy or export it again."
        ) from error


def confine(path: Path, within: Path | None) -> Path:
    """The path, unless it leads out of the folder `within`."""
    if within is not None and not path.resolve().is_relative_to(within.resolve()):
        raise InputError(f"{path.name} lies outside the uploaded files. Upload every file of the recording together.")
    return path


def companion(main: Path, named: str, within: Path | None) -> Path:
    """The file that a header names, always taken from the header's own folder.

    Headers go on naming the old file after people rename a recording, and Windows ignores letter case.
    """
    name = PureWindowsPath(named.replace("$b", main.stem)).name
    beside = {path.name: path for path in main.parent.iterdir()}
    beside = {key.casefold(): path for key, path in beside.items()} | beside
    # Its own name comes first: a renamed copy's header would otherwise lead to another run's data.
    for wanted in (main.stem + Path(name).suffix, name):
        found = beside.get(wanted) or beside.get(wanted.casefold())
        if found and found != main and confine(found, within).is_file():
            return found
    raise NotFoundError(f"{main.name} needs the file {name[:200]!r} beside it. Keep a recording's files together.")


def check_matlab(path: Path) -> None:
    """Refuse a MATLAB file that takes content from other files, or that would crash the process that reads it."""
    import h5py

    def leads_outside(name: str, link: object) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        node = file[name]
        return (isinstance(node, h5py.Dataset) and bool(node.is_virtual or node.external)) or None

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if file.visititems_links(leads_outside):
                raise InputError(f"{path.name} links to other files. Save it again as one file.")
    else:
        check_no_crash(path, "from scipy.io import loadmat as read")


def check_no_crash(path: Path, importing: str) -> None:
    """Try a compiled reader in another process first, since some damaged files end it in a segmentation fault.

    `importing` is the line of Python that imports it as `read`.
    """
    command = [sys.executable, "-P", "-c", f"import sys; {importing}; read(sys.argv[1])", path]
    if subprocess.run(command, capture_output=True).returncode not in (0, 1):
        raise InputError(f"{path.name} is damaged or incomplete. Copy or export it again.")


def check_channel_count(count: int) -> None:
    if not count:
        raise InputError("It holds no EEG channels. Give a recording of EEG.")
    if not 0 < count <= MAX_STREAM_CHANNELS:
        raise InputError(f"It has {count} channels, and the limit is {MAX_STREAM_CHANNELS}. Export the EEG alone.")


def check_layout(path: Path, layout: Layout) -> None:
    check_channel_count(len(layout.channels))
    if not 0 < layout.rate <= _MAX_FILE_RATE:
        raise InputError(f"{path.name} gives a sampling rate of {layout.rate:g} Hz. Export it again.")
