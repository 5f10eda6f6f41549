"""EEG from a source without LSL, with asyncio: python push_eeg.py [ADDRESS]

The amplifier here is noise, so the estimates mean nothing and are marked weak.
"""

import asyncio
import sys
import time

import numpy as np

from rewp.clients import AsyncClient

RATE, CHANNELS, BLOCK = 250, ["Fz", "FCz", "Cz", "Pz"], 25


async def amplifier(seconds):
    """Yields microvolts shaped (samples, channels), and the time of the last sample."""
    noise, start = np.random.default_rng(0), time.perf_counter()
    for end in start + np.arange(BLOCK, seconds * RATE, BLOCK) / RATE:
        await asyncio.sleep(end - time.perf_counter())
        yield noise.normal(0, 10, (BLOCK, len(CHANNELS))), end


async def main():
    async with AsyncClient(*sys.argv[1:]) as client:
        session = await client.open(participant="noise", eeg={"ingest": {"rate": RATE, "channels": CHANNELS}})
        async with await client.sender(session, clock=time.perf_counter) as sender:
            blocks = 0
            async for samples, stamp in amplifier(seconds=5):
                sender.push(samples, stamp)
                blocks += 1
                if blocks in (30, 40):
                    sender.mark(event="feedback", reward=int(blocks == 30), stamp=stamp)
        await client.stop(session)
        print((await client.trials(session))[["trial", "onset", "status", "weak"]].to_string(index=False))


asyncio.run(main())
