"""A fitted decoder as data: a zip of one JSON file and plain arrays, never a pickle."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from ..common.channels import electrode
from ..common.errors import InputError, NotFoundError
from ..schema.limits import MAX_EEG_CHANNELS, MAX_HORIZON, MAX_JSON_BYTES, MAX_MODEL_BYTES, MIN_HORIZON
from ..schema.neural import Quality
from .epoch import DEFAULT_HORIZON, bin_count
from .fingerprints import KEPT, LENGTH
from .methods import BUILT_IN, DEFAULT_METHOD, find_method
from .methods.protocol import Scorer
from .montage import Montage
from .scaling import PlattScaler, SizeScale, smoothed_rate
from .training.state import PriorEffects, TrainingState
from .training.statistics import SufficientStatistics
from .window_logistic import WindowFilters

VERSION = 2
"""Format 1 had linear methods only, and kept their filters in one array with those of the measures."""
MAX_PRIORS = 100
"""Each earlier model adds an effect to the file and hypotheses to every fit, so their number is bounded."""
_HEADER, _REMEDY = "model.json", "Make one with `rewp calibrate`."
_LARGEST_NUMBER = 1e18
"""The square of a larger number could overflow in float32."""
_METHOD = "method/"
"""The folder in the zip that holds the method's own arrays."""
_UNTRAINED_EARLY_SLOPE = 0.2
"""Log odds per standard deviation. Less of the effect has come by 260 ms, so this is below the usual slope."""


@dataclass(frozen=True)
class Model:
    """A decoder's summary and arrays. The arrays never change, so a decoder that goes on learning takes copies."""

    quality: Quality
    arrays: dict[str, np.ndarray]

    @property
    def horizon(self) -> float:
        return self.quality.horizon

    @classmethod
    def of(
        cls,
        quality: Quality,
        state: TrainingState,
        scorer: Scorer,
        odds: tuple[PlattScaler, PlattScaler],
        size: SizeScale,
    ) -> "Model":
        """A snapshot of a decoder's parts."""
        arrays = {
            **vars(state.sums),
            **vars(state.windows),
            **vars(state.priors),
            "blinks": state.blinks,
            "cued_eyes": state.cued_eyes,
            "prints": state.fingerprints,
            "odds": [astuple(each) for each in odds],
            "size": size.moments,
            **{_METHOD + name: array for name, array in scorer.to_arrays().items()},
        }
        return cls(quality, {name: np.array(array) for name, array in arrays.items()})

    @classmethod
    def untrained(cls, channels: Sequence[str]) -> "Model":
        """The default method before any trial, from which a session without a model starts to learn."""
        quality = Quality(method=DEFAULT_METHOD, horizon=DEFAULT_HORIZON, channels=list(channels), trials=0, weak=True)
        arrays = {name: np.zeros([max(0, length) for length in shape]) for name, shape in _shapes(quality).items()}
        empty = cls(quality, arrays)
        state = TrainingState.empty(Montage(channels), DEFAULT_HORIZON)
        odds = PlattScaler(), PlattScaler(slope=_UNTRAINED_EARLY_SLOPE)
        return cls.of(quality, state, empty.scorer(state), odds, SizeScale())

    def state(self) -> TrainingState:
        """A copy of what it has learned, from which a decoder can go on learning."""

        def copies(names: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
            return {name: self.arrays[name].copy() for name in names}

        arrays = self.arrays
        return TrainingState(
            Montage(self.quality.channels),
            self.horizon,
            SufficientStatistics(**copies(SufficientStatistics.shapes(0, 0))),
            WindowFilters(**copies(WindowFilters.shapes(0))),
            PriorEffects(arrays["effects"], arrays["errors"]),
            arrays["blinks"].copy(),
            arrays["cued_eyes"],
            arrays["prints"].copy(),
        )

    def scorer(self, state: TrainingState) -> Scorer:
        """The fitted method, which adapts along with `state`. A plug-in pipeline is fitted again, which takes time."""
        own = {name.removeprefix(_METHOD): each.copy() for name, each in self.arrays.items() if _METHOD in name}
        return find_method(self.quality.method).restore(state, own)

    def odds(self) -> tuple[PlattScaler, PlattScaler]:
        """The maps from a score to a probability: for a trial's valence, and for its early valence."""
        whole, early = self.arrays["odds"].tolist()
        return PlattScaler(*whole), PlattScaler(*early)

    def size(self) -> SizeScale:
        """The map from the magnitude score to |RPE|."""
        return SizeScale(self.arrays["size"])

    def to_bytes(self) -> bytes:
        """The content of its file. The same model always gives the same bytes."""
        header = {"format": "rewp-model", "version": VERSION, "quality": self.quality.model_dump(mode="json")}
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
            for name, array in sorted(self.arrays.items()):
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, array.copy(order="C"), (1, 0), allow_pickle=False)
        return data.getvalue()

    def save(self, path: Path | str) -> None:
        """Write its file. If that fails, as on a full disk, a file that was already there stays whole."""
        partial = Path(f"{path}.partial")
        try:
            partial.write_bytes(self.to_bytes())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """Read a file of any released format. Raises `InputError` if it is damaged, or its method is not installed."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError(f"This unpacks to over {MAX_MODEL_BYTES >> 20} MB, so it is no model. {_REMEDY}")
                version, quality = _read_header(archive)
                read = _read_arrays if version == VERSION else _read_format_1
                arrays = read(archive, quality)
            _check_sense(arrays)
        except InputError:
            raise
        except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"This is not a rewp model, or it was cut short. {_REMEDY}") from None
        return cls(quality, arrays)

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Read the model file at `path`."""
        path = Path(path)
        if not path.is_file():
            raise NotFoundError(f"There is no model at {path}. {_REMEDY}")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path.name} is over {MAX_MODEL_BYTES >> 20} MB, so it is no model. {_REMEDY}")
        try:
            return cls.from_bytes(path.read_bytes())
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None


