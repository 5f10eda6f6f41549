"""The decoder of one session."""

import math
from collections.abc import Sequence

import numpy as np

from ..common.channels import electrode
from ..common.errors import InputError
from ..schema.events import StatusEvent
from ..schema.neural import Components, DecoderState, Magnitude, Quality, ScalpPatterns, Valence
from .adaptation import OnlineAdapter
from .artifacts import ArtifactRejector, RejectedError
from .epoch import DEFAULT_HORIZON, EARLY_HORIZON, LabelledEpoch, Prediction, bin_count
from .matched_filter.fit import COMPONENTS, EARLY, MAGNITUDE, REWP, VALENCE, Readout, TrainingState
from .model_file import Model
from .montage import Montage
from .scaling import PlattScaler, SizeScale

DRIFT = (
    "The decoder tells wins from losses less well than it did. "
    "Check the electrodes and the participant's attention. If it lasts, calibrate again."
)
_EARLY_BINS = bin_count(EARLY_HORIZON)


class Decoder:
    """Reads epochs with a model, or starts from the published effects. It learns with `adapt` or without a model.

    Reading changes nothing. All that takes time is in `update`, which comes after a trial is published.
    """

    def __init__(self, channels: Sequence[str], model: Model | None = None, *, adapt: bool = False) -> None:
        from .performance import Monitor, SizeMonitor  # river is slow to import, and only a session needs it

        self._model, self._learned, learns = model, 0, adapt or model is None
        self._quality = quality = model.quality if model else _blank(channels)
        self.horizon = quality.horizon
        self._picks = _picks(channels, quality.channels)
        experience = model.experience() if model else TrainingState.empty(Montage(channels), self.horizon)
        self._readout = model.readout() if model else Readout.empty(len(channels), bin_count(self.horizon))
        self._size = model.size() if model else SizeScale()
        self._guard = ArtifactRejector(experience.montage).expect(
            experience.eyes, experience.sums.scatter, experience.sums.trials
        )
        self._student = OnlineAdapter(experience, self._readout, self._guard, quality.method) if learns else None
        whole, early = model.odds() if model else (PlattScaler(), PlattScaler(slope=0.2))
        self._whole = Monitor(whole, quality.weak, learns=learns, validated=quality.valence)
        early_weak = not (quality.early and quality.early.beats_chance)
        self._early = Monitor(early, early_weak, learns=learns, validated=quality.early)
        self._sizes = SizeMonitor(quality.magnitude)
        self._early_filter = self._readout.filters[EARLY, :_EARLY_BINS].reshape(-1)
        self._given = self._readout.given()

    @property
    def weak(self) -> bool:
        """True unless its valence has been shown to beat chance."""
        return self._whole.weak

    @property
    def early_weak(self) -> bool:
        return self._early.weak

    def read_early(self, epoch: np.ndarray) -> Prediction:
        try:
            cleaned = self._guard.clean(epoch[:_EARLY_BINS, self._picks])
        except RejectedError as rejection:
            return Prediction(str(rejection))
        score = float(self._early_filter @ cleaned.ravel() + self._readout.offsets[EARLY])
        return Prediction(valence=Valence(p_positive=self._early.odds.probability(score, self._early.weak)))

    def read(self, epoch: np.ndarray) -> Prediction:
        picked = epoch[:, self._picks]
        try:
            scores = self._readout.scores(self._guard.clean(picked))
        except RejectedError as rejection:
            return Prediction(str(rejection))
        given = [score if known else None for score, known in zip(scores, self._given, strict=True)]
        early, late, size = given[COMPONENTS]
        fcz = self._guard.montage.fcz
        fcz_lost = fcz is None or fcz in self._guard.left_out or math.isnan(picked[0, fcz])
        return Prediction(
            valence=Valence(p_positive=self._whole.odds.probability(scores[VALENCE], self._whole.weak)),
            magnitude=self._magnitude(given[MAGNITUDE]),
            components=Components(early_valence=early, late_valence=late, late_magnitude=size),
            rewp_uv=None if fcz_lost else given[REWP],
        )

    def update(self, evidence: LabelledEpoch, reading: Prediction) -> list[StatusEvent]:
        guard, epoch = self._guard, evidence.epoch[:, self._picks]
        trial = LabelledEpoch(epoch, evidence.background[:, self._picks], evidence.positive, evidence.abs_rpe)
        cleaned = None if reading.reason or trial.positive is None else guard.clean(epoch)
        events = [] if cleaned is None else self._judge(self._readout.scores(cleaned), trial)
        faults = guard.faults(epoch)
        events += guard.watch(faults)
        if self._student and trial.positive is not None:
            bad = guard.mask(faults | guard.left_out)
            if cleaned is not None:
                self._student.learn(trial, cleaned, bad)
                self._learned += 1
            self._student.see_blinks(trial, bad)
            self._given = self._readout.given()
        return events

    def state(self) -> DecoderState:
        left_out = {self._guard.montage.names[at]: reason for at, reason in self._guard.left_out.items()}
        return DecoderState(
            adapts=self._student is not None,
            weak=self.weak,
            running=self._whole.running(),
            left_out=self._quality.bad_channels | left_out,
        )

    def scalp(self) -> ScalpPatterns | None:
        """None until there are enough trials to show one."""
        if self._student and self._learned and self._student.experience.sums.trials >= 20:
            return self._student.experience.scalp()
        return self._quality.scalp

    def to_model(self) -> Model:
        """The decoder as it stands. Its scores are those of this session's predictions, once it has enough."""
        if not self._student or not self._learned:
            if self._model is None:
                raise InputError("This decoder has learned nothing yet. Ask again after some trials with rewards.")
            return self._model
        experience, before = self._student.experience, self._quality
        quality = before.model_copy(
            update={
                "valence": self._whole.verdict(),
                "early": self._early.verdict(),
                "trials": before.trials + self._learned,
                "weak": self.weak,
                "base_rate": 0.5 + float(experience.sums.gram[0, 1]) / experience.sums.trials,
                "reference": experience.montage.reference,
                "eyes": experience.about_eyes(),
                "rewp_latency": self._student.rewp_latency,
                "scalp": self.scalp(),
                "curve": [],
                "advice": None,
            }
        )
        return Model.of(quality, experience, self._readout, (self._whole.odds, self._early.odds), self._size)

    def _magnitude(self, score: float | None) -> Magnitude | None:
        return None if score is None else self._size.magnitude(score, self._sizes.weak)

    def _judge(self, scores: list[float], trial: LabelledEpoch) -> list[StatusEvent]:
        was_weak, events = self.weak, []
        self._early.add(scores[EARLY], bool(trial.positive))
        if self._whole.add(scores[VALENCE], bool(trial.positive)) and not was_weak:
            events.append(StatusEvent(code="drift", message=DRIFT))
        if self.weak and not was_weak:
            message = "The decoder no longer beats chance, so its estimates may be noise."
            events.append(StatusEvent(code="weak_model", message=message))
        elif was_weak and not self.weak:
            events.append(StatusEvent(code="beats_chance", level="info", message="The decoder now beats chance."))
        if self._student and trial.abs_rpe is not None and self._given[MAGNITUDE]:
            self._size.add(np.array([scores[MAGNITUDE]]), np.array([trial.abs_rpe]))
            self._sizes.add(scores[MAGNITUDE], trial.abs_rpe, bool(trial.positive))
        return events


def _blank(channels: Sequence[str]) -> Quality:
    return Quality(method="default", horizon=DEFAULT_HORIZON, channels=list(channels), trials=0, weak=True)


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
