"""Running the installed command."""

import json
import os
import shutil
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


def install_plugin(folder, group, name, source, attribute):
    """Put the file `source` in `folder` with an entry point. Returns the environment in which a process finds it."""
    metadata = folder / f"{source.stem}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {source.stem}\nVersion: 1.0\n", encoding="utf-8")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {source.stem}:{attribute}\n", encoding="utf-8")
    shutil.copy(source, folder)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
