"""Learning in a session, a little after each trial."""

from collections.abc import Iterator

import numpy as np

from .artifacts import ArtifactRejector
from .epoch import EARLY_HORIZON, LabelledEpoch
from .eyes import blink_sum, blinked
from .matched_filter.fit import Readout, TrainingState
from .matched_filter.statistics import flatten, mean_power, power, regressors, trust

MEMORY = 1000
"""Trials. Past so many, the older ones fade."""
REST = 50
"""Trials between two estimates of the noise, once it is well known."""


class OnlineAdapter:
    """Keeps a `Readout` and a `ArtifactRejector` up to date. The same trials always give the same result."""

    def __init__(self, experience: TrainingState, readout: Readout, guard: ArtifactRejector, method: str) -> None:
        self.experience, self._readout, self._guard, self._method = experience, readout, guard, method
        self._random = np.random.default_rng(0)
        for _ in self._refit():
            pass
        self._match()
        self._chores = self._routine()

    def see_blinks(self, trial: LabelledEpoch, bad: np.ndarray) -> None:
        """From any trial, since those with blinks are rejected until their topography is known."""
        experience = self.experience
        knew = len(experience.eyes)
        experience.blinks += blink_sum(self._guard.fill(trial.background, bad), experience.montage)
        if len(experience.eyes) > knew:
            # Blinks may be let through only when no filter sees them any more.
            for _ in self._refit():
                pass
            self._match()
            self._chores = self._routine()

    def learn(self, trial: LabelledEpoch, epoch: np.ndarray, bad: np.ndarray) -> None:
        """`epoch` is the trial's, cleaned, and `bad` marks the channels to fill in."""
        sums, guard = self.experience.sums, self._guard
        self.experience.remember(epoch[None], self._random)
        epoch, background = (guard.fill_for_learning(part, bad, self._random) for part in (epoch, trial.background))
        flat = flatten(background)
        usual = mean_power(sums.lags[0], guard.nuisances) / sums.samples if sums.samples else 50
        sums.add_background(flat, trust(power(flat, guard.nuisances), float(usual)))
        usual = mean_power(guard.covariance, guard.nuisances)
        weight = trust(power(epoch - epoch.mean(axis=0), guard.nuisances), usual)
        design = np.array([regressors(trial, blinked(epoch, guard.montage))])
        sums.add_trials(epoch[None], design, np.array([weight]))
        high = np.nan if trial.abs_rpe is None else design[0, 2] > sums.gram[0, 2] / sums.trials
        self.experience.windows.add(epoch[None], np.array([[trial.positive, high]], float))
        next(self._chores)
        self._match()

    def _routine(self) -> Iterator[None]:
        while True:
            for _ in range(min(REST, int(self.experience.sums.trials / 4))):
                yield
            if (share := MEMORY / max(self.experience.sums.trials, 1)) < 1:
                self.experience.sums.fade(share)
                self.experience.windows.fade(share)
            yield from self._refit()

    def _refit(self) -> Iterator[None]:
        """The costly steps, one for each trial, so that none holds up the next trial."""
        experience, eyes = self.experience, self.experience.eyes
        if self._method == "default":
            noise = experience.noise()
            yield
            self._whole = experience.effects(noise, experience.horizon)
            yield
            self._early = experience.effects(noise, EARLY_HORIZON)
            yield
        self._guard.expect(eyes, experience.sums.scatter, experience.sums.trials)
        experience.windows.solve(experience.montage, experience.montage.free(eyes))
        self.rewp_latency = experience.measure(self._readout, self._method, self._guard.covariance)
        yield

    def _match(self) -> None:
        if self._method == "default":
            self.experience.match(self._readout, self._whole, self._early)
