"""The decoder of one session."""

from collections.abc import Sequence

import numpy as np

from ..common.channels import electrode
from ..common.errors import InputError
from ..schema.events import StatusEvent
from ..schema.neural import Components, DecoderState, Magnitude, Quality, ScalpPatterns, Valence
from . import moments
from .epoch import DEFAULT_HORIZON, Evidence, Reading
from .model import Model


class Decoder:
    def __init__(self, channels: Sequence[str], model: Model | None = None, *, adapt: bool = False) -> None:
        self._model, self._adapts = model, adapt or model is None
        self.horizon = model.horizon if model else DEFAULT_HORIZON
        self.weak = model.quality.weak if model else True
        self._names = model.quality.channels if model else list(channels)
        keys = [electrode(name) for name in channels]
        if missing := [name for name in self._names if electrode(name) not in keys]:
            raise InputError(f"The model needs channels that the EEG lacks: {', '.join(missing)}. Calibrate anew.")
        self._picks = [keys.index(electrode(name)) for name in self._names]
        self._fcz = keys.index("fcz") if "fcz" in keys else None
        start = model.arrays if model else moments.empty(len(self._names), self.horizon)
        self._sums = {name: array.copy() for name, array in start.items()}
        self._weights, self._mean = moments.solve(self._sums, self.horizon)

    def _scores(self, epoch: np.ndarray) -> list[float]:
        x = moments.centre(epoch[:, self._picks]) - self._mean[: len(epoch)]
        return np.tensordot(self._weights[:, : len(epoch)], x, 2).tolist()

    def read_early(self, epoch: np.ndarray) -> Reading:
        return Reading(valence=Valence(p_positive=0.5 + 0.5 * np.tanh(self._scores(epoch)[2] / 4)))

    def read(self, epoch: np.ndarray) -> Reading:
        valence, size, early, late, late_size = self._scores(epoch)
        sized = self._sums["gram"][2, 2] > 0
        return Reading(
            valence=Valence(p_positive=0.5 + 0.5 * np.tanh(valence / 4)),
            magnitude=Magnitude(abs_rpe=0.5 + 0.5 * np.tanh(size / 20), sd=0.25) if sized else None,
            components=Components(early_valence=early, late_valence=late, late_magnitude=late_size if sized else None),
            rewp_uv=None if self._fcz is None else float(moments.centre(epoch)[47:52, self._fcz].mean()),
        )

    def update(self, evidence: Evidence, reading: Reading) -> list[StatusEvent]:
        if self._adapts and evidence.positive is not None:
            picked = Evidence(
                evidence.epoch[:, self._picks], evidence.background, False, evidence.positive, evidence.abs_rpe
            )
            moments.add(self._sums, picked)
            self._weights, self._mean = moments.solve(self._sums, self.horizon)
        return []

    def state(self) -> DecoderState:
        return DecoderState(adapts=self._adapts, weak=self.weak)

    def scalp(self) -> ScalpPatterns | None:
        return self._model.quality.scalp if self._model else None

    def to_model(self) -> Model:
        trials = round(self._sums["gram"][0, 0])
        quality = Quality(method="default", horizon=self.horizon, channels=self._names, trials=trials, weak=self.weak)
        return Model(quality, {name: array.copy() for name, array in self._sums.items()})
