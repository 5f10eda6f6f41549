"""The geometry of a cap: where its channels are, and the topographies that decoding expects or ignores."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..common.channels import FEWEST_AVERAGED, above_eyes, positions

_HEAD_CENTRE = np.array([0, -0.017, 0.0])
"""The centre, in metres, of a sphere through the standard 10-05 positions."""
_RIM = np.radians(100)
"""The angle from the vertex that a scalp map draws as the outline of the head."""
_CROWN_METRES = 0.06
"""Electrodes higher than this above the ears are on top of the head, where a headband has none."""


class Montage:
    """The EEG channels of one cap. Attributes that pick channels hold indices into `names`."""

    def __init__(self, channels: Sequence[str]) -> None:
        self.names = list(channels)
        self.size = len(self.names)
        self.averaged = self.size >= FEWEST_AVERAGED
        self.above_eyes = above_eyes(channels)
        self.eyes_first = np.argsort([at not in self.above_eyes for at in range(self.size)], kind="stable")

    @cached_property
    def places(self) -> np.ndarray:
        """(channels, 3) in metres. NaN for an unknown name."""
        return positions(self.names)

    @cached_property
    def placed(self) -> np.ndarray:
        """(channels,): whether each has a known position."""
        return ~np.isnan(self.places[:, 0])

    @cached_property
    def on_crown(self) -> bool:
        """Whether some channel is known to be on top of the head."""
        return bool((self.places[:, 2] > _CROWN_METRES).any())

    @cached_property
    def spares_blinks(self) -> bool:
        """Whether a blink can be projected out. On a headband it looks too much like everything else."""
        return (self.size >= 3 and self.on_crown) or self.size >= 8

    @property
    def reference(self) -> str:
        """The reference that the decoder's filters work in, in words."""
        return "the average of the channels" if self.averaged else "as recorded"

    def closeness(self, reach: float) -> np.ndarray:
        """A Gaussian kernel, (channels, channels), of `reach` metres. An unplaced channel is near only to itself."""
        squares = (self.places**2).sum(axis=1)
        kernel = np.nan_to_num(np.exp((self.places @ self.places.T - (squares[:, None] + squares) / 2) / reach**2))
        np.fill_diagonal(kernel, 1)
        return kernel

    def around(self, site: str, reach: float) -> np.ndarray:
        """A Gaussian topography, (channels,), that peaks at 1 over a site and has an SD of `reach` metres."""
        apart = np.linalg.norm(self.places - positions([site]), axis=1)
        return np.nan_to_num(np.exp(-0.5 * (apart / reach) ** 2))

    def crown(self) -> np.ndarray:
        """A topography that is 1 over the top of the head and 0 at the as a deep source gives."""
        return np.interp(np.nan_to_num(self.places[:, 2], nan=1), [-0.05, 0.04], [0, 1])

    def nuisances(self, eyes: np.ndarray) -> np.ndarray:
        """Orthonormal topographies, (channels, n), to which every filter is blind: the reference's and the eyes'."""
        return np.linalg.qr(np.vstack([np.ones((int(self.averaged), self.size)), eyes]).T)[0]

    def free(self, eyes: np.ndarray) -> np.ndarray:
        """An orthonormal basis, (channels, n), of the topographies that the nuisances leave free."""
        nuisances = self.nuisances(eyes)
        return np.linalg.qr(nuisances, mode="complete")[0][:, nuisances.shape[1] :]

    def from_above(self) -> list[tuple[float, float] | None]:
        """Each channel's place on a scalp map, nose up, on a head of radius 1. None for an unknown name."""
        x, y, z = (self.places - _HEAD_CENTRE).T
        radius, angle = np.arctan2(np.hypot(x, y), z) / _RIM, np.arctan2(y, x)
        points = np.round([radius * np.cos(angle), radius * np.sin(angle)], 4).T.tolist()
        return [(x, y) if placed else None for (x, y), placed in zip(points, self.placed, strict=True)]
