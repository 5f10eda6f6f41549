"""Small recordings with a known response to feedback, for the report."""

import json

import mne
import numpy as np
from scipy.signal import lfilter

from rewp.streams.runs import open_runs

CAP = ["Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8", "FCz", "T7", "C3", "Cz", "C4", "T8", "P3", "Pz", "P4", "O1", "O2"]
SPACING = 1.5


class FeedbackRun:
    """Noise, plus `effect` µV at 300 ms after each win in the channel `at`. Change `data` (µV), then `save`."""

    def __init__(self, channels=("Fz", "FCz", "Cz"), *, rate=128, trials=48, effect=10, at="FCz", noise=2, seed=0):
        self.channels, self.rate, self.rng = list(channels), rate, np.random.default_rng(seed)
        self.onsets = 2 + SPACING * np.arange(trials)
        self.wins = self.rng.permutation(np.arange(trials) % 2)
        self.times = np.arange(round((self.onsets[-1] + 2) * rate)) / rate
        pole = np.exp(-30 / rate)
        shape = len(self.channels), len(self.times)
        self.data = lfilter([noise * np.sqrt(1 - pole**2)], [1, -pole], self.rng.normal(size=shape))
        if effect:
            self[at] += effect * self.bumps(self.onsets[self.wins == 1] + 0.3, 0.04)
        self.markers = [{"event": "feedback", "reward": int(win)} for win in self.wins]

    def __getitem__(self, channel):
        return self.data[self.channels.index(channel)]

    def __setitem__(self, channel, values):
        self.data[self.channels.index(channel)] = values

    def bumps(self, centres, width):
        return sum(np.exp(-0.5 * ((self.times - centre) / width) ** 2) for centre in centres)

    def during(self, trial, start=0.1, stop=0.4):
        return slice(*(round((self.onsets[trial] + offset) * self.rate) for offset in (start, stop)))

    def save(self, folder, name="run-1"):
        folder.mkdir(parents=True, exist_ok=True)
        raw = mne.io.RawArray(self.data * 1e-6, mne.create_info(self.channels, self.rate, "eeg"), verbose="error")
        raw.set_annotations(mne.Annotations(self.onsets, 0, [json.dumps(marker) for marker in self.markers]))
        raw.save(path := folder / f"{name}.fif", verbose="error")
        return path

    def runs(self, folder):
        return open_runs([self.save(folder)])
