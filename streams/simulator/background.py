"""EEG with nothing happening: 1/f noise, alpha, mains hum and the amplifier's own noise."""

import numpy as np
from scipy import signal

from .head import Head

DENSITY_AT_10_HZ = 1.2
"""Of the 1/f noise, in µV²/Hz."""
ALPHA_UV, AMPLIFIER_UV, MAINS_HZ = 5.0, 0.5, 50.0
_SETTLING = 4
"""Seconds that the filters run before the first sample."""


class Background:
    """Made a second at a time, so that it is the same however it is taken."""

    def __init__(self, head: Head, random: np.random.Generator) -> None:
        self._head, self._random, self._rate = head, random, head.layout.rate
        width = len(head.layout.channels)
        self._mixing = head.noise_mixing()
        self._pink = _Coloured(_pink_filter(self._rate), width)
        self._alpha = _Coloured(_alpha_filter(head.alpha_hz, self._rate), len(head.alpha))
        self._hum = random.uniform(1, 5, width) * np.exp(1j * random.normal(0, 0.3, width))
        self._offsets = random.normal(0, 30, width)
        self._made = 0
        for _ in range(_SETTLING):
            self._second()
        self._ready = np.empty((0, width))

    def take(self, count: int) -> np.ndarray:
        while len(self._ready) < count:
            self._ready = np.concatenate([self._ready, self._second()])
        taken, self._ready = self._ready[:count], self._ready[count:]
        return taken

    def _second(self) -> np.ndarray:
        count = round(self._rate)
        phase = np.exp(2j * np.pi * MAINS_HZ * (self._made + np.arange(count)) / self._rate)
        self._made += count
        eeg = (
            self._pink.next(self._random, count) @ self._mixing
            + self._alpha.next(self._random, count) @ self._head.alpha
        )
        return eeg + np.real(phase[:, None] * self._hum) + self._random.normal(self._offsets, AMPLIFIER_UV, eeg.shape)


class _Coloured:
    """White noise through a filter that keeps its state."""

    def __init__(self, sections: np.ndarray, width: int) -> None:
        self._sections, self._state = sections, np.zeros((len(sections), 2, width))

    def next(self, random: np.random.Generator, count: int) -> np.ndarray:
        white = random.standard_normal((count, self._state.shape[2]))
        coloured, self._state = signal.sosfilt(self._sections, white, axis=0, zi=self._state)
        return coloured


def _pink_filter(rate: float) -> np.ndarray:
    """Poles and zeros that take turns, from 0.2 Hz up, make power fall a little faster than 1/f."""
    corners = 0.2 * 4.0 ** np.arange(5)
    poles, zeros = (np.exp(-2 * np.pi * corners * shift / rate) for shift in (1, 2.3))
    return _with_density(signal.zpk2sos(zeros, poles, 1), 10, DENSITY_AT_10_HZ, rate)


def _alpha_filter(peak: float, rate: float) -> np.ndarray:
    band = np.asarray(signal.butter(2, [peak - 0.8, peak + 0.8], "band", fs=rate, output="sos"))
    return _with_density(band, peak, ALPHA_UV**2 / 1.8, rate)


def _with_density(sections: np.ndarray, frequency: float, density: float, rate: float) -> np.ndarray:
    """Scale a filter so that white noise of variance 1 leaves it with this density at this frequency."""
    gain = np.abs(signal.sosfreqz(sections, [frequency], fs=rate)[1])[0]
    sections[0, :3] *= np.sqrt(density * rate / 2) / gain
    return sections
