"""The decoder of one session: it reads each epoch, and afterwards checks itself and may learn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..common.channels import electrode
from ..common.errors import InputError
from ..schema.events import StatusEvent
from ..schema.neural import DecoderState, RewpSettings, ScalpPatterns
from . import positivity
from .artifacts import ArtifactRejector, RejectedError
from .epoch import EARLY_BINS, LabelledEpoch, Prediction
from .measures import Measures
from .model_file import Model
from .training.adaptation import OnlineAdapter
from .validity.confounds import qualification, warnings
from .validity.evoked import EvokedTracker

FEWEST_FOR_A_SCALP = 20
"""Trials. The scalp patterns of fewer show little but their starting values."""


class Decoder:
    """Reads epochs with a model, or starts from the published effects. It learns with `adapt` or without a model.

    Reading changes nothing. All that takes time is in `update`, which comes after a trial is published.
    `rewp` says how to measure the reward positivity, and overrules what the model has recorded.
    """

    def __init__(
        self,
        channels: Sequence[str],
        model: Model | None = None,
        *,
        adapt: bool = False,
        rewp: RewpSettings | None = None,
    ) -> None:
        # These import river, which is slow, and only a session needs it.
        from .performance import PerformanceMonitor
        from .recalibration import OnlinePlatt

        self._model = model
        self._learned = 0
        learns = adapt or model is None
        model = model or Model.untrained(channels)
        self._quality = quality = model.quality
        self.horizon = quality.horizon
        self._picks = _picks(channels, quality.channels)
        self._state = state = model.state()
        self._scorer = model.scorer(state)
        self._rejector = ArtifactRejector(state.montage).expect(state.eyes, state.sums.scatter, state.sums.trials)

        settings = rewp if rewp and rewp != RewpSettings() else positivity.recorded_in(quality)
        measure, unmeasured = positivity.for_model(settings, channels, quality)
        self.rewp_settings = positivity.settings_of(measure) if measure else settings
        """Give these to the next decoder of the same session, so that its `rewp_uv` means the same."""
        self._rewp_channels = positivity.channels_of(measure)
        self._notices = [StatusEvent(code="no_rewp", message=unmeasured)] if unmeasured else []
        self._measures = Measures(state, self._rejector.covariance, measure)

        self._odds, self._early_odds = model.odds()
        self._size = model.size()
        self._monitor = PerformanceMonitor(quality, state.montage, self._odds.spread)
        self._cautious = self._monitor.valence.weak, self._monitor.early.weak
        """Whether valence and early valence are drawn to the base rate. In a fixed model no reward changes that."""
        self._adapter = OnlineAdapter(state, self._scorer, self._rejector, self._measures) if learns else None
        validated = quality.valence.trials if quality.valence else 0
        self._recalibrations = [OnlinePlatt(odds, validated) for odds in (self._odds, self._early_odds) if learns]
        self.latency = 0.0
        """Seconds to add to the onset of each feedback, since its response comes that much later than the model's."""
        self._misfit: str | None = None

    @property
    def weak(self) -> bool:
        """True unless its valence has been shown to beat chance, and nothing in this session speaks against that."""
        return self._monitor.valence.weak or self._unfit

    @property
    def early_weak(self) -> bool:
        return self._monitor.early.weak or self._unfit

    def read_early(self, epoch: np.ndarray) -> Prediction:
        """Valence from the first `EARLY_BINS` of an epoch, (bins, channels) in microvolts."""
        try:
            cleaned, _ = self._rejector.clean(epoch[:EARLY_BINS, self._picks])
        except RejectedError as rejection:
            return Prediction(str(rejection))
        return Prediction(valence=self._early_odds.valence(self._scorer.early_score(cleaned), self._cautious[1]))

    def read(self, epoch: np.ndarray) -> Prediction:
        """Every estimate for an epoch, (bins, channels) in microvolts, or the reason that it is rejected."""
        try:
            cleaned, filled = self._rejector.clean(epoch[:, self._picks])
        except RejectedError as rejection:
            return Prediction(str(rejection))
        valence, size = self._scorer.scores(cleaned)
        components, rewp_uv = self._measures.of(cleaned)
        return Prediction(
            valence=self._odds.valence(valence, self._cautious[0]),
            magnitude=None if size is None else self._size.magnitude(size, self._monitor.magnitude.weak or self._unfit),
            components=components,
            rewp_uv=rewp_uv if self._rewp_channels.isdisjoint(map(electrode, filled)) else None,
            interpolated=filled,
        )

    def update(self, trial: LabelledEpoch, reading: Prediction) -> list[StatusEvent]:
        """Take a trial that has been published with this `reading`. Returns what the experimenter should know."""
        rejector, was_weak = self._rejector, self.weak
        trial = self._picked(trial)
        events, self._notices = self._notices, []
        cleaned = None if reading.reason else rejector.clean(trial.epoch)[0]
        if cleaned is not None:
            events += self._follow_response(cleaned, trial.shift)
            if trial.positive is not None:
                events += self._judge(replace(trial, epoch=cleaned))
        if self.weak != was_weak:
            events.append(self._announce_trust())
        faults = rejector.faults(trial.epoch)
        events += rejector.watch(faults)
        self._adapt(trial, cleaned, faults)
        return events

    def learn_late(self, trial: LabelledEpoch) -> list[StatusEvent]:
        """Take the label of an accepted trial that `update` has already had without one."""
        was_weak = self.weak
        trial = self._picked(trial)
        try:
            cleaned = self._rejector.clean(trial.epoch)[0]
        except RejectedError:  # The limits have moved since it was accepted.
            return []
        events = list(self._judge(replace(trial, epoch=cleaned)))
        if self.weak != was_weak:
            events.append(self._announce_trust())
        self._adapt(trial, cleaned, self._rejector.faults(trial.epoch))
        return events

    def state(self, present: np.ndarray | None = None) -> DecoderState:
        """`present` is the last second or so of the EEG, (bins, channels), whether or not a trial lies in it."""
        names, monitor, rejector = self._state.montage.names, self._monitor, self._rejector
        confounds = [] if self.weak else monitor.valence.all_confounds()
        running = monitor.valence.running
        faults = None if present is None else rejector.faults(present[:, self._picks])
        return DecoderState(
            adapts=self._adapter is not None,
            weak=self.weak,
            why_weak=self._why_weak(),
            confounds=confounds,
            magnitude_confounds=monitor.magnitude.all_confounds(),
            running=running and running.model_copy(update={"confounds": confounds}),
            latency=self.latency,
            left_out=self._quality.bad_channels | {names[at]: reason for at, reason in rejector.left_out.items()},
            faulty=None if faults is None else {names[at]: reason for at, reason in faults.items()},
            returning={names[at]: trials for at, trials in rejector.waiting(faults).items()},
            rewp=self._measures.rewp,
        )

    def scalp(self) -> ScalpPatterns | None:
        """None until there are enough trials to show one."""
        if self._learned and self._state.sums.trials >= FEWEST_FOR_A_SCALP:
            return self._state.scalp()
        return self._quality.scalp

    def to_model(self) -> Model:
        """The decoder as it stands. Its scores are those of this session's predictions, once it has enough."""
        if not self._learned:
            if self._model is None:
                raise InputError("This decoder has learned nothing yet. Ask again after some trials with rewards.")
            return self._model
        state, before, monitor = self._state, self._quality, self._monitor
        valence, magnitude = monitor.valence.verdict(), monitor.magnitude.verdict()
        quality = before.model_copy(
            update={
                "valence": valence,
                "magnitude": magnitude,
                "early": monitor.early.verdict(),
                "trials": before.trials + self._learned,
                "weak": monitor.valence.weak,
                "base_rate": 0.5 + float(state.sums.gram[0, 1]) / state.sums.trials,
                "reference": state.montage.reference,
                "eyes": state.about_eyes(),
                **positivity.quality_fields(self._measures.rewp),
                "scalp": self.scalp(),
                "curve": [],
                "later": None,
                "compared": [],
                "features": self._scorer.features(),
                "advice": None,
                "warnings": list(dict.fromkeys(before.warnings + warnings(valence, magnitude))),
            }
        )
        return Model.of(quality, state, self._scorer, (self._odds, self._early_odds), self._size)

    @property
    def _unfit(self) -> bool:
        """The mean response is not the model's, and no rewards have shown that the model works all the same."""
        return self._misfit is not None and not self._monitor.valence.proven

    @cached_property
    def _evoked(self) -> EvokedTracker | None:
        """Made at the first update, since a decoder that only reads has no use for it."""
        return EvokedTracker(self._model.state()) if self._model and self._quality.trials else None

    def _follow_response(self, epoch: np.ndarray, shift: float) -> list[StatusEvent]:
        if self._evoked is None:
            return []
        events = self._evoked.add(epoch, shift)
        if self._evoked.misfit and not self._misfit:
            self._monitor.doubt()
        self.latency, self._misfit = self._evoked.latency, self._evoked.misfit
        return events

    def _picked(self, trial: LabelledEpoch) -> LabelledEpoch:
        return replace(trial, epoch=trial.epoch[:, self._picks], background=trial.background[:, self._picks])

    def _adapt(self, trial: LabelledEpoch, cleaned: np.ndarray | None, faults: dict[int, str]) -> None:
        if self._adapter and trial.positive is not None:
            bad = self._rejector.mask(faults | self._rejector.left_out)
            if cleaned is not None:
                self._adapter.learn(trial, cleaned, bad)
                self._learned += 1
            self._adapter.see_blinks(trial, bad)
            self._measures = self._adapter.measures

    def _judge(self, trial: LabelledEpoch) -> Iterator[StatusEvent]:
        valence, size = self._scorer.scores(trial.epoch)
        early = self._scorer.early_score(trial.epoch[:EARLY_BINS])
        yield from self._monitor.add(trial, (valence, size, early))
        if not self._adapter:
            return
        for recalibration, score in zip(self._recalibrations, (valence, early), strict=True):
            recalibration.learn(score, bool(trial.positive))
        self._cautious = self._monitor.valence.weak, self._monitor.early.weak
        if trial.abs_rpe is not None and size is not None:
            self._size.add(np.array([size]), np.array([trial.abs_rpe]))

    def _why_weak(self) -> str | None:
        if self._unfit:
            return f"The mean response to feedback is not the model's: it {self._misfit}."
        if self._monitor.valence.revoked:
            return "The decoder no longer beats chance on this session's trials."
        return "The decoder has not been shown to beat chance." if self.weak else None

    def _announce_trust(self) -> StatusEvent:
        if self.weak:
            advice = "Its estimates may be noise. Check the electrodes, the rig and the marker map, or calibrate again."
            return StatusEvent(code="weak_model", message=f"{self._why_weak()} {advice}")
        caveat = qualification(self._monitor.valence.all_confounds())
        news = "now beats chance" if self._monitor.valence.proven else "fits the EEG again"
        return StatusEvent(code="beats_chance", level="info", message=f"The decoder {news}{caveat}.")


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
