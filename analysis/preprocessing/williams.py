"""The preprocessing of Williams et al. 2019, through MNE."""

import warnings

import mne
import numpy as np
from scipy import signal

from ...common.channels import BESIDE_EYES, NEAR_EYES, electrode, find_channels, mastoids, positions
from ..williams.positivity import RATE, TIMES
from .continuous import Continuous
from .epochs import Cleaned, Epochs, at_times, samples_before

BAND = (0.1, 30.0)
MAX_GRADIENT, MAX_RANGE = 15.0, 150.0
"""µV per ms, and µV."""
MAX_VIOLATIONS = 0.4
"""A channel that breaks those limits in a larger share of the trials is bad, unless most channels do."""
MIN_SPLINE_CHANNELS = MIN_ICA_CHANNELS = 16
MAX_COMPONENTS = 30
ICA_SEGMENT = (-1.0, 2.0)
ICA_SAMPLES = 30_000
OCULAR = 0.7


def cut(run: Continuous, onsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Filtered epochs (trials, channels, `TIMES`), and samples (channels, time) around them on which to learn ICA."""
    factor = max(1, int(run.rate // RATE))
    rate = run.rate / factor

    def band_pass(data: np.ndarray) -> np.ndarray:
        data = signal.resample_poly(data, 1, factor, axis=1, padtype="line")
        for mains in (50.0, 60.0):
            if mains + 2 < rate / 2:
                data = mne.filter.filter_data(data, rate, mains + 1, mains - 1, method="iir", verbose="error")
        return mne.filter.filter_data(data, rate, *BAND, method="iir", verbose="error")

    data = run.transformed(band_pass)
    epochs = at_times(data, (onsets[:, None] + TIMES) * rate).transpose(1, 0, 2)

    near = np.zeros(data.shape[1], bool)
    for start, stop in np.round((onsets[:, None] + ICA_SEGMENT) * rate).astype(int).clip(0):
        near[start:stop] = True
    # Slow drifts spoil ICA, so it learns from a copy without them. Neighbouring samples would teach it little more.
    steady = mne.filter.filter_data(data.astype(float), rate, 1.0, None, method="iir", verbose="error")
    return epochs, steady[:, np.flatnonzero(near)[:: max(1, round(rate / 40))]].astype(np.float32)


def clean(
    data: np.ndarray, samples: np.ndarray, missing: np.ndarray, bad: dict[int, str], names: list[str], rows: np.ndarray
) -> Cleaned:
    """Re-reference, remove ocular components, interpolate, subtract the baseline and reject."""
    bad, data = dict(bad), data.astype(float)
    if pair := mastoids(names, bad):
        data -= data[:, pair].mean(axis=1, keepdims=True)
        samples = samples - samples[pair].mean(axis=0)

    good = [index for index in range(len(names)) if index not in bad]
    correction, ocular = _ocular_correction(samples[good], [names[index] for index in good])
    data[:, good] = correction @ data[:, good]

    steep = np.abs(np.diff(data, axis=2)).max(axis=2) * RATE / 1000 > MAX_GRADIENT
    wide = np.ptp(data, axis=2) > MAX_RANGE
    unruly = [index for index in good if (steep | wide)[:, index].mean() > MAX_VIOLATIONS]
    if len(unruly) <= len(good) / 2:
        bad |= dict.fromkeys(unruly, "over the limits")
        good = [index for index in good if index not in bad]
    reasons = np.select(
        [fault[:, good].any(axis=1) for fault in (missing, steep, wide)],
        ["missing or frozen samples", f"gradient over {MAX_GRADIENT:g} µV/ms", f"range over {MAX_RANGE:g} µV"],
        "",
    )

    interpolated = _interpolate(data, names, good)
    kept, passed = sorted(good + interpolated), reasons == ""
    data = data[passed][:, kept]
    data -= data[:, :, : samples_before(RATE)].mean(axis=2, keepdims=True)
    facts = {
        "reference": " and ".join(names[index] for index in pair) or None,
        "eye_components": ocular,
        "bad_channels": {names[index]: fault for index, fault in bad.items()},
        "interpolated": [names[index] for index in interpolated],
    }
    return Cleaned(Epochs(data, RATE, [names[index] for index in kept], rows[passed]), reasons, facts)


def _ocular_correction(samples: np.ndarray, names: list[str]) -> tuple[np.ndarray, int | None]:
    """The matrix that removes ocular components, and their count; None if the montage is too small for ICA.

    A component is ocular if its map peaks beside the eyes and it follows the channels there.
    """
    identity, near_eyes = np.eye(len(names)), find_channels(names, NEAR_EYES)
    if len(names) < MIN_ICA_CHANNELS or not near_eyes or samples.shape[1] < 20 * MAX_COMPONENTS:
        return identity, None
    samples = samples[:, :: -(-samples.shape[1] // ICA_SAMPLES)].astype(float)
    size = np.abs(samples).max(axis=0)
    samples = samples[:, size < max(1000.0, 10 * np.median(size))]
    info = mne.create_info(len(names), RATE, "eeg")
    raw = mne.io.RawArray(samples, info, verbose="error")
    count = min(MAX_COMPONENTS, int(np.linalg.matrix_rank(np.cov(samples), rtol=1e-7)))
    if count < 2:
        return identity, None
    with warnings.catch_warnings():
        # Components of Gaussian noise never settle, and need not: the ocular ones do within a few steps.
        warnings.simplefilter("ignore")
        ica = mne.preprocessing.ICA(count, method="fastica", rng=0, max_iter=100, verbose="error")  # pyright: ignore[reportArgumentType]
        ica.fit(raw, verbose="error")
    sources, maps = np.asarray(ica.get_sources(raw).get_data()), ica.get_components()

    pairs = [pair for pair in (find_channels(names, pair) for pair in BESIDE_EYES) if len(pair) == 2]
    about_mean = samples - samples.mean(axis=0)
    proxies = [*about_mean[near_eyes], *(samples[left] - samples[right] for left, right in pairs)]
    following = np.abs(np.nan_to_num(np.corrcoef(sources, proxies)[:count, count:])).max(axis=1)
    peaks_there = np.isin(np.abs(maps - np.median(maps, axis=0)).argmax(axis=0), near_eyes)
    ocular = np.flatnonzero(peaks_there & (following > OCULAR)).tolist()

    unmixing = ica.unmixing_matrix_ @ ica.pca_components_[:count]
    return identity - maps[:, ocular] @ unmixing[ocular], len(ocular)


def _interpolate(data: np.ndarray, names: list[str], good: list[int]) -> list[int]:
    """Rebuild bad channels in place by spherical splines, where enough others have places. Returns those rebuilt."""
    places = positions(names)
    distinct = {electrode(name): index for index, name in enumerate(names) if np.isfinite(places[index, 0])}
    placed = sorted(distinct.values())
    wanted = [index for index in placed if index not in good]
    if not wanted or len(placed) - len(wanted) < MIN_SPLINE_CHANNELS:
        return []
    info = mne.create_info([str(index) for index in placed], RATE, "eeg")
    info.set_montage(mne.channels.make_dig_montage({str(i): places[i] for i in placed}, coord_frame="head"))
    info["bads"] = [str(index) for index in wanted]
    epochs = mne.EpochsArray(data[:, placed], info, verbose="error")
    data[:, placed] = epochs.interpolate_bads(origin=(0, -0.017, 0), verbose="error").get_data()  # pyright: ignore[reportArgumentType]
    return wanted
