"""Made-up trials as a decoder gets them, with effects of known size, place and time."""

import numpy as np
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

from rewp.calibration.training import train
from rewp.decoders.epoch import DEFAULT_HORIZON, LabelledEpoch, bin_times
from rewp.decoders.montage import Montage

CAP = ["Fp1", "Fp2", "F3", "Fz", "F4", "FCz", "C3", "Cz", "C4", "Pz", "Oz", "TP9", "TP10"]


def trials(count, *, seed=0, channels=CAP, effect=4, site="FCz", latency=0.3, size_effect=0, wins=0.5):
    draw, montage, times = np.random.default_rng(seed), Montage(channels), bin_times(DEFAULT_HORIZON)
    mixing = np.linalg.cholesky(montage.closeness(0.07) + 0.3 * np.eye(montage.size))
    noise = lfilter([3.5], [1, -0.8], draw.normal(size=(count, 120, montage.size)) @ mixing.T, axis=1)

    def wave(centre, peak):
        return np.outer(np.exp(-0.5 * ((times - centre) / 0.03) ** 2), montage.around(peak, 0.06))

    made = []
    for background, won, size in zip(noise, draw.random(count) < wins, draw.random(count), strict=True):
        epoch = background[-len(times) :]
        epoch += effect * (won - 0.5) * wave(latency, site) + size_effect * (size - 0.5) * wave(0.32, "Pz")
        made.append(LabelledEpoch(epoch, background, bool(won), float(size) if size_effect else None))
    return made


def fit(evidence, channels=CAP, **options):
    return train(evidence, channels, **{"method": "default", "horizon": DEFAULT_HORIZON} | options)


def session(decoder, evidence):
    """Each trial's reading, and the status events, as the engine would get them."""
    readings, events = [], []
    for trial in evidence:
        readings.append(decoder.read(trial.epoch))
        events += decoder.update(trial, readings[-1])
    return readings, events


def chances(readings):
    return np.array([reading.valence.p_positive if reading.valence else 0.5 for reading in readings])


def auc(evidence, readings):
    return roc_auc_score([trial.positive for trial in evidence], chances(readings))
