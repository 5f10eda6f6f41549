"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import os
import sys
from importlib import import_module

import typer

from ...common.errors import InputError

COMMANDS = [
    "demo",
    "serve",
    "calibrate",
    "decode",
    "replay",
    "inspect",
    "streams",
    "simulate",
    "fit",
    "report",
    "export",
    "bridge",
]

app = typer.Typer(
    help="Decode reward prediction errors from EEG in real time.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    app.command()(getattr(import_module(f".{name}", __name__), name))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # On Windows, redirected output has the local code page, which cannot hold every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
