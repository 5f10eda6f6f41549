"""The preprocessing of Williams et al. (2019), which gives each trial's wave at the site of the reward positivity."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import signal

from ...common.channels import electrode, find_channels, positions
from ...decoders.positivity import channel_weights, resolve
from ...schema.neural import REWP_WINDOW, RewpMeasure, RewpSettings
from ...schema.report import ReportSettings
from ..unsupported import Unsupported
from . import ica
from .continuous import HAMMING_CYCLES, VALUES_AT_ONCE, Segment, by_channels
from .epochs import MISSING, Cleaned, Epochs, at_times, cut_epochs, samples_before
from .screening import bad_channels

RATE, EPOCH_END = 250.0, 0.6
"""The paper's sampling rate in Hz, and the end of its epochs in seconds. A later window makes them longer."""
FILTER_ORDER = 4
"""Of the Butterworth filters, which run forwards and backwards. It is MNE's default."""
SETTLING_CYCLES = 4
"""After this many cycles of its edge frequency, the high-pass filter's response to a step is below 0.01%."""
NOTCH_WIDTH = 2.0
"""Hz. Wide enough for the wander of the mains."""
SITES = (("FCz",), ("Fz", "Cz"), ("FC1", "FC2"))
"""The paper's site, and those that stand in for it if none was chosen."""
MAX_VIOLATIONS = 0.4
"""A channel that breaks the rejection limits in a larger share of the trials is bad, unless most channels do."""
MIN_SPLINE_CHANNELS = 16
"""With fewer good channels around it, a spherical spline says little about a bad one."""
HEAD_CENTRE = (0, -0.017, 0)
"""In metres, of a sphere through the standard 10-05 positions."""
ICA_SPAN, ICA_HIGH_PASS, ICA_RATE = (-1.0, 2.0), 1.0, 40
"""ICA learns from the paper's seconds around feedback, without drifts below this many Hz, and from at most this many
samples a second, since neighbouring samples would teach it little more."""


@dataclass(frozen=True)
class Cleaning:
    """The linear part of cleaning for one set of bad channels, and the trials that still break the limits after it."""

    measure: RewpMeasure
    matrix: np.ndarray
    """(channels, channels): re-references and removes the ocular components. The rows of bad channels are zero."""
    ocular: int | None
    steep: np.ndarray
    wide: np.ndarray
    """Both (trials, channels)."""


