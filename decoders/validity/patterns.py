"""Where and when wins differ from losses: over the brain's reward sources, at the eyes, or in a sensory response.

Each account is a family of templates, a topography times a time course. A matched filter measures every template in
every trial. The filters never see a label, so each template's t statistic is an honest one, and the accounts can be
weighed against each other. A decoder is not asked, since its own pattern leans towards what its prior expects.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from ...common.channels import NEAR_EYES, find_channels
from ..chance import centred
from ..montage import Montage

REWARD, EYES, SENSORY = "reward", "eye movements", "sensory responses"

BRAIN_SITES = ("Fz", "FCz", "Cz", "CPz", "Pz", "C3", "C4")
REACH = 0.06
"""Metres: the SD of a Gaussian topography."""
EYEBALLS = np.array([[-0.032, 0.085, -0.035], [0.032, 0.085, -0.035]])
"""Metres, in the frame of the standard positions."""
EYE_FALLOFFS = (0.03, 0.06)
"""Metres over which an ocular potential falls by a factor of e."""
OCCIPITAL_Y = -0.09
"""Metres. Channels behind this, from the PO row on, can tell a visual response by its place."""
LATENCIES = np.arange(0.06, 1.0, 0.02).round(2)
LAST_SENSORY, LAST_VISUAL = 0.18, 0.24
"""Seconds: the latest peak that is sensory wherever it lies, and the latest that is so over the visual cortex.
The first effect of valence peaks at 220 ms (Philiastides 2010), and causal filters add about 15 ms."""
RIDGE = 0.05
"""The share of the mean variance that is added to a noise covariance, so that a filter forgives a rough template."""
SURE_T, SUBSTANTIAL = 4.5, 0.6
"""Beside a true effect, an account counts if its t is this large, and this share of the true effect's."""
MARGIN = 1.0
"""Nats by which an account must fit better than reward. Where a cap cannot tell two apart, neither wins."""


def pattern_evidence(
    epochs: np.ndarray, times: np.ndarray, channels: Sequence[str], positive: np.ndarray, groups: np.ndarray
) -> dict[str, float]:
    """For `EYES` and `SENSORY`, the log Bayes factor against the account that only reward tells wins from losses.

    `epochs` is (trials, times, channels), with `times` in seconds after feedback. `positive` is (trials,), and
    trials are compared within `groups`, as `Stretches.groups` gives them. The factors of several people add.
    An account that the cap cannot test is left out.
    """
    contrast = centred(positive, groups)
    freedom = len(contrast) - len(np.unique(groups)) - 1
    if not contrast.any() or freedom < 2:
        return {}
    amplitudes = _amplitudes(epochs, times, Montage(channels), groups)
    strengths = {name: _t(each, contrast, freedom) for name, each in amplitudes.items()}
    fits = {name: _mean_likelihood(t, freedom) for name, t in strengths.items()}

    # An account may lose to reward and still be there. It then keeps its effect when reward's is held constant.
    reward = amplitudes[REWARD]
    latencies = np.arange(reward.shape[2])
    held = reward[:, strengths[REWARD].argmax(axis=0), latencies]
    strong = strengths[REWARD].max(axis=0) > SUBSTANTIAL * strengths[REWARD].max()
    basis = np.linalg.qr(held[:, strong])[0]
    evidence = {}
    for name in sorted(fits.keys() - {REWARD}):
        rest = amplitudes[name] - np.tensordot(basis, np.tensordot(basis.T, amplitudes[name], 1), 1)
        own = np.minimum(strengths[name], _t(rest, contrast - basis @ (basis.T @ contrast), freedom))
        beside = (own.max() ** 2 - SURE_T**2) / 2 if own.max() > SUBSTANTIAL * strengths[REWARD].max() else -np.inf
        evidence[name] = max(fits[name] - max(fits[REWARD], 0), float(beside))
    return evidence


def named(evidence: dict[str, float]) -> list[str]:
    """The accounts that cannot be ruled out, given their `pattern_evidence`."""
    return [name for name, nats in evidence.items() if nats > MARGIN]


