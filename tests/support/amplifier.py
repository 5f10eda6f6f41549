"""Mock LSL outlets, and EEG to send through them."""

import uuid

import numpy as np
import pylsl
from scipy import signal

CAP = ["Fz", "FCz", "Cz", "Pz", "C3", "C4", "Oz", "CPz"]


def unique(name="mock"):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def outlet(name, type="EEG", labels=CAP, rate=250, *, types="EEG", unit="microvolts", format="float32", source_id=None):
    """`labels` may be a count, for a stream that describes no channels."""
    count = labels if isinstance(labels, int) else len(labels)
    info = pylsl.StreamInfo(name, type, count, rate, format, name if source_id is None else source_id)
    if not isinstance(labels, int):
        info.set_channel_labels(list(labels))
        info.set_channel_types(types)
        info.set_channel_units(unit)
    return pylsl.StreamOutlet(info)


def marker_outlet(name, format="string", labels=1, rate=0, **options):
    return outlet(name, "Markers", labels, rate, types="Marker", unit="none", format=format, **options)


def noise(seconds, channels=8, rate=250, seed=0):
    """Microvolts, with the spectrum of EEG."""
    white = np.random.default_rng(seed).normal(size=(round(seconds * rate), channels))
    eeg = signal.lfilter([1], [1, -np.exp(-25 / rate)], white, axis=0)
    return (6 * eeg / eeg.std()).astype(np.float32)
