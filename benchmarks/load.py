"""The first subscriber's latency on an idle server, and under load. Simulated EEG, 64 channels at 1,000 Hz.

The load is 99 more subscribers, of which one has stopped reading; the requests of an open dashboard; and a calibration
and a report that start again whenever they end.
"""

import argparse
import asyncio
import multiprocessing
import time

import numpy as np
from live import Amplifiers, Subscriber, header, lab, row
from websockets.asyncio.client import connect

from rewp.clients import AsyncClient

OTHERS = 98


async def crowd(url, id, upload, folder, pipe):
    address = f"{url.replace('http', 'ws')}/v1/sessions/{id}"

    async def subscribe():
        async with connect(f"{address}/events", proxy=None) as socket:
            return sum([message.startswith('{"type":"trial"') async for message in socket])

    async def watch_traces():
        async with connect(f"{address}/traces", proxy=None) as socket:
            async for _ in socket:
                pass

    async def repeat(call, pause):
        while True:
            await call()
            await asyncio.sleep(pause)

    async with AsyncClient(url) as client, connect(f"{address}/events", proxy=None, close_timeout=0) as stalled:
        stalled.transport.pause_reading()
        work = [
            watch_traces(),
            repeat(lambda: client.state(id), 1),
            repeat(lambda: client.averages(id, ["FCz"]), 1),
            repeat(lambda: client.calibrate(recordings=[upload]), 0),
            repeat(lambda: client.report(folder / "report.html", recordings=[upload]), 0),
        ]
        tasks = [asyncio.create_task(each) for each in work]
        pipe.send(await asyncio.gather(*(subscribe() for _ in range(OTHERS))))
        for task in tasks:
            task.cancel()


def run_crowd(*arguments):
    asyncio.run(crowd(*arguments))


def measure(adapt, seconds):
    with lab() as bench, Amplifiers(bench, ["load"]) as amplifiers:
        upload = bench.client.upload(*bench.folder.glob("run/run-1.*"), bench.folder / "run" / "markers.toml").id
        id = bench.open("load", adapt=adapt)
        first = Subscriber(bench.address(id))
        time.sleep(5)
        amplifiers.trials_for(seconds / 3)
        idle = np.median(first.latencies_ms(amplifiers))

        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        context.Process(target=run_crowd, args=(bench.url, id, upload, bench.folder, theirs), daemon=True).start()
        time.sleep(8)
        amplifiers.trials_for(seconds)
        median, p99 = np.percentile(first.latencies_ms(amplifiers), [50, 99])
        bench.client.stop(id)
        lost = sum(amplifiers.feedbacks - count for count in ours.recv())
    cells = (f"{value:.2f} ms" for value in (idle, median, p99))
    row("adaptive" if adapt else "fixed", *cells, f"{p99 / idle:.1f}", amplifiers.feedbacks, lost)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    header("Model", "Idle median", "Loaded median", "Loaded 99th", "99th / idle median", "Trials", "Lost")
    for adapt in (False, True):
        measure(adapt, options.seconds)
