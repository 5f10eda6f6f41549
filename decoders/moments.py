"""Sums over trials, and the matched filters that follow from them."""

import numpy as np

from .epoch import BASELINE, STEP, Evidence, bin_count, bin_times

BASE = round(BASELINE / STEP)
WINDOWS = [(0, 0.22), (0, 0.30), (1, 0.32)]


def empty(channels: int, horizon: float) -> dict[str, np.ndarray]:
    bins = bin_count(horizon)
    return {
        "gram": np.zeros((3, 3)),
        "cross": np.zeros((3, bins, channels)),
        "space": np.zeros((channels, channels)),
        "time": np.zeros((bins, bins)),
    }


def centre(epoch: np.ndarray) -> np.ndarray:
    return np.nan_to_num(epoch - epoch[:BASE].mean(0))


def add(sums: dict[str, np.ndarray], evidence: Evidence) -> None:
    x = centre(evidence.epoch)
    size = 0.0 if evidence.abs_rpe is None else evidence.abs_rpe - 0.5
    design = np.array([1.0, bool(evidence.positive) - 0.5, size])
    sums["gram"] += np.outer(design, design)
    sums["cross"] += design[:, None, None] * x
    sums["space"] += x.T @ x
    sums["time"] += x @ x.T


def _shrunk(scatter: np.ndarray) -> np.ndarray:
    return scatter + (0.03 * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))


def solve(sums: dict[str, np.ndarray], horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights (6, bins, channels) and the mean epoch."""
    times, count = bin_times(horizon), max(sums["gram"][0, 0], 1)
    patterns = np.tensordot(np.linalg.inv(sums["gram"] + np.diag([1e-6, 10, 3])), sums["cross"], 1)
    space = np.linalg.inv(_shrunk(sums["space"] / count / len(times)))
    time = _shrunk(sums["time"])
    time = np.linalg.inv(time * len(time) / np.trace(time))
    smooth = np.exp(-0.5 * ((times[:, None] - times) / 0.03) ** 2) * (times > 0.1)[:, None]
    smooth /= smooth.sum(1).max()
    weights = [time @ smooth @ pattern @ space for pattern in patterns[1:]]
    for target, latency in WINDOWS:
        window = (np.abs(times - latency) <= 0.026) / 6
        weights.append(np.outer(window, window @ patterns[1 + target] @ space))
    return np.array(weights), patterns[0]
