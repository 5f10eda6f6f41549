"""Online learning: a little work after each trial of a session, so that no trial waits for a refit."""

from collections.abc import Iterator

import numpy as np

from ..artifacts import ArtifactRejector
from ..epoch import LabelledEpoch
from ..eyes import blink_sum, blinked
from ..measures import Measures
from ..methods.protocol import Scorer
from .state import MEMORY, TrainingState
from .statistics import loudness_weight, mean_power, power, prewhiten, regressors

REFIT_EVERY, REFIT_GROWTH = 100, 0.5
"""The most trials between two refits. Until then, a refit comes whenever the trials have grown by this share."""
_USUAL_POWER = 50.0
"""In µV², the power of prewhitened EEG that is assumed before any has been seen."""


class OnlineAdapter:
    """Keeps a scorer, an artifact rejector and `measures` up to date. The same trials always give the same result."""

    def __init__(self, state: TrainingState, scorer: Scorer, rejector: ArtifactRejector, measures: Measures) -> None:
        self.measures = measures
        self._state = state
        self._scorer = scorer
        self._rejector = rejector
        self._random = np.random.default_rng(0)
        self._refit_now()

    def see_blinks(self, trial: LabelledEpoch, bad: np.ndarray) -> None:
        """Learn the topography of blinks. Rejected trials count too, since blinks are rejected until it is known."""
        state = self._state
        known = len(state.eyes)
        state.blinks += blink_sum(self._rejector.fill(trial.background, bad), state.montage)
        if len(state.eyes) > known:
            # Blinks may be let through only once every filter ignores them.
            self._refit_now()

    def learn(self, trial: LabelledEpoch, epoch: np.ndarray, bad: np.ndarray) -> None:
        """Add a trial. `epoch` is its cleaned epoch, and the mask `bad` marks the channels to fill in."""
        state, sums, rejector = self._state, self._state.sums, self._rejector
        state.keep_fingerprints(epoch[None], self._random)
        epoch = rejector.fill_for_learning(epoch, bad, self._random)
        background = prewhiten(rejector.fill_for_learning(trial.background, bad, self._random))

        usual = mean_power(sums.lags[0], rejector.nuisances) / sums.samples if sums.samples else _USUAL_POWER
        sums.add_background(background, loudness_weight(power(background, rejector.nuisances), float(usual)))
        usual = mean_power(rejector.covariance, rejector.nuisances)
        weight = loudness_weight(power(epoch - epoch.mean(axis=0), rejector.nuisances), usual)
        design = np.array([regressors(trial, blinked(epoch, state.montage))])
        sums.add_trials(epoch[None], design, np.array([weight]))

        above_mean = np.nan if trial.abs_rpe is None else design[0, 2] > sums.gram[0, 2] / sums.trials
        labels = np.array([trial.positive, above_mean], float)
        state.windows.add(epoch[None], labels[None])
        next(self._steps)
        self._scorer.learn(epoch, labels)

    def _refit_now(self) -> None:
        for _ in self._refit():
            pass
        self._steps = self._schedule()

    def _schedule(self) -> Iterator[None]:
        """Alternate between waiting and refitting. Each `yield` waits for one trial."""
        sums = self._state.sums
        while True:
            for _ in range(min(REFIT_EVERY, int(REFIT_GROWTH * sums.trials))):
                yield
            if (share := MEMORY / max(sums.trials, 1)) < 1:
                sums.fade(share)
                self._state.windows.fade(share)
            yield from self._refit()

    def _refit(self) -> Iterator[None]:
        state, eyes = self._state, self._state.eyes
        yield from self._scorer.refit()
        self._rejector.expect(eyes, state.sums.scatter, state.sums.trials)
        state.solve_windows(eyes)
        self.measures = Measures(state, self._rejector.covariance, self.measures.rewp)
        yield
