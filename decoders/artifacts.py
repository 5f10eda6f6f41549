"""Artifact rejection for single trials: bad channels are filled in from the good ones, or the trial is rejected.

The channels are taken to be jointly normal, so each can be predicted from the rest. A channel is at fault if it
strays far from that prediction, and the prediction is what replaces it.
"""

from functools import cache

import numpy as np

from ..schema.events import StatusEvent
from .eyes import blinked
from .montage import Montage

ARTIFACT_SDS, ARTIFACT_UV = 4.0, (20.0, 100.0)
"""An artifact is a standard deviation so many times the channel's usual one, with a floor and a ceiling."""
NOISY_SDS, NOISY_UV = 5.0, 5.0
"""A noisy channel differs by so much more than usual from what the others predict, and by so many microvolts."""
FLAT_UV = 0.05
"""A channel with a smaller standard deviation is flat."""
STRIKES, CLEAN_TRIALS = 3, 10
"""Trials in a row that leave a channel out, and that bring it back."""
DEAD, FLAT, NOISY = "missing or frozen", "flat", "noisy"
_SETTLED_TRIALS = 5
"""With fewer trials, the covariance of EEG in general stands in for this person's."""
_SHARED_UV2, _SHARED_METRES, _OWN_UV2, _UNPLACED_UV2 = 54.0, 0.08, 10.0, 30.0
"""That covariance: the variance that neighbours share and its reach, and a channel's own, with a position or without.
Together they make an SD of 8 µV, as filtered EEG has."""
_NUISANCE_UV2 = 1e5
"""The variance that is allowed along the eyes' and the reference's topographies, so that neither counts as a fault."""
_MOST_NOISY_ROUNDS, _MOST_MENDING_ROUNDS = 12, 5
"""Limits on the searches for noisy and for loud channels, which keep the time of one trial short."""


class RejectedError(Exception):
    """The message is the trial's `reason`."""


