"""Finding one LSL stream, and opening it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import reduce
from typing import Literal

from ...common.errors import InputError
from ...schema.limits import MAX_STREAM_CHANNELS
from ...schema.rigs import LslQuery
from ..conditioning.rigs import recognise
from ..description import CHANNEL_PATHS, described_channel
from ..source import Channel, Layout
from .library import pylsl

Role = Literal["eeg", "markers", "other"]

QUERY_SECONDS, SLOW_QUERY_SECONDS = 0.3, 0.7
"""Seconds to collect answers to one query, at first and on a slow network. All must be heard, to catch duplicates."""
BUFFER_SECONDS, BUFFER_SAMPLES = 360, 300_000
"""An inlet buffers liblsl's default of 360 s, or this many samples if that is more, for replays at speed."""
FIREWALL = "UDP 16571 and TCP and UDP 16572-16604"
NONE_IN_REACH = (
    "No LSL stream is in reach. Start the amplifier's connector; if it runs on another machine, name that "
    f"in REWP_LSL_PEERS and let {FIREWALL} through its firewall."
)


class Inlet:
    """One outlet's description and clock. It sends nothing until `subscribe`."""

    def __init__(self, info: pylsl.StreamInfo, timeout: float) -> None:
        self.info = info
        rate = info.nominal_srate()
        if info.channel_count() > MAX_STREAM_CHANNELS or rate > 100_000:
            raise InputError(
                f"{describe(info)} is too large: the limit is {MAX_STREAM_CHANNELS} channels. Choose another stream."
            )
        self._timeout = timeout
        seconds = max(BUFFER_SECONDS, BUFFER_SAMPLES // max(round(rate), 100))
        # liblsl's own recovery hides the loss, and takes a stream with other channels for the same one.
        self.stream = pylsl.StreamInlet(_readable(info), seconds, recover=False, as_numpy=True)
        self.correction = 0.0
        """From the outlet's LSL clock to ours."""
        self.local = False
        """The outlet runs on this machine's clock."""
        try:
            self.layout = _layout(self.stream.info(timeout))
        except (pylsl.util.LostError, pylsl.util.TimeoutError):
            raise self._unreachable() from None

    def subscribe(self) -> None:
        try:
            self.stream.open_stream(self._timeout)
        except (pylsl.util.LostError, pylsl.util.TimeoutError):
            raise self._unreachable() from None

    def synchronise(self) -> None:
        """Wait for the first measurement of the outlet's clock. liblsl gives exactly zero for our own."""
        try:
            self.correction, _, uncertainty = self.stream.time_correction_ex(self._timeout)
        except (pylsl.util.LostError, pylsl.util.TimeoutError):
            raise self._unreachable() from None
        self.local = uncertainty == 0

    def _unreachable(self) -> InputError:
        return InputError(
            f"{describe(self.info)} was found but does not answer. Check that it still runs, "
            f"and that the firewall of its machine lets through {FIREWALL}."
        )


def role(info: pylsl.StreamInfo) -> Role:
    """Guess what a stream carries from its type, format and rate."""
    kind, rate = info.type().casefold(), info.nominal_srate()
    if info.channel_format() == pylsl.cf_string or any(word in kind for word in ("marker", "event", "trigger")):
        return "markers"
    bare = Layout(rate, (Channel(""),) * min(info.channel_count(), MAX_STREAM_CHANNELS), info.name(), info.type())
    if "eeg" in kind or kind == "exg" or (kind == "data" and recognise(bare)):
        return "eeg"
    return "other" if rate else "markers"


def matching(streams: Sequence[pylsl.StreamInfo], query: LslQuery, wanted: Role) -> list[pylsl.StreamInfo]:
    """The streams that match a query. Where a device gives all its streams one name, those of the wanted role."""
    found = [
        info
        for info in streams
        if info.name() == query.lsl
        and (query.type is None or info.type().casefold() == query.type.casefold())
        and (query.host is None or info.hostname().casefold() == query.host.casefold())
        and query.source_id in (None, info.source_id())
    ]
    return [info for info in found if role(info) == wanted] or found


def find(query: LslQuery, wanted: Role, timeout: float) -> pylsl.StreamInfo:
    """Wait up to `timeout` seconds for the one stream that matches a query."""
    deadline = time.monotonic() + timeout
    wait = QUERY_SECONDS
    while not (found := matching(streams := pylsl.resolve_streams(wait), query, wanted)):
        wait = SLOW_QUERY_SECONDS
        if time.monotonic() > deadline:
            asked = "".join(f", {key} {value}" for key, value in query.model_dump(exclude={"lsl"}).items() if value)
            remedy = f"In reach: {_listed(streams)}. Start it, or name one of these." if streams else NONE_IN_REACH
            raise InputError(f'There is no LSL stream "{query.lsl}"{asked}. {remedy}')
    if len(found) > 1:
        raise InputError(
            f'{len(found)} LSL streams are named "{query.lsl}": {_listed(found)}. '
            "Close all but one, or add its `type`, `source_id` or `host`."
        )
    return found[0]


def describe(info: pylsl.StreamInfo) -> str:
    return f'"{info.name()}" (type {info.type() or "-"}, source_id {info.source_id() or "-"}, host {info.hostname()})'


def _readable(info: pylsl.StreamInfo) -> pylsl.StreamInfo:
    """Make pylsl pull an int64 stream as doubles, which liblsl converts to. On Windows it cannot pull int64."""
    if info.channel_format() == pylsl.cf_int64:
        info.channel_format = lambda: pylsl.cf_double64
    return info


def _listed(streams: Sequence[pylsl.StreamInfo]) -> str:
    return ", ".join(sorted(map(describe, streams))[:20]) + (" and more" if len(streams) > 20 else "")


def _layout(info: pylsl.StreamInfo) -> Layout:
    # pylsl's own getters print to standard output when a description is short of channels.
    firsts = [reduce(lambda node, name: node.child(name), path, info.desc()) for path in CHANNEL_PATHS]
    node = next((first for first in firsts if not first.empty()), firsts[0])
    whole_numbers = info.channel_format() not in (pylsl.cf_float32, pylsl.cf_double64)
    channels = []
    for _ in range(info.channel_count()):
        channels.append(described_channel(node.child_value, whole_numbers))
        node = node.next_sibling("channel")
    simulated = info.desc().child_value("simulated") == "true"
    return Layout(info.nominal_srate(), tuple(channels), info.name(), info.type(), simulated)
