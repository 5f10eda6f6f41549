"""Running the installed command."""

import json
import subprocess
import sys
from pathlib import Path

REWP = Path(sys.executable).with_name("rewp")


def rewp(*arguments, check=True, **options):
    """Run it to the end. Whatever happens, the user must not see a traceback."""
    done = subprocess.run([REWP, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def decode(*arguments):
    """The `trial` events of `rewp decode`."""
    events = map(json.loads, rewp("decode", *arguments).stdout.splitlines())
    return [event for event in events if event["type"] == "trial"]
