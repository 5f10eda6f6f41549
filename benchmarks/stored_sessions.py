"""The worst live latency with 2,000 stored sessions, home pages open and figures being drawn, against a bare server.

Simulated EEG, 64 channels at 1,000 Hz. The worst of a run is one trial, so it is noisy: the two conditions take turns
for several rounds, and the medians of their worst latencies are compared.
"""

import argparse
import itertools
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import numpy as np
from live import Amplifiers, Subscriber, header, lab, row

from rewp.service.storage.folder import DataFolder, new_id
from rewp.service.storage.records import SessionRecord
from rewp.service.storage.store import Store

HOME_PAGE = ["/v1/sessions?limit=51&brief=true", "/v1/models?brief=true", "/v1/recordings", "/v1/participants?limit=51"]
"""What the home page asks for every two seconds. The plain listing, which older programs use, is added to it."""
FIGURES_AT_ONCE = 12


def store_sessions(bench, count):
    """Copy one session's record, which has a marker map of 100 labels, as 400 participants' sessions."""
    marker_map = {f"S{code}": {"event": "feedback", "reward": code % 2} for code in range(100)}
    first = bench.client.stop(bench.client.open(loop="behaviour", marker_map=marker_map))
    with closing(Store(DataFolder(bench.folder / "data").database)) as store:
        record = store.get("session", first.id, SessionRecord)
        for number in range(count - 1):
            record.state.id, record.state.participant = new_id(), f"p{number % 400:03}"
            store.put("session", record.state.id, record)


def browse(url, model_file):
    """Each round asks for the figure of a new model, so that it must really be drawn."""
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as http, ThreadPoolExecutor(FIGURES_AT_ONCE) as pool:
        drawing = []
        while True:
            for path in (*HOME_PAGE, "/v1/sessions"):
                http.get(path).raise_for_status()
            if all(each.done() for each in drawing):
                for each in drawing:
                    each.result().raise_for_status()
                model = http.post("/v1/models", content=model_file.read_bytes()).json()["id"]
                drawing = [pool.submit(http.get, f"/v1/models/{model}/figure") for _ in range(FIGURES_AT_ONCE)]
            time.sleep(2)


def latencies(bench, name, seconds, busy):
    with Amplifiers(bench, [name]) as amplifiers:
        id = bench.open(name)
        subscriber = Subscriber(bench.address(id))
        browser = multiprocessing.get_context("spawn").Process(
            target=browse, args=(bench.url, bench.folder / "model.rewp"), daemon=True
        )
        if busy:
            browser.start()
        time.sleep(5)
        amplifiers.trials_for(seconds)
        if busy:
            assert browser.is_alive(), "a request of the home page failed"
            browser.kill()
        bench.client.stop(id)
        return subscriber.latencies_ms(amplifiers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    runs = {False: [], True: []}
    with lab() as bare, lab() as full:
        store_sessions(full, options.sessions)
        for number, busy in itertools.product(range(options.rounds), runs):
            runs[busy].append(latencies(full if busy else bare, f"stored-{number}-{busy}", options.seconds, busy))
    worst = {busy: np.median([run.max() for run in each]) for busy, each in runs.items()}
    header("Server", "Median", "Worst in each round", "Median of the worst")
    for busy, name in ((False, "Bare"), (True, f"{options.sessions:,} sessions, home page, figures")):
        each = ", ".join(f"{run.max():.1f}" for run in runs[busy])
        row(name, f"{np.median(np.concatenate(runs[busy])):.2f} ms", f"{each} ms", f"{worst[busy]:.1f} ms")
    print(f"\nThe worst latency is {worst[True] / worst[False]:.1f} times that of the bare server.")
