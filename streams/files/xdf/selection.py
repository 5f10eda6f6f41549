"""Which streams of another program's XDF file are the EEG and the markers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ....engine.marker import Marker, label_key
from ....schema.limits import MIN_RATE
from ...conditioning.rigs import recognise
from .chunks import DTYPES
from .streams import Stream

_MARKER_TYPE = re.compile(r"marker|event|trigger|stim", re.IGNORECASE)
_EEG_TYPE = re.compile(r".*eeg.*|exg", re.IGNORECASE)
_VAGUE_TYPE = re.compile(r"|data|signal|raw", re.IGNORECASE)
_SAME_EVENT = 0.1
"""Seconds within which one label on two streams is one event that came by two routes."""


def select_streams(path: Path, streams: list[Stream], choices: Sequence[str]) -> tuple[list[Stream], list[Stream]]:
    """The EEG stream, with those that took over when it was restarted, and the marker streams.

    Each of the `choices` is a stream's name or number. It narrows the EEG or the markers, whichever it holds.
    """
    chosen = [stream for stream in streams if {stream.name, str(stream.number)} & set(choices)]
    if unknown := set(choices) - {text for stream in chosen for text in (stream.name, str(stream.number))}:
        raise InputError(f"{path.name} has no stream {min(unknown)!r}. Its streams: {_listed(streams)}.")
    eeg = [stream for stream in chosen if _is_signal(stream) and not _holds_markers(stream)] or _likely_eeg(streams)
    remedy = f"name it after the file, as in {path.name}#NAME or {path.name}#2"
    if not eeg:
        raise InputError(f"{path.name} holds no EEG. Its streams: {_listed(streams)}. If one is the EEG, {remedy}.")
    eeg.sort(key=lambda stream: stream.first_position)
    if any(one.layout != other.layout or one.last_position > other.first_position for one, other in pairwise(eeg)):
        raise InputError(f"{path.name} holds several EEG streams: {_listed(eeg)}. To choose one, {remedy}.")
    markers = [stream for stream in chosen if stream not in eeg]
    return eeg, markers or [stream for stream in streams if stream not in eeg and _holds_markers(stream)]


def shared_labels(path: Path, sent: Sequence[tuple[Stream, list[Marker]]]) -> dict[str, str]:
    """For each label that two streams send at different times, why it cannot be used and how to pick a stream."""
    by_label: dict[str, dict[int, list[Marker]]] = defaultdict(lambda: defaultdict(list))
    for at, (_, markers) in enumerate(sent):
        for marker in markers:
            by_label[label_key(marker.label)][at].append(marker)
    shared = {}
    for senders in by_label.values():
        for (first, ours), (second, theirs) in combinations(senders.items(), 2):
            one, other = sent[first][0], sent[second][0]
            if not _is_restart(one, other) and not _coincide(ours, theirs):
                pick = one.name if one.name != other.name else one.number
                shared[ours[0].label] = (
                    f"The marker streams {one.name} (#{one.number}) and {other.name} (#{other.number}) both send "
                    f"{ours[0].label[:50]!r}, at different times. Pick the task's stream, as in {path.name}#{pick}, "
                    f'or with marker_streams = ["{pick}"] in the rig.'
                )
    return shared


def _is_restart(one: Stream, other: Stream) -> bool:
    """A task that is started again makes a new stream under its old name."""
    return one.name == other.name and (
        one.last_position < other.first_position or other.last_position < one.first_position
    )


def _coincide(ours: list[Marker], theirs: list[Marker]) -> bool:
    """Whether nearly all markers of each stream have a twin in the other. Either route may lose a few."""
    one, other = (np.sort([marker.stamp for marker in markers]) for markers in (ours, theirs))
    twins = np.searchsorted(other, one + _SAME_EVENT) > np.searchsorted(other, one - _SAME_EVENT)
    return bool(twins.sum() >= 0.9 * max(len(one), len(other)))


def _likely_eeg(streams: list[Stream]) -> list[Stream]:
    signals = list(filter(_is_signal, streams))
    typed = [stream for stream in signals if _EEG_TYPE.fullmatch(stream.type)]
    # Spectra and band powers are typed EEG too, but come slowly.
    fast = [stream for stream in signals if stream.rate >= MIN_RATE]
    vague = [stream for stream in fast if _VAGUE_TYPE.fullmatch(stream.type)]
    return [s for s in fast if s in typed or (s in vague and recognise(s.layout))] or vague or typed


def _is_signal(stream: Stream) -> bool:
    return bool(stream.count) and stream.rate > 0 and stream.format in DTYPES and stream.width < 2**16


def _holds_markers(stream: Stream) -> bool:
    is_code = not stream.rate and stream.width == 1 and stream.format.startswith("int")
    return stream.format == "string" or is_code or bool(_MARKER_TYPE.search(stream.type))


def _listed(streams: list[Stream]) -> str:
    told = [f"#{s.number} {s.name} ({s.type}, {s.width} channels, {s.rate:g} Hz, {s.count} samples)" for s in streams]
    return "; ".join(told[:20]) or "none"