def _amplitudes(epochs: np.ndarray, times: np.ndarray, montage: Montage, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Each account's templates in each trial, (trials, topographies, time courses), less their group's mean."""
    reference = np.eye(montage.size) - montage.averaged / montage.size
    samples = (epochs - epochs.mean(axis=1, keepdims=True)).reshape(-1, montage.size)
    spatial = reference @ (samples.T @ samples) @ reference
    found = {}
    for name, templates in _templates(times, montage).items():
        parts = []
        for topographies, courses in templates:
            sources = centred(epochs @ _matched(spatial, topographies @ reference).astype(epochs.dtype), groups)
            rows = (sources / (sources.std(axis=(0, 1)) + 1e-12)).mT.reshape(-1, len(times))
            parts.append(sources.mT @ _matched(rows.T @ rows, courses))
        flat = [part.reshape(len(epochs), -1, 1) for part in parts]
        found[name] = parts[0] if name == REWARD else np.concatenate(flat, axis=1)
    return found


def _templates(times: np.ndarray, montage: Montage) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
    """For each account, pairs of topographies, (n, channels), and the time courses that go with them, (m, times)."""
    latencies = LATENCIES[times[-1] > LATENCIES]

    def waves(peaks: np.ndarray, *widths: float) -> np.ndarray:
        return np.vstack([np.exp(-0.5 * ((times - peaks[:, None]) / width) ** 2) for width in widths])

    brain = np.array([montage.crown(), *(montage.around(site, REACH) for site in BRAIN_SITES)])
    templates = {
        REWARD: [(brain, waves(latencies[latencies > LAST_SENSORY + 0.03], 0.025, 0.05))],
        SENSORY: [(brain, waves(latencies[latencies <= LAST_SENSORY], 0.022))],
    }
    if (montage.places[:, 1] < OCCIPITAL_Y).any():
        middle, left, right = (montage.around(site, 0.75 * REACH) for site in ("Oz", "PO7", "PO8"))
        visual = np.array([middle, left + right, left - right, montage.around("POz", REACH)])
        templates[SENSORY].append((visual, waves(latencies[latencies <= LAST_VISUAL], 0.022)))
    if find_channels(montage.names, NEAR_EYES):
        # A saccade leaves a step, and a small blink a slow wave.
        starts = latencies[2::2]
        courses = np.vstack([np.clip((times - starts[:, None]) / 0.04 + 0.5, 0, 1), waves(starts, 0.05)])
        templates[EYES] = [(_ocular(montage), courses)]
    return templates


def _ocular(montage: Montage) -> np.ndarray:
    """Topographies, (n, channels), of vertical and of horizontal eye movements."""
    apart = np.linalg.norm(montage.places - EYEBALLS[:, None], axis=2)
    vertical = [np.exp(-apart / falloff).sum(axis=0) for falloff in EYE_FALLOFFS]
    return np.nan_to_num([*vertical, *(each * montage.places[:, 0] for each in vertical)])


def _matched(covariance: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Matched filters, (size, n), for templates, (n, size), in noise of this covariance."""
    level = np.trace(covariance) / len(covariance) or 1.0
    return np.linalg.solve(covariance + RIDGE * level * np.eye(len(covariance)), templates.T)


def _mean_likelihood(t: np.ndarray, freedom: int) -> float:
    """The log of the mean, over templates with these t statistics, of the likelihood ratio against no effect."""
    return float(logsumexp(freedom / 2 * np.log1p(t**2 / freedom)) - np.log(t.size))


def _t(amplitudes: np.ndarray, contrast: np.ndarray, freedom: int) -> np.ndarray:
    """The size of the t statistic of the contrast in each of (trials, ...) centred amplitudes."""
    explained = np.tensordot(contrast, amplitudes, 1) ** 2 / (contrast @ contrast + 1e-12)
    return np.sqrt(freedom * explained / ((amplitudes**2).sum(axis=0) - explained).clip(1e-30))
