"""The preprocessing of Philiastides et al. 2010."""

import numpy as np
from scipy import signal

from ...common.channels import FEWEST_AVERAGED
from ..philiastides.sweep import window_edges
from .continuous import Continuous
from .epochs import Cleaned, Epochs, at_times, samples_before
from .eyes import MEASURED, find_blinks, ocular_components
from .screening import outliers

HIGH_PASS = 0.5
NOTCHES = (50.0, 60.0, 100.0, 120.0)


def filtered(run: Continuous) -> np.ndarray:
    """One linear-phase filter for drift and mains, with its delay taken out."""
    stops = [edge for notch in NOTCHES if notch + 2 < run.rate / 2 for edge in (notch - 1, notch + 1)]
    reach = round(1.65 / HIGH_PASS * run.rate)
    # As in MNE, the pass band starts at the nominal frequency, and the gain is a half at half of it.
    kernel = signal.firwin(2 * reach + 1, [HIGH_PASS / 2, *stops], pass_zero=False, fs=run.rate)
    kernel = np.asarray(kernel) - np.mean(kernel)

    def convolve(data: np.ndarray) -> np.ndarray:
        # An odd reflection would turn the mains at the last sample into a step.
        padded = np.pad(data, ((0, 0), (reach, reach)), mode="reflect")
        return signal.oaconvolve(padded, kernel[None], mode="valid", axes=1)

    return run.transformed(convolve)


def epoch_times(rate: float) -> np.ndarray:
    return np.arange(-samples_before(rate), window_edges(rate)[-1]) / rate


def cut(run: Continuous, onsets: np.ndarray, times: np.ndarray, into: np.ndarray) -> None:
    """Fill in the filtered epochs. A run at another rate than that of `times` is interpolated."""
    data = filtered(run)
    for epoch, onset in zip(into, np.round(onsets * run.rate), strict=True):
        epoch[:] = at_times(data, onset + times * run.rate)


def clean(epochs: Epochs, missing: np.ndarray, bad: dict[int, str], eyes: np.ndarray | None) -> Cleaned:
    """Drop bad channels, take the average reference, project out the eyes and reject. Overwrites the epochs' data.

    `eyes` is a filtered run of cued blinks and saccades, (channels, samples).
    """
    good = [index for index in range(len(epochs.channels)) if index not in bad]
    names, averaged = [epochs.channels[index] for index in good], len(good) >= FEWEST_AVERAGED
    whole = ~missing[:, good].any(axis=1)
    reference = np.eye(len(good)) - averaged / len(good)
    data = epochs.data[:, : len(good)]
    for referenced, epoch in zip(data, epochs.data, strict=True):
        referenced[:] = reference.astype(np.float32) @ epoch[good]

    task = Epochs(data, epochs.rate, names, epochs.rows)
    blinks = find_blinks(task)
    ocular = ocular_components(task, blinks, None if eyes is None else reference @ eyes[good])
    axes = ocular.astype(np.float32)
    for epoch in data:
        epoch -= axes @ (axes.T @ epoch)

    reasons = np.where(whole, "", "missing or frozen samples").astype(object)
    if whole.any():
        reasons[np.flatnonzero(whole)[outliers(np.ptp(data, axis=2)[whole])]] = "far larger than the other trials"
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
