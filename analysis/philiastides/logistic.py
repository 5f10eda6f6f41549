"""Logistic regression in every sliding window at once.

Time is cut into slices, and a window is a run of neighbouring slices. One slice of one group of trials therefore
serves many fits (ten windows in each of three comparisons), and two matrix products give its share of all their
gradients. Each fit then takes L-BFGS steps. They start from the inverse of its window's own second moments, which is
the exact Hessian at zero, so that two or three passes over the data are usually enough.
"""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import get_lapack_funcs

TOLERANCE = 0.005
"""A fit ends when its next step would change the component by less than this share of its size."""
MAX_PASSES = 200
"""Over the data. Only classes that separate perfectly need more than a few."""
MEMORY = 8
"""The steps that L-BFGS remembers. Nocedal and Wright recommend 3 to 20."""
OVERSHOOT = 0.8
"""A step went too far if the slope along it has reversed by this share, as in the strong Wolfe condition."""


def fit_windows(
    groups: Sequence[np.ndarray], signs: np.ndarray, edges: np.ndarray, span: int, penalty: np.ndarray
) -> np.ndarray:
    """Weights, (windows, comparisons, features), that minimise the log loss plus `penalty @ weights**2 / 2`.

    Each group is (time, trials, features) in float32, roughly whitened; every sample is a training example.
    `signs` is (comparisons, groups): -1 or +1 for the class that a group belongs to, 0 where it takes no part.
    Window `w` covers the samples from `edges[w]` up to `edges[w + span]`.
    """
    fits = _Fits(groups, signs, edges, span, penalty)
    return 2 * _maximise(fits).reshape(-1, len(signs), len(penalty))


class _Fits:
    """The fits in one flat list, window by window. They work in half the weights, as 2 * sigmoid(2u) - 1 = tanh(u)."""

    def __init__(
        self, groups: Sequence[np.ndarray], signs: np.ndarray, edges: np.ndarray, span: int, penalty: np.ndarray
    ) -> None:
        size, windows = len(penalty), len(edges) - span
        self.slices = [[group[a:b].reshape(-1, size) for a, b in pairwise(edges)] for group in groups]
        self.span = span
        self.penalty = 4 * penalty.astype(np.float32)
        self.window = np.repeat(np.arange(windows), len(signs))
        self.includes = np.tile(signs != 0, (windows, 1))

        lag = np.arange(len(edges) - 1) - np.arange(windows)[:, None]
        covers = ((lag >= 0) & (lag < span)).astype(np.float32)

        def by_fit(by_slice: np.ndarray, weights: np.ndarray) -> np.ndarray:
            by_window = (covers @ by_slice.reshape(len(by_slice), -1)).reshape(windows, len(groups), -1)
            return (weights.astype(np.float32) @ by_window).reshape(len(self.window), *by_slice.shape[2:])

        together = list(zip(*self.slices, strict=True))
        sums = np.array([[np.ones(len(x), np.float32) @ x for x in row] for row in together])
        self.pull = by_fit(sums, signs)
        moments = by_fit(np.array([[x.T @ x for x in row] for row in together]), np.abs(signs))
        diagonal = np.einsum("fii->fi", moments)
        # The last term keeps single precision from failing when there are fewer samples than features.
        diagonal += self.penalty + 1e-4 * diagonal
        factor, invert = get_lapack_funcs(("potrf", "trtri"), dtype=np.float32)
        for moment in moments:
            moment[:] = invert(factor(moment.T, lower=1)[0], lower=1)[0]
        self.whitener = moments

    def gradient(self, fits: np.ndarray, at: np.ndarray) -> np.ndarray:
        """The gradient of the penalised log likelihood, for fits in rising order. Both it and `at` are whitened."""
        whitener = self._whiteners(fits)
        half = (at[:, None, :] @ whitener)[:, 0]
        total = self.pull[fits] - self.penalty * half
        for group, slices in enumerate(self.slices):
            members = np.flatnonzero(self.includes[fits, group])
            weights, share = half[members], np.zeros((len(members), half.shape[1]), np.float32)
            windows, index = self.window[fits[members]], np.arange(len(slices))
            firsts, lasts = np.searchsorted(windows, [index - self.span, index], side="right").tolist()
            for x, first, last in zip(slices, firsts, lasts, strict=True):
                if first < last:
                    output = weights[first:last] @ x.T
                    share[first:last] += np.tanh(output, out=output) @ x
            total[members] -= share
        return (whitener @ total[:, :, None])[:, :, 0]

    def _whiteners(self, fits: np.ndarray) -> np.ndarray:
        return self.whitener if len(fits) == len(self.whitener) else self.whitener[fits]


def _maximise(fits: _Fits) -> np.ndarray:
    """(fits, features): half the weights at each fit's optimum. A fit drops out of the batch once it has converged."""
    gradient = (fits.whitener @ fits.pull[:, :, None])[:, :, 0]
    at, step = np.zeros_like(gradient), gradient.copy()
    solution, active = np.zeros_like(at), np.arange(len(at))
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=MEMORY)
    for _ in range(MAX_PASSES):
        reached = fits.gradient(active, at + step)
        slope, slope_after = _dot(gradient, step), _dot(reached, step)
        history.append((step, gradient - reached))
        # A step that went far past the top of its line is not taken, but tried again at the secant's length.
        overshot = slope_after < -OVERSHOOT * slope
        at, gradient = np.where(overshot, at, at + step), np.where(overshot, gradient, reached)
        shortened = step * slope / np.maximum(slope - slope_after, 1e-30)
        step = np.where(overshot, shortened, _quasi_newton(gradient, history))

        solution[active] = at + step
        going = (overshot | (_dot(step, step) > TOLERANCE**2 * _dot(at, at)))[:, 0]
        if not going.any():
            break
        active, at, step, gradient = active[going], at[going], step[going], gradient[going]
        history = deque(((moved[going], bent[going]) for moved, bent in history), maxlen=MEMORY)
    return (solution[:, None, :] @ fits.whitener)[:, 0]


def _quasi_newton(gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion of L-BFGS, one row for each fit."""
    step, undo = gradient, []
    for moved, bent in reversed(history):
        curvature = _dot(moved, bent)
        inverse = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 1e-20)
        along = inverse * _dot(moved, step)
        step = step - along * bent
        undo.append((moved, bent, inverse, along))
    moved, bent = history[-1]
    step = step * np.maximum(_dot(moved, bent) / np.maximum(_dot(bent, bent), 1e-30), 1)
    for moved, bent, inverse, along in reversed(undo):
        step = step + (along - inverse * _dot(bent, step)) * moved
    return step


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)[:, None]
