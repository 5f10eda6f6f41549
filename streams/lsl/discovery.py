"""The LSL streams in reach, and what looks wrong with them."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...common.channels import electrode
from ...common.errors import InputError
from ...schema.events import StatusEvent
from ...schema.rigs import StreamSummary
from ..conditioning.conditioner import Conditioner
from ..conditioning.rigs import recognise
from ..source import Batch
from .clocks import ClockConverter
from .inlet import Inlet, role
from .library import pylsl

ANSWER_SECONDS = 3.0
LISTEN_SECONDS = 1.0


def list_streams(wait: float = 1.0) -> list[StreamSummary]:
    """Look for `wait` seconds, then listen to each EEG stream for one more."""
    streams = pylsl.resolve_streams(wait)
    with ThreadPoolExecutor(32) as pool:
        summaries = sorted(pool.map(_summary, streams), key=lambda stream: (stream.name, stream.type, stream.host))
    copies = Counter((stream.name, stream.role) for stream in summaries)
    for stream in summaries:
        if stream.role != "other" and copies[stream.name, stream.role] > 1:
            stream.problems.insert(0, "Another stream has this name. Close one, or choose by source_id or host.")
    return summaries


def _summary(info: pylsl.StreamInfo) -> StreamSummary:
    summary = StreamSummary(
        name=info.name(),
        type=info.type(),
        source_id=info.source_id(),
        host=info.hostname(),
        rate=info.nominal_srate() if np.isfinite(info.nominal_srate()) else 0,
        role=role(info),
        channels=[],
    )
    try:
        inlet = Inlet(info, ANSWER_SECONDS)
        summary.channels = [channel.name or str(number) for number, channel in enumerate(inlet.layout.channels, 1)]
        if summary.role == "eeg":
            conditioner = Conditioner(inlet.layout)
            summary.rig, summary.kinds = recognise(inlet.layout), conditioner.kinds
            summary.channels = [channel.name for channel in conditioner.layout.channels]
            summary.problems += _label_problems(conditioner.channels)
            summary.problems += _signal_problems(inlet, conditioner)
    except InputError as error:
        summary.problems.append(str(error))
    except pylsl.util.LostError:
        summary.problems.append("It closed while it was being looked at.")
    return summary


def _label_problems(channels: list[str]) -> Iterator[str]:
    if all(electrode(name).rstrip("0123456789 ") in ("", "ch", "chan", "channel", "eeg") for name in channels):
        yield "Its channels have numbers, not electrode names. Name them in a rig's `channels`."


def _signal_problems(inlet: Inlet, conditioner: Conditioner) -> Iterator[str]:
    inlet.synchronise()
    inlet.subscribe()
    time.sleep(LISTEN_SECONDS)
    samples, stamps = map(np.asarray, inlet.stream.pull_chunk(0, max(inlet.stream.samples_available(), 1)))
    if not len(stamps):
        yield "It sends nothing. Start the amplifier; a replay waits for a session."
        return

    notices: deque[StatusEvent] = deque()
    now = pylsl.local_clock()
    ClockConverter("auto", inlet.layout.rate, notices).eeg_offset(
        stamps, correction=inlet.correction, local=inlet.local, now=now, from_unix=now - time.time()
    )
    eeg = conditioner.convert(Batch(samples, stamps))
    yield from (notice.message for notice in [*notices, *eeg.notices])

    span, rate = stamps[-1] - stamps[0], inlet.layout.rate
    if span > LISTEN_SECONDS / 2 and abs((len(stamps) - 1) / span / rate - 1) > 0.2:
        yield f"It declares {rate:g} Hz but sends about {len(stamps) / span:.0f}. Is it raw EEG, not a spectrum?"
    raw = samples[:, np.equal(conditioner.kinds, "eeg")]
    for fault, found in (("Flat", (raw == raw[0]).all(axis=0)), ("Not a number", ~np.isfinite(raw).all(axis=0))):
        if found.any() and len(raw) > 1:
            yield f"{fault}: {', '.join(np.array(conditioner.channels)[found])}."