def is_model(path: Path) -> bool:
    """Whether a file is meant as a model, even a damaged one, going by its content and not its name."""
    try:
        return zipfile.Path(path, _HEADER).exists()
    except (OSError, zipfile.BadZipFile):
        return False


def _damaged(fault: str) -> InputError:
    return InputError(f"This model is damaged: {fault}. Use another copy, or calibrate again.")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _damaged("its summary holds a number that is not finite")
    return number


def _read_header(archive: zipfile.ZipFile) -> tuple[int, Quality]:
    """The format version and the summary."""
    with archive.open(_HEADER) as member:
        header = json.loads(member.read(MAX_JSON_BYTES), parse_float=_finite, parse_constant=_finite)
    if not isinstance(header, dict) or header["format"] != "rewp-model":
        raise ValueError
    if header["version"] not in range(1, VERSION + 1):
        raise InputError(
            f"This model has format version {str(header['version'])[:20]}, and this rewp reads up to {VERSION}. "
            "Update rewp, or calibrate again."
        )
    try:
        quality = Quality.model_validate_json(json.dumps(header["quality"]), strict=True)
    except ValidationError as error:
        raise _damaged(
            f"its summary has no valid `{str(next(iter(error.errors()[0]['loc']), 'quality'))[:40]}`"
        ) from None
    channels, scalp = quality.channels, quality.scalp
    if not 0 < len(set(map(electrode, channels))) == len(channels) <= MAX_EEG_CHANNELS:
        raise _damaged(f"it must have 1 to {MAX_EEG_CHANNELS} different channels")
    if not MIN_HORIZON <= quality.horizon <= MAX_HORIZON:
        raise _damaged("its horizon is not one that rewp has")
    if not 0 <= quality.priors <= MAX_PRIORS or quality.trials < 0:
        raise _damaged("its count of trials or of priors is impossible")
    if scalp and {len(scalp.positions), *map(len, scalp.patterns.values())} != {len(scalp.channels)}:
        raise _damaged("its scalp patterns do not fit its channels")
    for score in filter(None, (quality.valence, quality.early, quality.magnitude, quality.sensory)):
        if not (0 <= score.auc <= 1 and 0 <= score.low <= score.high <= 1 and score.trials >= 0):
            raise _damaged("it claims an AUC that is impossible")
    return header["version"], quality