class ErpPreprocessor:
    """Filters segments and cuts them into epochs with `add`. `clean` then gives the waves that are fit to use."""

    def __init__(self, channels: list[str], rows: np.ndarray, settings: ReportSettings, rewp: RewpSettings) -> None:
        resolve(rewp, channels)  # Settings that name absent channels are refused before any work is done.
        self._channels, self._rows, self._settings, self._rewp = channels, rows, settings, rewp
        end = max(EPOCH_END, (rewp.window or REWP_WINDOW)[1])
        self._times = np.arange(-samples_before(RATE), math.ceil(end * RATE - 1e-6) + 1) / RATE
        self._data = np.zeros((len(rows), len(channels), len(self._times)), np.float32)
        self._ica_samples = [np.empty((len(channels), 0), np.float32)]
        self.settling = SETTLING_CYCLES / settings.high_pass
        """Seconds on either side of a sample that the filters look at."""

    def add(self, segment: Segment, onsets: np.ndarray, trials: slice) -> None:
        """Cut these trials at their `onsets`, in seconds from the segment's start."""
        factor = max(1, int(segment.rate // RATE))
        rate, settings = segment.rate / factor, self._settings

        def band_pass(data: np.ndarray) -> np.ndarray:
            if factor > 1:
                # Only what would fold back into the band must go, which takes a far shorter filter than the default.
                taps = 2 * math.ceil(HAMMING_CYCLES * segment.rate / (rate - 2 * settings.low_pass) / 2) + 1
                kernel = np.asarray(signal.firwin(taps, 1 / factor), np.float32)
                data = signal.resample_poly(data, 1, factor, axis=1, window=kernel, padtype="edge")
            return _zero_phase(data, rate, settings.high_pass, settings.low_pass, *settings.notch)

        data = by_channels(band_pass, segment.data)
        cut_epochs(data, rate, onsets, self._times, self._data[trials])
        if settings.ica and ica.can_run(self._channels):
            each = min(round(np.ptp(ICA_SPAN) * ICA_RATE), math.ceil(ica.WANTED_SAMPLES / len(self._rows)))
            offsets = np.random.default_rng(trials.start).uniform(*ICA_SPAN, (len(onsets), each))
            places = np.unique(np.round((onsets[:, None] + offsets) * rate).clip(0, data.shape[1] - 1))
            steady = by_channels(lambda part: _zero_phase(part, rate, ICA_HIGH_PASS, math.inf), data)
            self._ica_samples.append(at_times(steady, places))

    def clean(self, missing: np.ndarray) -> Cleaned:
        """Re-reference, remove ocular components, interpolate, subtract the baseline and reject.

        `missing` is (trials, channels). The result has one channel, which is the mean of the sites.
        """
        names, settings = self._channels, self._settings
        bad = bad_channels(self._data, missing)
        cleaning = self._cleaning(bad)
        unruly = np.flatnonzero((cleaning.steep | cleaning.wide).mean(axis=0) > MAX_VIOLATIONS).tolist()
        if 0 < len(unruly) <= (len(names) - len(bad)) / 2:
            bad |= dict.fromkeys(unruly, "over the limits")
            cleaning = self._cleaning(bad)
        good = [index for index in range(len(names)) if index not in bad]
        reasons = np.select(
            [fault[:, good].any(axis=1) for fault in (missing, cleaning.steep, cleaning.wide)],
            [MISSING, f"gradient over {settings.max_gradient:g} µV/ms", f"range over {settings.max_range:g} µV"],
            "",
        )

        sites = [names.index(site) for site in cleaning.measure.sites]
        rebuilt = [index for index in sites if index in bad]
        matrix = _spline(names, bad) @ cleaning.matrix if rebuilt else cleaning.matrix
        waves = (matrix[sites].mean(axis=0).astype(np.float32) @ self._data)[reasons == ""]
        waves -= waves[:, : samples_before(RATE)].mean(axis=1, keepdims=True)
        reference = cleaning.measure.reference
        facts = {
            "reference": " and ".join(reference)
            if isinstance(reference, list)
            else {"average": "average"}.get(reference),
            "eye_components": cleaning.ocular,
            "bad_channels": {names[index]: fault for index, fault in bad.items()},
            "interpolated": [names[index] for index in rebuilt],
            "measure": cleaning.measure.model_dump(),
        }
        epochs = Epochs(waves[:, None], RATE, [" and ".join(cleaning.measure.sites)], self._rows[reasons == ""])
        return Cleaned(epochs, reasons, facts)

    def _cleaning(self, bad: dict[int, str]) -> Cleaning:
        names, measure = self._channels, self._measure(bad)
        good = [index for index in range(len(names)) if index not in bad]
        good_names = [names[index] for index in good]
        # Without sites, the weights are those of the reference alone, negated.
        reference = np.eye(len(good)) + channel_weights(measure.model_copy(update={"sites": []}), good_names)
        correction, ocular = ica.ocular_correction(reference @ np.hstack(self._ica_samples)[good], good_names)
        matrix = np.zeros((len(names), len(names)), np.float32)
        matrix[np.ix_(good, good)] = correction @ reference

        steep, wide = [], []
        for epochs in np.array_split(self._data, math.ceil(self._data.size / VALUES_AT_ONCE)):
            cleaned = matrix @ epochs
            steep.append(np.abs(np.diff(cleaned)).max(axis=2) * RATE / 1000 > self._settings.max_gradient)
            wide.append(np.ptp(cleaned, axis=2) > self._settings.max_range)
        return Cleaning(measure, matrix, ocular, np.vstack(steep), np.vstack(wide))

    def _measure(self, bad: dict[int, str]) -> RewpMeasure:
        """The sites and the reference. A bad site will do if it can be interpolated, but a bad reference will not."""
        names, chosen = self._channels, self._rewp.sites
        lost = bad.keys() - _interpolable(names, bad)
        usual = ([names[at] for at in find_channels(names, group) if at not in lost] for group in SITES)
        if not (sites := chosen or next(filter(None, usual), None)):
            raise Unsupported(
                "The reward positivity is measured at FCz, and neither that nor Fz, Cz, FC1 or FC2 gave a usable "
                "signal. Name other `sites` under [rewp]."
            )
        unusable = lost | (bad.keys() - set(find_channels(names, sites)))
        if not (measure := resolve(self._rewp.model_copy(update={"sites": sites}), names, unusable)):
            faults = ", ".join(f"{names[index]} is {fault}" for index, fault in bad.items())
            raise Unsupported(f"A site or the reference that [rewp] names is bad: {faults}.")
        return measure


def _zero_phase(data: np.ndarray, rate: float, low: float, high: float, *notches: float) -> np.ndarray:
    """Filter (channels, samples) forwards and backwards, with the band and the notches in one cascade."""
    padding = min(round(rate / low), data.shape[1] - 1)
    return signal.sosfiltfilt(_cascade(rate, low, high, notches), data.astype(float), padlen=padding)


@cache
def _cascade(rate: float, low: float, high: float, notches: tuple[float, ...]) -> np.ndarray:
    """Second-order sections. An edge or a notch beyond the Nyquist frequency is left out."""
    edges, kind = ([low, high], "bandpass") if high < rate / 2 else (low, "highpass")
    sections = [signal.butter(FILTER_ORDER, edges, kind, output="sos", fs=rate)]
    audible = (mains for mains in sorted(set(notches)) if mains + NOTCH_WIDTH < rate / 2)
    return np.vstack([*sections, *(np.hstack(signal.iirnotch(at, at / NOTCH_WIDTH, rate)) for at in audible)])  # pyright: ignore


def _placed(names: list[str]) -> list[int]:
    """The channels that have a position, with one channel for each electrode."""
    known = np.isfinite(positions(names)[:, 0])
    return sorted({electrode(name): index for index, name in enumerate(names) if known[index]}.values())


def _interpolable(names: list[str], bad: dict[int, str]) -> set[int]:
    placed = set(_placed(names) if bad else ())
    return placed & bad.keys() if len(placed - bad.keys()) >= MIN_SPLINE_CHANNELS else set()


def _spline(names: list[str], bad: dict[int, str]) -> np.ndarray:
    """The matrix, (channels, channels), that rebuilds bad channels by MNE's spherical splines and keeps the rest."""
    import mne

    placed, matrix = _placed(names), np.eye(len(names))
    places = dict(zip(map(str, placed), positions(names)[placed], strict=True))
    info = mne.create_info(list(places), RATE, "eeg")
    info.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"))
    info["bads"] = [str(index) for index in placed if index in bad]
    identity = mne.EvokedArray(matrix[placed], info, verbose="error")
    matrix[placed] = identity.interpolate_bads(origin=HEAD_CENTRE, verbose="error").data  # pyright: ignore[reportArgumentType]
    return matrix
