"""The preprocessing of Philiastides et al. (2010), which prepares epochs for the single-trial components."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from ...common.channels import FEWEST_AVERAGED
from ...schema.report import ReportSettings
from ..philiastides.sweep import window_edges
from .continuous import HAMMING_CYCLES, Segment, by_channels
from .epochs import MISSING, Cleaned, Epochs, cut_epochs, samples_before
from .eyes import MEASURED, find_blinks, ocular_components
from .screening import bad_channels, outliers


class ComponentPreprocessor:
    """Filters segments and cuts them into epochs with `add`. `clean` then gives the epochs that are fit to use."""

    def __init__(self, channels: list[str], rate: float, rows: np.ndarray, settings: ReportSettings) -> None:
        self._settings = settings
        self._times = (np.arange(window_edges(rate)[-1]) - samples_before(rate)) / rate
        self._epochs = Epochs(np.zeros((len(rows), len(channels), len(self._times)), np.float32), rate, channels, rows)
        self.settling = HAMMING_CYCLES / settings.components_high_pass / 2
        """Seconds on either side of a sample that the filter looks at."""

    def filtered(self, segment: Segment) -> np.ndarray:
        """(channels, samples) without drift and mains, by one linear-phase filter whose delay is taken out."""
        notches = sorted(mains * harmonic for mains in set(self._settings.notch) for harmonic in (1, 2))
        stops = [edge for notch in notches if notch + 2 < segment.rate / 2 for edge in (notch - 1, notch + 1)]
        reach = round(self.settling * segment.rate)
        # As in MNE, the pass band starts at the nominal frequency, and the gain is a half at half of it.
        edges = [self._settings.components_high_pass / 2, *stops]
        kernel = np.asarray(signal.firwin(2 * reach + 1, edges, pass_zero=False, fs=segment.rate))
        kernel -= kernel.mean()

        def convolve(data: np.ndarray) -> np.ndarray:
            # An odd reflection would turn the mains at the last sample into a step.
            padded = np.pad(data.astype(float), ((0, 0), (reach, reach)), mode="reflect")
            return signal.oaconvolve(padded, kernel[None], mode="valid", axes=1)

        return by_channels(convolve, segment.data)

    def add(self, segment: Segment, onsets: np.ndarray, trials: slice) -> None:
        """Cut these trials at their `onsets`, in seconds from the segment's start."""
        nearest_samples = np.round(onsets * segment.rate) / segment.rate
        cut_epochs(self.filtered(segment), segment.rate, nearest_samples, self._times, self._epochs.data[trials])

    def clean(self, missing: np.ndarray, cued: Callable[[list[int]], np.ndarray | None]) -> Cleaned:
        """Drop bad channels, take the average reference, project out the eyes and reject, all in place.

        `missing` is (trials, channels). Given the good channels, `cued` gives the topographies of an eye run on them.
        """
        epochs = self._epochs
        bad = bad_channels(epochs.data, missing)
        good = [index for index in range(len(epochs.channels)) if index not in bad]
        names, averaged = [epochs.channels[index] for index in good], len(good) >= FEWEST_AVERAGED
        reference = (np.eye(len(good)) - averaged / len(good)).astype(np.float32)
        data = epochs.data[:, : len(good)]
        for referenced, epoch in zip(data, epochs.data, strict=True):
            referenced[:] = reference @ epoch[good]

        task = Epochs(data, epochs.rate, names, epochs.rows)
        blinks, eyes = find_blinks(task), cued(good)
        ocular = ocular_components(task, blinks, None if eyes is None else reference @ eyes).astype(np.float32)
        for epoch in data:
            epoch -= ocular @ (ocular.T @ epoch)

        whole = ~missing[:, good].any(axis=1)
        reasons = np.where(whole, "", MISSING).astype(object)
        if whole.any():
            large = outliers(np.ptp(data, axis=2)[whole], self._settings.components_outlier)
            reasons[np.flatnonzero(whole)[large]] = "far larger than the other trials"
        passed = np.flatnonzero(reasons == "")
        for place, trial in enumerate(passed):
            data[place] = data[trial]
        facts = {
            "reference": "average" if averaged else None,
            "eye_components": ocular.shape[1],
            "eyes_cued": eyes is not None,
            "bad_channels": {epochs.channels[index]: fault for index, fault in bad.items()},
        }
        measured = (epochs.times >= MEASURED[0]) & (epochs.times <= MEASURED[1])
        blinked = None if blinks is None else blinks[passed][:, measured].max(axis=1)
        return Cleaned(Epochs(data[: len(passed)], epochs.rate, names, epochs.rows[passed]), reasons, facts, blinked)