class ArtifactRejector:
    """Rejects an epoch, or fills in its bad channels from the good ones. Only `watch` and `expect` change it."""

    def __init__(self, montage: Montage) -> None:
        self.montage = montage
        self.left_out: dict[int, str] = {}
        self._streaks = np.zeros(montage.size, int)
        self._out = np.zeros(montage.size, bool)

    def expect(self, eyes: np.ndarray, scatter: np.ndarray | None = None, trials: float = 0) -> "ArtifactRejector":
        """Set what is usual, from `scatter`, the summed covariances of some trials, or else from EEG in general.

        `eyes` is (n, channels): topographies that the decoder ignores. With none, trials with blinks are rejected.
        """
        montage, identity = self.montage, np.eye(self.montage.size)
        guess = _SHARED_UV2 * montage.closeness(_SHARED_METRES)
        guess += np.diag(np.where(montage.placed, _OWN_UV2, _UNPLACED_UV2))
        settled = scatter is not None and trials >= _SETTLED_TRIALS
        self.covariance = guess if scatter is None or not settled else (scatter + guess / 2) / trials
        self.nuisances = montage.nuisances(eyes).astype(np.float32)
        self._rejects_blinks = bool(montage.above_eyes) and not len(eyes)
        blind = identity - self.nuisances @ self.nuisances.T
        usual = np.sqrt(((blind @ self.covariance) * blind).sum(axis=1).clip(0))
        self._limits = np.clip(ARTIFACT_SDS * usual if settled else np.inf, *ARTIFACT_UV) ** 2
        self._precision = np.linalg.inv(self.covariance + _NUISANCE_UV2 * (identity - blind) + 0.01 * identity)
        self._usual_fill = self._filler(self._out)
        return self

    def clean(self, epoch: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """An epoch, (bins, channels), with its bad channels filled in, and their names. Raises `RejectedError`."""
        cleaned = self._fill(epoch, self._out, self._usual_fill) if self.left_out else epoch
        if (
            len(self.left_out) * 2 > self.montage.size
            or np.count_nonzero(self._loudness(cleaned) <= 1) < epoch.shape[1]
        ):
            return self._mend(epoch)
        if self._rejects_blinks and blinked(cleaned, self.montage):
            raise RejectedError("blink")
        return cleaned, self._names(self._out) if self.left_out else []

    def fill(self, signal: np.ndarray, bad: np.ndarray) -> np.ndarray:
        """Replace some channels by their expectation given the rest."""
        return self._fill(signal, bad, self._filler(bad)) if bad.any() else signal

    def fill_for_learning(self, signal: np.ndarray, bad: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Fill in channels and add their usual noise. Without it they would seem exact, and a filter lean on them."""
        if not bad.any():
            return signal
        filled = self.fill(signal, bad)
        filled[:, bad] += random.standard_normal((len(signal), bad.sum())) * self._own_sd(bad)
        return filled

    def faults(self, epoch: np.ndarray) -> dict[int, str]:
        """The channels that are dead, flat or noisy in some EEG, (bins, channels), by their index."""
        centred = epoch - epoch.mean(axis=0)
        variances = _variances(centred)
        dead, flat = np.isnan(variances), variances < FLAT_UV**2
        bad, diagonal = dead | flat, np.diag(self._precision)
        if not bad.all() and not (self._rejects_blinks and blinked(self.fill(centred, bad), self.montage)):
            # When most channels are loud, it is the trial that is at fault.
            rises = np.sort((variances / np.diag(self.covariance))[~bad])
            limit = np.maximum(NOISY_SDS**2 * max(1, rises[len(rises) // 4]), NOISY_UV**2 * diagonal)
            for _ in range(_MOST_NOISY_ROUNDS):
                surprises = self.fill(centred, bad) @ self._precision
                scores = np.einsum("tc,tc->c", surprises, surprises) / (len(epoch) * diagonal)
                # A noisy channel makes its neighbours look wrong too, but less so.
                scores[scores <= limit] = 0
                if not scores.any() or bad.sum() * 2 >= len(bad):
                    break
                bad = bad | (scores > (0.8 if len(bad) > 8 else 0.999) * scores.max())
        return {at: DEAD if dead[at] else FLAT if flat[at] else NOISY for at in np.flatnonzero(bad).tolist()}

    def watch(self, faults: dict[int, str]) -> list[StatusEvent]:
        """Leave out the channels that stay at fault, and take back those that stay well."""
        self._streaks = np.where(self.mask(faults) != self._out, self._streaks + 1, 0)
        turned = np.flatnonzero(self._streaks >= np.where(self._out, CLEAN_TRIALS, STRIKES)).tolist()
        events = []
        for at in turned:
            name, self._streaks[at], self._out[at] = self.montage.names[at], 0, not self._out[at]
            if self._out[at]:
                self.left_out[at] = faults[at]
                message = f"Channel {name} is {faults[at]}, and is left out. Check its electrode."
                events.append(StatusEvent(code="bad_channel", channel=name, message=message))
            else:
                del self.left_out[at]
                message = f"Channel {name} is well again, and is back in use."
                events.append(StatusEvent(code="channel_back", level="info", channel=name, message=message))
        if turned:
            self._usual_fill = self._filler(self._out)
        return events

    def waiting(self, present: dict[int, str] | None) -> dict[int, int]:
        """The left-out channels that are well again, each with the good trials that it still needs.

        `present` holds the faults of the signal at this moment. Without it, the last trial tells.
        """
        well = (at for at in self.left_out if (self._streaks[at] if present is None else at not in present))
        return {at: CLEAN_TRIALS - int(self._streaks[at]) for at in well}

    def mask(self, channels: dict[int, str]) -> np.ndarray:
        """(channels,): true for the given ones."""
        mask = np.zeros(self.montage.size, bool)
        mask[list(channels)] = True
        return mask

    def _mend(self, epoch: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Fill in the missing channels, and then the loudest, until the rest is calm or a quarter is filled in."""
        absent = self._out | np.isnan(epoch).any(axis=0)
        if absent.sum() * 2 > len(absent):
            raise RejectedError(f"too few good channels: {self._named(absent)} cannot be used")
        bad = absent
        for _ in range(_MOST_MENDING_ROUNDS):
            cleaned = self.fill(epoch, bad)
            if self._rejects_blinks and blinked(cleaned, self.montage):
                raise RejectedError("blink")
            loudness = np.where(bad, 0, self._loudness(cleaned))
            if loudness.max() <= 1:
                return cleaned, self._names(bad)
            bad = bad | (loudness > max(1, loudness.max() / 4))
            if (bad & ~absent).sum() * 4 > (~absent).sum():
                break
        raise RejectedError(f"artifact: large swings on {self._named(bad & ~absent)}")

    def _loudness(self, epoch: np.ndarray) -> np.ndarray:
        """Each channel's variance as a share of its limit."""
        if self.nuisances.size:
            epoch = epoch - epoch.dot(self.nuisances).dot(self.nuisances.T)
        return _variances(epoch) / self._limits

    def _filler(self, bad: np.ndarray) -> np.ndarray:
        """The regression, (channels, bad channels), that predicts the bad ones from the rest."""
        return -np.linalg.solve(self._precision[np.ix_(bad, bad)], self._precision[bad]).T

    def _own_sd(self, bad: np.ndarray) -> np.ndarray:
        """The SD of the part of each bad channel that the others cannot predict."""
        return np.diag(self._precision)[bad] ** -0.5

    @staticmethod
    def _fill(signal: np.ndarray, bad: np.ndarray, filler: np.ndarray) -> np.ndarray:
        filled = np.where(bad, 0, signal)
        filled[:, bad] = filled @ filler
        return filled

    def _names(self, mask: np.ndarray) -> list[str]:
        return [self.montage.names[at] for at in np.flatnonzero(mask)]

    def _named(self, mask: np.ndarray) -> str:
        names = self._names(mask)
        return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _variances(epoch: np.ndarray) -> np.ndarray:
    """`epoch.var(axis=0)` in a fraction of its time, which counts between the last sample and the result."""
    shares = _equal_shares(len(epoch))
    means = shares.dot(epoch)
    return shares.dot(epoch * epoch) - means * means


@cache
def _equal_shares(bins: int) -> np.ndarray:
    return np.full(bins, 1 / bins, np.float32)
