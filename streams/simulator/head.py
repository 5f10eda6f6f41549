"""A simulated head: where on the scalp its noise, its eyes and its responses to feedback show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.channels import electrode, positions
from ...common.errors import InputError
from ...schema.limits import MAX_RATE, MIN_RATE
from ..source import Channel, Layout
from .montage import montage

DEFAULT_CHANNELS, DEFAULT_RATE = 32, 250.0


@dataclass(frozen=True)
class EvokedComponent:
    """A deflection that is Gaussian in time and over the scalp."""

    sites: dict[str, float]
    """The centre of each lobe, and its microvolts."""
    spread: float
    """Metres over the scalp, as a Gaussian's standard deviation."""
    latency: float
    width: float
    """Seconds, as a Gaussian's standard deviation."""


EFFECTS = {
    "early_valence": EvokedComponent({"Cz": 3.0}, 0.055, 0.22, 0.022),
    "late_valence": EvokedComponent({"FCz": 5.0, "POz": -2.5}, 0.045, 0.30, 0.030),
    "late_magnitude": EvokedComponent({"Cz": 4.5, "CPz": 3.0}, 0.035, 0.32, 0.035),
}
"""Valence is a win less a loss; magnitude is the largest |RPE| less none. After Philiastides 2010."""

VISUAL = {"p1": EvokedComponent({"Oz": 4}, 0.045, 0.10, 0.015), "n1": EvokedComponent({"POz": -5}, 0.06, 0.16, 0.022)}
ANY_FEEDBACK = {
    "p2": EvokedComponent({"FCz": 4}, 0.06, 0.19, 0.025),
    "p3": EvokedComponent({"Pz": 7}, 0.07, 0.38, 0.08),
}


class Head:
    """The same seed gives the same person, on any cap and at any rate."""

    def __init__(self, seed: int, channels: int | Sequence[str] = DEFAULT_CHANNELS, rate: float = DEFAULT_RATE) -> None:
        names = montage(channels)
        self._places = positions(names)
        if unknown := [name for name, place in zip(names, self._places, strict=True) if np.isnan(place).any()]:
            raise InputError(f"There is no electrode {unknown[0]!r} to simulate. Use 10-05 names, such as FCz.")
        if not names or len(set(map(electrode, names))) < len(names):
            raise InputError("A simulated cap needs at least one electrode, and each only once.")
        if not MIN_RATE <= rate <= MAX_RATE:
            raise InputError(f"Cannot simulate at {rate:g} Hz. Choose {MIN_RATE:g} to {MAX_RATE:g} Hz.")
        self.seed = seed
        described = tuple(Channel(name, "EEG", "uV") for name in names)
        self.layout = Layout(float(rate), described, "rewp-simulator", "EEG", simulated=True)

        random = np.random.default_rng([seed, 0])
        self.alpha_hz = random.uniform(9, 11.5)
        self.patterns = {name: self._pattern(each, random) for name, each in (EFFECTS | VISUAL | ANY_FEEDBACK).items()}
        self.alpha = np.stack([self._blob(place, 0.05) for place in positions(["PO3", "PO4", "Pz"])])
        left_eye, right_eye = (
            np.exp(-np.linalg.norm(self._places - [x, 0.085, -0.035], axis=1) / 0.045) for x in (-0.032, 0.032)
        )
        self.blink = 170 * (left_eye + right_eye)
        self.gaze_up = self.blink * 0.35 * np.exp(3 * self._places[:, 2])
        left, right = (self._blob(np.array([x, 0.055, -0.03]), 0.04) for x in (-0.07, 0.07))
        self.gaze_right = 70 * (right - left)

    def noise_mixing(self) -> np.ndarray:
        """Turns independent noise into noise that neighbours share, as the skull's blurring makes them do."""
        apart = np.linalg.norm(self._places[:, None] - self._places, axis=2)
        shared = 0.8 * np.exp(-0.5 * (apart / 0.11) ** 2) + 0.2 * np.exp(-apart / 0.08) + 0.01 * np.eye(len(apart))
        # Less of the brain reaches the mastoids and the rim of the cap.
        reach = np.interp(self._places[:, 2], [-0.07, 0.03], [0.5, 1])
        return np.linalg.cholesky(shared).T * reach

    def _pattern(self, component: EvokedComponent, random: np.random.Generator) -> np.ndarray:
        centres = positions(list(component.sites)) + random.normal(0, 0.005, (len(component.sites), 3))
        lobes = np.stack([self._blob(centre, component.spread) for centre in centres])
        return np.array(list(component.sites.values())) @ lobes

    def _blob(self, centre: np.ndarray, spread: float) -> np.ndarray:
        return np.exp(-0.5 * (np.linalg.norm(self._places - centre, axis=1) / spread) ** 2)
