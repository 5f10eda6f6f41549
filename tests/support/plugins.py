"""Plug-ins that Python finds as it finds any installed package."""

import os
import shutil


def install(folder, group, name, source, attribute):
    """Put the file `source` in `folder` with an entry point. Returns the environment in which a process finds it."""
    metadata = folder / f"{source.stem}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {source.stem}\nVersion: 1.0\n", encoding="utf-8")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {source.stem}:{attribute}\n", encoding="utf-8")
    shutil.copy(source, folder)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
