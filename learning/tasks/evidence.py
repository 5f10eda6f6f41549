"""What decoded evidence is worth when the decoder may no longer be as it was at calibration.

If the decoder's log-likelihood ratio were exact, it would be normal with some standard deviation s, and its means
after good and bad outcomes would lie s standard deviations apart, on either side of zero. In use the effect is often
smaller and the scores have shifted. So the spread, the separation (d') and the offset are all unknown, and are
integrated out on a grid. Everything is learned from the evidence itself, with no reward.
"""

import numpy as np

# The priors were set on held-out scores of the muse-oddball and planted data. benchmarks/steering.py measures them.
USUAL_SPREAD, SPREAD_LOG_SD = 0.8, 1.0
"""The median of s in nats, which is that of an AUC of 0.71, and the standard deviation of its logarithm."""
USUAL_RATIO, SEPARATION_LOG_SD = 1.15, 0.35
"""The median of d' over s. It is above 1 because calibration shrinks the decoder's claims."""
WEAK_SEPARATION = 0.6
"""The median d' of a weak decoder that does carry information. Its evidence is squashed, so s says nothing of it."""
P_NOISE, P_NOISE_IF_WEAK = 0.02, 0.4
"""The chance that the evidence has nothing to do with the outcome."""
OFFSET_SD, OFFSET_DEGREES = 0.18, 5
"""The shift of the scores since calibration, in standard deviations, follows Student's t with this scale."""
NOISE_DEGREES = 30
"""The evidence follows Student's t as well, so that one artifact cannot decide a round."""

SPREAD, SEPARATION, OFFSET = np.meshgrid(
    np.geomspace(0.1, 6, 18), [0, *np.geomspace(0.25, 4.5, 10)], np.linspace(-1.25, 1.25, 11), indexing="ij"
)
GRID_SIZE = SPREAD.size
_MEANS = np.stack([OFFSET - SEPARATION / 2, OFFSET + SEPARATION / 2])


def likelihoods(evidence: float) -> np.ndarray:
    """The density of this evidence after a bad and after a good outcome, (2, GRID_SIZE), up to a constant."""
    return (_student(evidence / SPREAD - _MEANS, NOISE_DEGREES) / SPREAD).reshape(2, -1)


def prior(weak: bool) -> np.ndarray:
    """The probability of each point of the grid, (GRID_SIZE,)."""
    return _PRIORS[weak]


def renewed(likelihood: np.ndarray, weak: bool, hazard: float) -> np.ndarray:
    """The likelihood of the grid's points so far, after the scores have had this chance to change completely."""
    return (1 - hazard) * likelihood / (likelihood @ prior(weak)) + hazard


def _student(deviation: np.ndarray, degrees: float) -> np.ndarray:
    return (1 + deviation**2 / degrees) ** (-(degrees + 1) / 2)


def _prior(usual_separation: np.ndarray | float, p_noise: float) -> np.ndarray:
    informative = np.exp(-0.5 * (np.log(SEPARATION / usual_separation)[:, 1:] / SEPARATION_LOG_SD) ** 2)
    informative *= (1 - p_noise) / informative.sum(axis=1, keepdims=True)
    weights = np.insert(informative, 0, p_noise, axis=1)
    weights *= np.exp(-0.5 * (np.log(SPREAD / USUAL_SPREAD) / SPREAD_LOG_SD) ** 2)
    weights *= _student(OFFSET / OFFSET_SD, OFFSET_DEGREES)
    return weights.ravel() / weights.sum()


with np.errstate(divide="ignore"):
    _PRIORS = {False: _prior(USUAL_RATIO * SPREAD, P_NOISE), True: _prior(WEAK_SEPARATION, P_NOISE_IF_WEAK)}
