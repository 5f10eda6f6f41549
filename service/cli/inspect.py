"""`rewp inspect`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from .options import AsJson, Logs, Markers, RigName

_MOST_LINES = 40


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    as_json: AsJson = False,
    rig: RigName = None,
    markers: Markers = None,
    logs: Logs = None,
) -> None:
    """Show a recording's rate, channels and markers, and how well a log fits it."""
    from ...streams.files import open_recording
    from ...streams.files.summary import summarise
    from ...streams.marker_file import read_setup

    setup = read_setup(markers, rig)
    summary = summarise(open_recording(file, rig=setup.rig), setup.rig)
    if logs and (join := setup.open_runs(file, logs)[0].join):
        summary["log"] = join.message
    print(json.dumps(summary, allow_nan=False) if as_json else _as_text(file, summary))


def _as_text(file: Path, summary: dict[str, Any]) -> str:
    rate, samples = summary["rate"], summary["samples"]
    simulated = ", simulated" if summary["simulated"] else ""
    lines = [f"{file.name}: {samples:,} samples at {rate:g} Hz ({samples / rate:,.1f} s){simulated}", ""]

    channels = summary["channels"] + summary["auxiliary"]
    width = max(7, *(len(channel["name"]) for channel in channels))
    lines.append(f"{'Channel':{width}}  {'Kind':10}  {'SD (uV)':>10}")
    for channel in channels:
        sd = "" if channel["sd_uv"] is None else f"{channel['sd_uv']:,.1f}"
        lines.append(f"{channel['name']:{width}}  {channel['kind']:10}  {sd:>10}".rstrip())

    counts = Counter(marker["label"] for marker in summary["markers"])
    first = {marker["label"]: marker["onset"] for marker in reversed(summary["markers"])}
    lines += ["", f"{'Count':>7}  {'First (s)':>9}  Marker" if counts else "No markers."]
    for label, count in sorted(counts.most_common(_MOST_LINES)):
        onset = "" if first[label] is None else f"{first[label]:.3f}"
        lines.append(f"{count:7}  {onset:>9}  {label[:100]}")
    if len(counts) > _MOST_LINES:
        lines.append(f"and {len(counts) - _MOST_LINES} rarer labels, which --json lists")
    if "log" in summary:
        lines += ["", summary["log"]]
    if summary["problems"]:
        lines += ["", *summary["problems"]]
    # A file's text must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
