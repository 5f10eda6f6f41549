"""What the names of the channels tell: where they are, how to reference them, and which are over the eyes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..common.channels import positions, sites

ABOVE_EYES = (("fp1", "fp2"), ("af7", "af8"), ("afp1", "afp2"), ("fpz",), ("af3", "af4"), ("afz",))
MASTOIDS = (("m1", "m2"), ("tp9", "tp10"), ("a1", "a2"))
FEWEST_AVERAGED = 24
"""On a smaller cap the mean of the channels holds most of the reward positivity, so it must not be removed."""
_HEAD_CENTRE, _RIM = np.array([0, -0.017, 0.0]), np.radians(100)


class Montage:
    def __init__(self, channels: Sequence[str]) -> None:
        self.names = list(channels)
        self.sites = sites(channels)
        self.size = len(self.names)
        self.averaged = self.size >= FEWEST_AVERAGED
        self.fcz = self.sites.index("fcz") if "fcz" in self.sites else None
        self.above_eyes = self._first_of(ABOVE_EYES)
        self.eyes_first = np.argsort([at not in self.above_eyes for at in range(self.size)], kind="stable")
        self.mastoids = self._first_of(MASTOIDS)

    @cached_property
    def places(self) -> np.ndarray:
        """(channels, 3) in metres. NaN for an unknown name."""
        return positions(self.names)

    @cached_property
    def placed(self) -> np.ndarray:
        return ~np.isnan(self.places[:, 0])

    @cached_property
    def spares_blinks(self) -> bool:
        """Whether a blink can be projected out. On a headband it looks too much like everything else."""
        return (self.size >= 3 and bool((self.places[:, 2] > 0.06).any())) or self.size >= 8

    @property
    def reference(self) -> str:
        return "the average of the channels" if self.averaged else "as recorded"

    def closeness(self, reach: float) -> np.ndarray:
        """A Gaussian kernel over the channels. One without a position is close only to itself."""
        squares = (self.places**2).sum(axis=1)
        kernel = np.nan_to_num(np.exp((self.places @ self.places.T - (squares[:, None] + squares) / 2) / reach**2))
        np.fill_diagonal(kernel, 1)
        return kernel

    def around(self, site: str, reach: float) -> np.ndarray:
        """A topography that peaks at 1 over a site."""
        apart = np.linalg.norm(self.places - positions([site]), axis=1)
        return np.nan_to_num(np.exp(-0.5 * (apart / reach) ** 2))

    def crown(self) -> np.ndarray:
        """A topography that is 1 over the top of the head and 0 at the mastoids, as a deep source gives."""
        return np.interp(np.nan_to_num(self.places[:, 2], nan=1), [-0.05, 0.04], [0, 1])

    def nuisances(self, eyes: np.ndarray) -> np.ndarray:
        """Orthonormal topographies, (channels, n), to which every filter is blind: the reference's and the eyes'."""
        return np.linalg.qr(np.vstack([np.ones((int(self.averaged), self.size)), eyes]).T)[0]

    def free(self, eyes: np.ndarray) -> np.ndarray:
        """An orthonormal basis, (channels, n), of all that is left."""
        nuisances = self.nuisances(eyes)
        return np.linalg.qr(nuisances, mode="complete")[0][:, nuisances.shape[1] :]

    def from_above(self) -> list[tuple[float, float] | None]:
        x, y, z = (self.places - _HEAD_CENTRE).T
        radius, angle = np.arctan2(np.hypot(x, y), z) / _RIM, np.arctan2(y, x)
        points = np.round([radius * np.cos(angle), radius * np.sin(angle)], 4).T.tolist()
        return [(x, y) if placed else None for (x, y), placed in zip(points, self.placed, strict=True)]

    def _first_of(self, groups: Sequence[Sequence[str]]) -> list[int]:
        found = ([self.sites.index(site) for site in group if site in self.sites] for group in groups)
        return next(filter(None, found), [])