def _shapes(quality: Quality) -> dict[str, tuple[int, ...]]:
    """The arrays that a model with this summary holds. A length of -1 may be anything."""
    size, bins = len(quality.channels), bin_count(quality.horizon)
    return {
        **SufficientStatistics.shapes(size, bins),
        **WindowFilters.shapes(size),
        "effects": (quality.priors, 2, bins, size),
        "errors": (quality.priors, 2),
        "blinks": (size + 1,),
        "cued_eyes": (-1, size),
        "prints": (KEPT, LENGTH),
        "odds": (2, 4),
        "size": (3, 3),
        **{_METHOD + name: shape for name, shape in find_method(quality.method).shapes(size, bins).items()},
    }


def _read_arrays(archive: zipfile.ZipFile, quality: Quality) -> dict[str, np.ndarray]:
    return {name: _read_array(archive, name, shape) for name, shape in _shapes(quality).items()}


def _read_format_1(archive: zipfile.ZipFile, quality: Quality) -> dict[str, np.ndarray]:
    """Read a file of format 1 as the arrays of the present format."""
    if quality.method not in BUILT_IN:
        raise _damaged("its method is not one that its format had")
    shapes = _shapes(quality)
    # What a method has gained since is all zero, which leaves the estimates as they were.
    arrays = {name: np.zeros(shape) for name, shape in shapes.items() if name.startswith(_METHOD)}
    for name in ("filters", "offsets"):
        # The four rows after the method's held the papers' measures, which are now worked out from the other arrays.
        rows, *rest = shapes[_METHOD + name]
        arrays[_METHOD + name] = _read_array(archive, name, (rows + 4, *rest))[:rows]
    rate = smoothed_rate((quality.base_rate or 0.5) * quality.trials, quality.trials)
    odds = _read_array(archive, "odds", (2, 3))
    if (odds[:, 0] <= 0).any() or not 0 < rate < 1:
        raise _damaged("it holds a count or a scale that is not positive")
    arrays["odds"] = np.array([astuple(PlattScaler.at_base_rate(*row, rate=rate)) for row in odds.tolist()])
    return arrays | {name: _read_array(archive, name, shape) for name, shape in shapes.items() if name not in arrays}


def _read_array(archive: zipfile.ZipFile, name: str, expected: tuple[int, ...]) -> np.ndarray:
    """The header is checked first, because NumPy would set aside whatever memory it asks for."""
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, kind = np.lib.format.read_array_header_1_0(member)
        fits = len(shape) == len(expected) and all(
            found == wanted or wanted < 0 <= found for found, wanted in zip(shape, expected, strict=True)
        )
        if (
            not fits
            or math.prod(shape) * kind.itemsize > MAX_MODEL_BYTES
            or kind not in (np.dtype("<f4"), np.dtype("<f8"))
        ):
            raise _damaged(f"`{name}` does not fit its channels and horizon")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    if not (np.abs(array) < _LARGEST_NUMBER).all():
        raise _damaged(f"`{name}` holds a number that is not finite")
    return np.ascontiguousarray(array).reshape(shape)


def _check_sense(arrays: dict[str, np.ndarray]) -> None:
    """Refuse arrays that have the right shapes, but would make a decoder fail in the middle of a session."""
    squares = [arrays["scatter"], arrays["gram"], arrays["size"], arrays["lags"][0], *arrays["curvature"]]
    for square in squares:
        scale = np.abs(square).max()
        if np.abs(square - square.T).max() > 1e-4 * scale or np.linalg.eigvalsh(square)[0] < -1e-4 * scale:
            raise _damaged("it holds a covariance that no data could give")
    cued, blinks = arrays["cued_eyes"], arrays["blinks"]
    if len(cued) > min(3, cued.shape[1] - 1):
        raise _damaged("`cued_eyes` does not fit its channels")
    if not np.allclose(cued @ cued.T, np.eye(len(cued)), atol=1e-4) or (blinks[-1] and not blinks[:-1].any()):
        raise _damaged("its eye movements have no direction")
    slopes, _, spreads, _ = arrays["odds"].T
    if arrays["samples"] < 0 or (arrays["errors"] <= 0).any() or (slopes <= 0).any() or (spreads <= 0).any():
        raise _damaged("it holds a count or a scale that is not positive")
