"""rewp report"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ...common.errors import InputError
from ...common.progress import Progress
from .options import Markers, RigName
from .progress import progress_bar


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="REPORT.html", help="Where to write the page.")],
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN...", help="One person's runs or folder, or a folder of sub-* folders."),
    ] = None,
    markers: Markers = None,
    rig: RigName = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="A stored session, instead of runs.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="The data folder of `rewp serve`.")] = None,
    eyes: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="A recording of cued blinks and saccades; for a group, a file pattern."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use. By default, up to 4.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Analyse a group on this Dask cluster.")
    ] = None,
) -> None:
    """Write both papers' analyses as one page, with their numbers as JSON and CSV."""
    if bool(runs) == bool(session):
        raise InputError("Give either recordings (or their folder) or --session ID.")
    if session and (rig or scheduler):
        raise InputError("A stored session has its own rig, and is one person. Leave out --rig and --scheduler.")
    from joblib import cpu_count

    options: dict[str, Any] = {"markers": markers, "eyes": eyes, "title": title, "jobs": jobs or min(cpu_count(), 4)}
    with progress_bar() as progress:
        if session:
            results = _report_session(session, data, output, progress=progress, **options)
        else:
            from ...analysis.files import report_files

            results = report_files(runs or [], output, rig=rig, scheduler=scheduler, progress=progress, **options)
    for name, reason in results.get("failed", {}).items():
        print(f"{name} is not included: {reason}", file=sys.stderr)
    for reason in dict.fromkeys(entry["reason"] for entry in results["left_out"]):
        analyses = dict.fromkeys(entry["analysis"] for entry in results["left_out"] if entry["reason"] == reason)
        print(f"Left out ({', '.join(analyses)}): {reason}", file=sys.stderr)
    for name, recording in results["recordings"].items():
        if recording["blinks"] and recording["blinks"]["differ"]:
            print(f"In {name}, blinks follow the outcome, and may pass for valence.", file=sys.stderr)
    print(*_findings(results), f"Wrote {output}", sep="\n")


def _report_session(
    session: str,
    data: Path | None,
    output: Path,
    *,
    markers: Path | None,
    eyes: Path | None,
    title: str | None,
    jobs: int,
    progress: Progress,
) -> dict[str, Any]:
    from ...streams.marker_file import Setup, read_setup
    from ...streams.runs import open_runs
    from ...streams.study import Dataset
    from ..settings import Settings
    from ..storage.recording_set import stored_session

    runs, marker_map, participant = stored_session(data or Settings().data, session)
    marker_map = read_setup(markers).marker_map if markers else marker_map
    cued = open_runs([runs[0].path, eyes])[1] if eyes else None
    from ...analysis.report.build import report_people

    people = {participant: lambda: Dataset(runs, Setup(marker_map), cued)}
    return report_people(people, output, title=title or participant, jobs=jobs, progress=progress)


def _findings(results: dict[str, Any]) -> list[str]:
    lines = ["The data are simulated."] if results["simulated"] else []
    for name, peak in results["peaks"].items():
        if peak:
            verdict = f"{1000 * peak['latency']:.0f} ms" if peak["significant"] else "not found"
            edge = ", and rising on beyond this range" if peak["significant"] and peak["on_slope"] else ""
            lines.append(f"{name:<18} {verdict:<10} Az {peak['az']:.3f}, threshold {peak['threshold']:.3f}{edge}")
    if positivity := results["reward_positivity"]:
        test = positivity["difference"]
        verdict = f"{1000 * positivity['latency']:.0f} ms" if positivity["significant"] else "not found"
        chance = "" if test["p"] is None else f", p = {test['p']:.2g}"
        lines.append(f"reward_positivity  {verdict:<10} {test['estimate']:.2f} uV{chance}")
    return lines
