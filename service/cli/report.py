"""The command `rewp report`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ...common.errors import InputError
from ...common.threads import use_one_blas_thread
from .options import BidsSessions, Data, Logs, Markers, RigName, Session, Tasks
from .progress import progress_bar


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="REPORT.html", help="Where to write the page.")],
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN...", help="One person's runs or folder, or a folder of sub-* folders."),
    ] = None,
    markers: Markers = None,
    rig: RigName = None,
    logs: Logs = None,
    session: Session = None,
    data: Data = None,
    eyes: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="A recording of cued blinks and saccades; for a group, a file pattern."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Contrast by a column of the trials or of participants.tsv, or by session."
        ),
    ] = None,
    task: Tasks = None,
    ses: BidsSessions = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use. By default, up to 4.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Analyse a group on this Dask cluster.")
    ] = None,
) -> None:
    """Write both papers' analyses as one page, with their numbers as JSON and CSV."""
    if bool(runs) == bool(session):
        raise InputError("Give either recordings (or their folder) or --session ID.")
    if session and (rig or logs or scheduler or task or ses):
        raise InputError("--rig, --log, --task, --ses and --scheduler are for files. Leave them out with --session.")
    use_one_blas_thread()
    from joblib import cpu_count

    options: dict[str, Any] = {"by": by, "jobs": jobs or min(cpu_count(), 4)}
    with progress_bar() as progress:
        if session:
            results = _report_session(session, data, output, markers, eyes, title, progress=progress, **options)
        else:
            from ...analysis.files import report_files

            options |= {"markers": markers, "rig": rig, "logs": logs, "eyes": eyes, "task": task, "ses": ses}
            results = report_files(runs or [], output, title=title, scheduler=scheduler, progress=progress, **options)
    for name, reason in results.get("failed", {}).items():
        print(f"{name} is not included: {reason}", file=sys.stderr)
    for reason in dict.fromkeys(entry["reason"] for entry in results["left_out"]):
        analyses = dict.fromkeys(entry["analysis"] for entry in results["left_out"] if entry["reason"] == reason)
        print(f"Analyses left out ({', '.join(analyses)}): {reason}", file=sys.stderr)
    joins = [message for recording in results["recordings"].values() for message in recording["logs"]]
    for message in joins + results["warnings"]:
        print(message, file=sys.stderr)
    print(*_findings(results), f"Wrote {output}", sep="\n")


def _report_session(
    session: str,
    data: Path | None,
    output: Path,
    markers: Path | None,
    eyes: Path | None,
    title: str | None,
    **options: Any,
) -> dict[str, Any]:
    from ...analysis.report.build import report_people
    from ...streams.runs import open_runs
    from ..settings import Settings
    from ..storage.recording_set import stored_session

    participant, dataset, _ = stored_session(data or Settings().data, session, markers)
    cued = open_runs([dataset.runs[0].path, eyes])[1] if eyes else None
    dataset = replace(dataset, eyes=cued, sessions=[session] * len(dataset.runs))
    return report_people({participant: lambda: dataset}, output, title=title or participant, **options)


def _findings(results: dict[str, Any]) -> list[str]:
    from ...decoders.validity.confounds import qualification

    lines = ["The data are simulated."] if results["simulated"] else []
    for kind in ("sessions", "tasks"):
        if pooled := next((own[kind] for own in results["recordings"].values() if len(own[kind]) > 1), None):
            lines.append(f"The {kind} {', '.join(pooled)} are pooled.")
    for name, peak in results["peaks"].items():
        if peak:
            verdict = f"{1000 * peak['latency']:.0f} ms" if peak["significant"] else "not found"
            edge = ", and rising on beyond this range" if peak["significant"] and peak["on_slope"] else ""
            numbers = f"Az {peak['az']:.3f}, threshold {peak['threshold']:.3f}"
            lines.append(f"{name:<18} {verdict:<10} {numbers}{edge}{qualification(peak['confounds'])}")
    if positivity := results["reward_positivity"]:
        verdict = f"{1000 * positivity['latency']:.0f} ms" if positivity["significant"] else "not found"
        p = positivity["within_stretches"]["p"]
        numbers = f"{positivity['difference']['estimate']:.2f} uV" + ("" if p is None else f", p = {p:.2g}")
        doubts = qualification(positivity["confounds"])
        lines.append(f"reward_positivity  {verdict:<10} {numbers} ({positivity['measure']}){doubts}")
    if contrasts := results["contrasts"]:
        tests = contrasts["tests"]
        found = [test for test in tests if test["significant"]]
        lines.append(
            f"By {contrasts['by']}, {len(found)} of {len(tests)} contrasts are significant{':' if found else '.'}"
        )
        for test in found:
            what = f"{test['contrast']}, {test['term']} of {test['measure']}"
            lines.append(f"  {what}: {test['estimate']:.2f}, corrected p = {test['p_holm']:.2g}")
    return lines
