"""The decoder of one session."""

import math
from collections.abc import Sequence

import numpy as np

from ..common.channels import electrode
from ..common.errors import InputError
from ..schema.events import StatusEvent
from ..schema.neural import DecoderState, Magnitude, ScalpPatterns, Valence
from .artifacts import ArtifactRejector, RejectedError
from .epoch import EARLY_BINS, LabelledEpoch, Prediction
from .model_file import Model
from .training.adaptation import OnlineAdapter

DRIFT = (
    "The decoder tells wins from losses less well than it did. "
    "Check the electrodes and the participant's attention. If it lasts, calibrate again."
)


class Decoder:
    """Reads epochs with a model, or starts from the published effects. It learns with `adapt` or without a model.

    Reading changes nothing. All that takes time is in `update`, which comes after a trial is published.
    """

    def __init__(self, channels: Sequence[str], model: Model | None = None, *, adapt: bool = False) -> None:
        from .performance import Monitor, SizeMonitor  # river is slow to import, and only a session needs it

        self._model = model
        self._learned = 0
        learns = adapt or model is None
        model = model or Model.untrained(channels)
        self._quality = quality = model.quality
        self.horizon = quality.horizon
        self._picks = _picks(channels, quality.channels)
        self._state = state = model.state()
        self._scorer = model.scorer(state)
        self._size = model.size()
        self._rejector = ArtifactRejector(state.montage).expect(state.eyes, state.sums.scatter, state.sums.trials)
        self._adapter = OnlineAdapter(state, self._scorer, self._rejector) if learns else None
        self._measures = self._adapter.measures if self._adapter else model.measures()
        whole, early = model.odds()
        self._whole = Monitor(whole, quality.weak, learns=learns, validated=quality.valence)
        early_weak = not (quality.early and quality.early.beats_chance)
        self._early = Monitor(early, early_weak, learns=learns, validated=quality.early)
        self._sizes = SizeMonitor(quality.magnitude)

    @property
    def weak(self) -> bool:
        """True unless its valence has been shown to beat chance."""
        return self._whole.weak

    @property
    def early_weak(self) -> bool:
        return self._early.weak

    def read_early(self, epoch: np.ndarray) -> Prediction:
        try:
            cleaned = self._rejector.clean(epoch[:EARLY_BINS, self._picks])
        except RejectedError as rejection:
            return Prediction(str(rejection))
        score = self._scorer.early_score(cleaned)
        return Prediction(valence=Valence(p_positive=self._early.odds.probability(score, self._early.weak)))

    def read(self, epoch: np.ndarray) -> Prediction:
        picked = epoch[:, self._picks]
        try:
            cleaned = self._rejector.clean(picked)
        except RejectedError as rejection:
            return Prediction(str(rejection))
        valence, magnitude = self._scorer.scores(cleaned)
        components, rewp_uv = self._measures.of(cleaned)
        fcz = self._rejector.montage.fcz
        fcz_lost = fcz is None or fcz in self._rejector.left_out or math.isnan(picked[0, fcz])
        return Prediction(
            valence=Valence(p_positive=self._whole.odds.probability(valence, self._whole.weak)),
            magnitude=self._magnitude(magnitude),
            components=components,
            rewp_uv=None if fcz_lost else rewp_uv,
        )

    def update(self, evidence: LabelledEpoch, reading: Prediction) -> list[StatusEvent]:
        rejector, epoch = self._rejector, evidence.epoch[:, self._picks]
        trial = LabelledEpoch(epoch, evidence.background[:, self._picks], evidence.positive, evidence.abs_rpe)
        cleaned = None if reading.reason or trial.positive is None else rejector.clean(epoch)
        events = [] if cleaned is None else self._judge(cleaned, trial)
        faults = rejector.faults(epoch)
        events += rejector.watch(faults)
        if self._adapter and trial.positive is not None:
            bad = rejector.mask(faults | rejector.left_out)
            if cleaned is not None:
                self._adapter.learn(trial, cleaned, bad)
                self._learned += 1
            self._adapter.see_blinks(trial, bad)
            self._measures = self._adapter.measures
        return events

    def state(self) -> DecoderState:
        left_out = {self._rejector.montage.names[at]: reason for at, reason in self._rejector.left_out.items()}
        return DecoderState(
            adapts=self._adapter is not None,
            weak=self.weak,
            running=self._whole.running(),
            left_out=self._quality.bad_channels | left_out,
        )

    def scalp(self) -> ScalpPatterns | None:
        """None until there are enough trials to show one."""
        if self._adapter and self._learned and self._state.sums.trials >= 20:
            return self._state.scalp()
        return self._quality.scalp

    def to_model(self) -> Model:
        """The decoder as it stands. Its scores are those of this session's predictions, once it has enough."""
        if not self._adapter or not self._learned:
            if self._model is None:
                raise InputError("This decoder has learned nothing yet. Ask again after some trials with rewards.")
            return self._model
        state, before = self._state, self._quality
        quality = before.model_copy(
            update={
                "valence": self._whole.verdict(),
                "early": self._early.verdict(),
                "trials": before.trials + self._learned,
                "weak": self.weak,
                "base_rate": 0.5 + float(state.sums.gram[0, 1]) / state.sums.trials,
                "reference": state.montage.reference,
                "eyes": state.about_eyes(),
                "rewp_latency": self._measures.rewp_latency,
                "scalp": self.scalp(),
                "curve": [],
                "advice": None,
            }
        )
        return Model.of(quality, state, self._scorer, self._measures, (self._whole.odds, self._early.odds), self._size)

    def _magnitude(self, score: float | None) -> Magnitude | None:
        return None if score is None else self._size.magnitude(score, self._sizes.weak)

    def _judge(self, epoch: np.ndarray, trial: LabelledEpoch) -> list[StatusEvent]:
        was_weak, events = self.weak, []
        valence, magnitude = self._scorer.scores(epoch)
        self._early.add(self._scorer.early_score(epoch[:EARLY_BINS]), bool(trial.positive))
        if self._whole.add(valence, bool(trial.positive)) and not was_weak:
            events.append(StatusEvent(code="drift", message=DRIFT))
        if self.weak and not was_weak:
            message = "The decoder no longer beats chance, so its estimates may be noise."
            events.append(StatusEvent(code="weak_model", message=message))
        elif was_weak and not self.weak:
            events.append(StatusEvent(code="beats_chance", level="info", message="The decoder now beats chance."))
        if self._adapter and trial.abs_rpe is not None and magnitude is not None:
            self._size.add(np.array([magnitude]), np.array([trial.abs_rpe]))
            self._sizes.add(magnitude, trial.abs_rpe, bool(trial.positive))
        return events


def _picks(channels: Sequence[str], needed: Sequence[str]) -> slice | np.ndarray:
    """The columns that the model reads. It copies nothing if they are all, in order."""
    if list(channels) == list(needed):
        return slice(None)
    columns = {electrode(name): at for at, name in enumerate(channels)}
    if missing := [name for name in needed if electrode(name) not in columns]:
        named = ", ".join(missing[:12]) + (f" and {len(missing) - 12} more" if len(missing) > 12 else "")
        raise InputError(
            f"The model needs channels that the EEG lacks: {named}. Use a model calibrated on this montage, "
            "or calibrate anew with this one as a prior."
        )
    return np.array([columns[electrode(name)] for name in needed])
