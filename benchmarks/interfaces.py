"""Every command, route and client call, at a usual size and at ten times that.

The usual size is 300 simulated trials of 64 channels at 250 Hz. Routes are timed through the Python client, and by
plain requests where it has no call. Cheap calls give their median.
"""

import argparse
import statistics
import subprocess
import sys
import time

import httpx
from live import REWP, header, lab, row
from stored_sessions import store_sessions

STORED_SESSIONS = (200, 2000)


def seconds(call, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments, repeats=1):
    return seconds(lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True), repeats)


def commands(folder, trials):
    run, model = folder / "run-1.vhdr", folder / "model.rewp"
    mapped = run, "--markers", folder / "markers.toml"
    for name, arguments in {
        "simulate": ("-o", folder, "--runs", 1, "--trials", trials, "--channels", 64),
        "inspect": (run,),
        "calibrate": (*mapped, "-o", model),
        "decode --model": (model, *mapped),
        "decode": mapped,
        "fit": (folder / "choices.csv",),
        "fit --online": (folder / "choices.csv",),
        "report": (*mapped, "-o", folder / "report.html"),
    }.items():
        yield f"`rewp {name}`", command(REWP, *name.split(), *arguments)


def calls(bench, folder):
    client, made = bench.client, {}

    def once(name, call):
        return name, seconds(lambda: made.update({name: call()}))

    def to_its_end(session):
        return session.id, sum(1 for _ in client.events(session))

    def get(path):
        return lambda: http.get(path).raise_for_status()

    yield once("upload", lambda: client.upload(*folder.glob("run-1.*"), folder / "markers.toml").id)
    yield once("calibrate", lambda: client.calibrate(recordings=[made["upload"]]).model)
    replay = {"eeg": {"recording": made["upload"], "speed": 10_000}, "model": made["calibrate"]}
    yield once("replay to its end", lambda: to_its_end(client.open(**replay)))
    id = made["replay to its end"][0]
    yield once("decode again", lambda: to_its_end(client.decode(id)))
    yield once("export epochs", lambda: client.export(folder / "trials-epo.fif", sessions=[id]))
    yield once("export BIDS", lambda: client.export(folder / "bids.zip", "bids", sessions=[id]))
    with httpx.Client(base_url=bench.url, trust_env=False, timeout=120) as http:
        yield once("model figure", get(f"/v1/models/{made['calibrate']}/figure"))
        for name, call in {
            "events, all": lambda: list(client.events(id)),
            "trials, as JSON": get(f"/v1/sessions/{id}/trials"),
            "trials, as a DataFrame": lambda: client.trials(id),
            "download trials.csv": lambda: client.download(id, "trials.csv", folder / "trials.csv"),
            "download log.csv": lambda: client.download(id, "log.csv", folder / "log.csv"),
            "download recording": lambda: client.download(id, "recording", folder / "recording.xdf"),
            "download model": lambda: client.download(id, "model", folder / "last.rewp"),
            "upload model": lambda: client.upload_model(folder / "model.rewp"),
            "state": lambda: client.state(id),
            "sessions": client.sessions,
            "models": client.models,
            "averages": lambda: client.averages(id),
            "knowledge": lambda: client.knowledge(id),
            "note": lambda: client.note(id, "text"),
            "metrics": get("/metrics"),
        }.items():
            yield name, seconds(call, 5)
    yield once("delete", lambda: client.delete(id))


def catalog(bench, sessions):
    """The calls whose cost could grow with what is stored, as the number of sessions grows."""
    client = bench.client
    store_sessions(bench, sessions - len(client.sessions()))
    client.save_setup("timed", loop="behaviour")
    with httpx.Client(base_url=bench.url, trust_env=False, timeout=120) as http:
        for name, call in {
            "all sessions, as JSON": lambda: http.get("/v1/sessions").raise_for_status(),
            "all sessions, as objects": client.sessions,
            "a page of 50 sessions": lambda: http.get("/v1/sessions?limit=50&brief=true").raise_for_status(),
            "search sessions": lambda: client.sessions(search="nobody"),
            "participants": client.participants,
            "one participant": lambda: client.participant("p001"),
            "open from a set-up, and stop": lambda: client.stop(client.open("timed")),
        }.items():
            yield name, seconds(call, 3)
    yield "delete a participant", seconds(lambda: client.delete_participant("p001"))


def closed_loop(client, trials):
    id = client.open(loop="behaviour", task={"name": "reversal", "trials": trials + 1}).id

    def one_trial():
        item = client.next(id)
        choice = item.options[0]
        client.mark(id, event="feedback", options=item.options, choice=choice, reward=item.rewards[choice])

    yield "next and mark", seconds(one_trial, trials)
    yield "stop", seconds(lambda: client.stop(id))
    yield "continue", seconds(lambda: client.carry_on(id))
    client.stop(id)  # A live session would slow down the next size's jobs, as it is meant to.


def start_and_speed(bench):
    run = bench.folder / "run"
    duration = bench.client.upload(*run.glob("run-1.*")).runs[0].seconds
    mapped = run / "run-1.vhdr", "--markers", run / "markers.toml"
    numpy = command(sys.executable, "-c", "import numpy", repeats=9)
    print(f"`rewp --help` takes {command(REWP, '--help', repeats=9) / numpy:.1f} times as long as importing NumPy.")
    for name, model in (("a model", ("--model", bench.folder / "model.rewp")), ("none", ())):
        speed = duration / command(REWP, "decode", *mapped, *model, repeats=5)
        print(
            f"`rewp decode` of {duration / 60:.0f} min, 64 channels at 1,000 Hz, with {name}: {speed:.0f}x real time."
        )


def table(titles, columns):
    print()
    header("", *titles)
    for name in columns[0]:
        row(name, *(f"{c[name]:.1f} s" if c[name] >= 1 else f"{1e3 * c[name]:.0f} ms" for c in columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="*", default=[300, 3000])
    sizes, columns = parser.parse_args().trials, []
    with lab(trials=300) as bench:
        start_and_speed(bench)
        for trials in sizes:
            folder = bench.folder / str(trials)
            columns.append(dict([*commands(folder, trials), *calls(bench, folder), *closed_loop(bench.client, trials)]))
        stored = [dict(catalog(bench, sessions)) for sessions in STORED_SESSIONS]
    table([f"{trials:,} trials" for trials in sizes], columns)
    table([f"{sessions:,} stored sessions" for sessions in STORED_SESSIONS], stored)
