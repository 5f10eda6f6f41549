"""What the dashboard costs in Chromium, in a usual session and in one with 256 channels and 5,000 trials.

Each session is filled with trials of pushed noise, and then runs in real time with a feedback every second. The page
shows all trials at once, which is its heaviest view. Chromium draws without a GPU.
"""

import argparse
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from rewp.clients import Client

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.amplifier import CAP, noise
from support.browser import chromium, visit
from support.server import Server, until

RATE, BLOCK = 1000, 50
WATCH_SECONDS = 10

FRAMES = """(seconds) => new Promise((resolve) => {
    const times = [];
    const frame = (time) => {
        times.push(time);
        time < times[0] + 1000 * seconds ? requestAnimationFrame(frame) : resolve(times);
    };
    requestAnimationFrame(frame);
})"""


@contextmanager
def running_session(client, channels, trials):
    names = [*CAP, *(f"E{number}" for number in range(len(CAP), channels))]
    session = client.open(participant="noise", eeg={"ingest": {"rate": RATE, "channels": names}})
    eeg, random, done = noise(10, channels, RATE), np.random.default_rng(0), threading.Event()
    with client.sender(session) as sender:
        start = time.perf_counter() - trials * BLOCK / RATE

        def send(block, with_feedback):
            end = start + (block + 1) * BLOCK / RATE
            sender.push(np.take(eeg, range(block * BLOCK, (block + 1) * BLOCK), axis=0, mode="wrap"), end)
            if with_feedback:
                choice, reward = random.choice(["A", "B"]).item(), random.integers(2).item()
                sender.mark(event="feedback", options=["A", "B"], choice=choice, reward=reward, stamp=end)

        def stream():
            nonlocal start
            start, block = time.perf_counter() - trials * BLOCK / RATE, trials
            while not done.wait(start + (block + 1) * BLOCK / RATE - time.perf_counter()):
                send(block, block % (RATE // BLOCK) == 0)
                block += 1

        for block in range(trials):
            send(block, True)
            if block % 100 == 99:
                sender.flush(600)
        until(lambda: client.state(session).trials >= trials - 20, 600)
        (amplifier := threading.Thread(target=stream)).start()
        try:
            until(lambda: client.state(session).trials >= trials + 3, 600)
            yield session
        finally:
            done.set()
            amplifier.join()
    client.stop(session)


def share_of_a_core(seconds_used, work):
    before, start = seconds_used(), time.perf_counter()
    result = work()
    return (seconds_used() - before) / (time.perf_counter() - start), result


def measure(server, browser, session, trials):
    def service_seconds():
        return sum(psutil.Process(server.process.pid).cpu_times()[:2])

    def metric(name):
        return next(each["value"] for each in tools.send("Performance.getMetrics")["metrics"] if each["name"] == name)

    unwatched, _ = share_of_a_core(service_seconds, lambda: time.sleep(WATCH_SECONDS))
    page = visit(browser, "about:blank", reduced_motion="no-preference")
    tools, received = page.context.new_cdp_session(page), []
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    blank = np.diff(page.evaluate(FRAMES, WATCH_SECONDS / 2))
    start = time.perf_counter()
    page.goto(f"{server.url}/#session={session.id}")
    page.locator(".reading").wait_for()
    loaded = time.perf_counter() - start
    assert int(page.locator(".tile[aria-label=Trials] strong").inner_text().replace(",", "")) >= trials
    page.get_by_label("Trials shown").select_option("All")
    time.sleep(1)
    watched, (busy, _) = share_of_a_core(
        service_seconds, lambda: share_of_a_core(lambda: metric("TaskDuration"), lambda: time.sleep(WATCH_SECONDS))
    )
    gaps = np.diff(page.evaluate(FRAMES, WATCH_SECONDS))
    tools.on("Network.webSocketFrameReceived", lambda frame: received.append(len(frame["response"]["payloadData"])))
    tools.send("Network.enable")
    page.wait_for_timeout(3000)
    tools.send("HeapProfiler.collectGarbage")
    figures = {
        "Reload until the last trial shows (s)": f"{loaded:.1f}",
        "Frames a second (an empty page's)": f"{1000 / gaps.mean():.0f} ({1000 / blank.mean():.0f})",
        "Frame gap, 99th percentile, ms (the same)": f"{np.percentile(gaps, 99):.0f} ({np.percentile(blank, 99):.0f})",
        "Page's main thread (share of a core)": f"{busy:.0%}",
        "Page's heap (MB)": f"{metric('JSHeapUsedSize') / 1e6:.0f}",
        "Websocket traffic (kB/s)": f"{sum(received) / 3e3:.0f}",
        "Service, unwatched (share of a core)": f"{unwatched:.0%}",
        "Service, watched (share of a core)": f"{watched:.0%}",
    }
    assert not page.errors, page.errors
    return page, figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, help="where to save a picture of the large session")
    screenshot, columns = parser.parse_args().screenshot, {}
    with (
        TemporaryDirectory() as folder,
        Server(Path(folder, "data")) as server,
        Client(server.url) as client,
        chromium() as browser,
    ):
        for channels, trials in [(32, 500), (256, 5000)]:
            with running_session(client, channels, trials) as session:
                page, columns[f"{channels} channels, {trials:,} trials"] = measure(server, browser, session, trials)
                if screenshot:
                    page.screenshot(path=screenshot)
                page.close()
    print(f"| Noise at {RATE:,} Hz | {' | '.join(columns)} |\n|-|-|-|")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(figures[name] for figures in columns.values())} |")


if __name__ == "__main__":
    main()
