"""The topographies of blinks and saccades, from a run in which they were cued (Parra et al. 2003)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..common.errors import InputError
from ..decoders.artifacts import ArtifactRejector
from ..decoders.epoch import STEP
from ..decoders.eyes import movements
from ..decoders.montage import Montage
from ..engine.buffer import binned_signal
from ..engine.marker import label_key
from ..engine.marker_map import EYE_CUES
from ..streams.conditioning.channel_order import channel_order
from ..streams.runs import Run

AFTER_CUE = round(1.0 / STEP)
"""Bins in which the eyes answer a cue. The dashboard's task gives the next one after a second."""
FEWEST_MOVEMENTS, LEAST_ANSWERED = 6, 0.25
"""A run needs so many eye movements, after this share of its cues. A cap may see the blinks alone, a third of them."""
STANDS_OUT = 6.0
"""A movement is so many times the median change in its direction. The largest in a second of EEG is about 3 times."""
NOISY = 5.0
"""A channel is noisy while it moves from bin to bin by so many times as much as it, or most channels, usually do."""
FRONT_METRES = 0.06
"""An eye movement peaks within this distance of the cap's front, which takes in F7 and F8."""
MOST_COMPONENTS, CHANNELS_PER_COMPONENT = 3, 4
"""Blinks and two axes of gaze. Each takes some of the brain's signal with it, the more so the fewer the channels."""
_REMEDY = "Record the eye run again, to its end, or calibrate without it."


@dataclass(frozen=True)
class EyeRun:
    signal: np.ndarray
    """(bins, channels) in microvolts, filtered and binned as a decoder's epochs are."""
    cues: np.ndarray
    """The bin of each `eyes/...` marker. Empty for a run that marks its cues in some other way, or not at all."""

    @classmethod
    def read(cls, run: Run, channels: Sequence[str]) -> Self:
        """Read a run with its channels in this order."""
        order = channel_order(channels, run.channels, "The eye run")
        batches = list(run.batches())
        signal = binned_signal(run.rate, (batch.samples[:, order] for batch in batches)).reshape(-1, len(channels))
        stamps = np.concatenate([np.empty(0), *(batch.stamps for batch in batches)])
        cues = [marker for batch in batches for marker in batch.markers if label_key(marker.label) in EYE_CUES]
        samples = [np.searchsorted(stamps, cue.stamp) if cue.sample is None else cue.sample for cue in cues]
        return cls(signal, np.round(np.array(samples) / run.rate / STEP).astype(int))

    def pick(self, columns: Sequence[int]) -> Self:
        return replace(self, signal=self.signal[:, columns])

    def components(self, montage: Montage) -> np.ndarray:
        """Up to three orthonormal topographies, (n, channels): the principal components of the cued movements.

        Raises `InputError` for a run that was abandoned, or in which the eyes did not move.
        """
        if montage.size < 2:
            raise InputError(
                "Eye movements cannot be projected out of a single channel. Calibrate without the eye run."
            )
        starts = self.cues if len(self.cues) else np.arange(0, len(self.signal), AFTER_CUE)
        starts = starts[starts + AFTER_CUE <= len(self.signal)]
        if len(starts) < FEWEST_MOVEMENTS:
            unit = "cue" if len(self.cues) else "second"
            raise InputError(f"The eye run ends after {len(starts)} {unit}{'s' * (len(starts) != 1)}. {_REMEDY}")
        changes = np.array([movements(stretch) for stretch in self._stretches(starts, montage)])
        largest = changes[np.arange(len(changes)), np.linalg.norm(changes, axis=2).argmax(axis=1)]
        changes = changes.reshape(-1, montage.size)

        # At equal lengths, one huge artifact cannot outvote the eyes.
        directions = largest / (np.linalg.norm(largest, axis=1, keepdims=True) + 1e-9)
        real = (np.linalg.norm(largest, axis=1) > _threshold(changes, directions)) & _frontal(largest, montage)
        if real.sum() >= max(FEWEST_MOVEMENTS, LEAST_ANSWERED * len(self.cues)):
            count = np.clip(montage.size // CHANNELS_PER_COMPONENT, 1, MOST_COMPONENTS)
            components = np.linalg.svd(directions[real], full_matrices=False)[2][:count]
            peaks = np.quantile(np.abs(largest[real] @ components.T), 0.9, axis=0)
            if (clear := peaks > _threshold(changes, components)).any():
                return components[clear].astype(float)
        raise InputError(
            f"The eye run shows too few blinks or saccades that stand out from its EEG ({real.sum()} found). {_REMEDY}"
        )

    def _stretches(self, starts: np.ndarray, montage: Montage) -> list[np.ndarray]:
        """The EEG after each cue, with channels that are noisy just then filled in from the others."""
        stretches = np.nan_to_num(self.signal[starts[:, None] + np.arange(AFTER_CUE)])
        roughness = np.median(np.abs(np.diff(stretches, axis=1)), axis=1)
        usual = np.maximum(np.quantile(roughness, 0.25, axis=0), np.median(roughness))
        noisy = roughness > NOISY * np.minimum(usual, NOISY * np.median(roughness))
        rejector = ArtifactRejector(montage).expect(np.empty((0, montage.size)))
        return [each if bad.all() else rejector.fill(each, bad) for each, bad in zip(stretches, noisy, strict=True)]


def _threshold(changes: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each direction, (n, channels), the size in microvolts at which a movement stands out."""
    return STANDS_OUT * np.median(np.abs(changes @ directions.T), axis=0)


def _frontal(topographies: np.ndarray, montage: Montage) -> np.ndarray:
    """Which of (n, channels) peak at the front of the cap. On a headband or without positions, any may."""
    if not montage.on_crown:
        return np.ones(len(topographies), bool)
    peaks = np.abs(topographies - np.median(topographies, axis=1, keepdims=True)).argmax(axis=1)
    forward = montage.places[:, 1]
    return ~(forward[peaks] < np.nanmax(forward) - FRONT_METRES) | (montage.size < CHANNELS_PER_COMPONENT)
