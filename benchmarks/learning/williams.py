"""28 simulated learners on the word task, beside the model columns of tables 1 and 2 in Williams et al. 2019.

The paper gives only the mean of each tuned parameter and its 95% interval, so the learners' parameters are drawn from
normal distributions with the spread that those imply, within the paper's bounds.

The model's error shrinks by a constant factor on each correct trial, so it is exactly exponential, and cannot give the
paper's figures. The last column adds 1 to each measure before its logarithm, which the paper does not mention.
"""

import argparse

import numpy as np
from scipy import stats

from rewp.analysis.williams.curves import MEASURES, TRENDS, fit_curves
from rewp.analysis.williams.tuning import BOUNDS, model_measures

LEARNERS = 28
TUNED = {"alpha": (0.47, 0.42, 0.55), "beta": (5.82, 5.18, 6.46), "initial_weight": (0.04, -0.02, 0.09)}
TABLE_1 = {"accuracy": (0.6687, 0.6209, 0.8140), "rt": (0.9641, 0.9692, 0.9771), "amplitude": (0.8128, 0.8244, 0.9596)}
TABLE_2 = {"accuracy": 0.8965, "rt": 0.9912}


def study(seed):
    rng, learners = np.random.default_rng(seed), []
    for learner in range(LEARNERS):
        parameters = {}
        for name, (mean, low, high) in TUNED.items():
            sd = (high - low) / 2 / stats.t.ppf(0.975, LEARNERS - 1) * np.sqrt(LEARNERS)
            parameters[name] = float(np.clip(rng.normal(mean, sd), *BOUNDS[name]))
        learners.append(model_measures(seed * LEARNERS + learner, **parameters))
    return np.array(learners)


def spread(values):
    return f"{np.median(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10)
    studies = [study(seed) for seed in range(parser.parse_args().studies)]
    readings = [[fit_curves(learners + offset) for learners in studies] for offset in (0, 1)]
    print("R2GLMM: median and range over studies\n")
    print("| Measure | Trend | Paper | rewp | rewp, log(1 + measure) |\n|-|-|-|-|-|")
    for name in MEASURES:
        measures = [[fit["measures"][name] for fit in fits] for fits in readings]
        for trend, paper in zip(TRENDS, TABLE_1[name], strict=True):
            cells = (spread([measure["trends"][trend]["r2"] for measure in each]) for each in measures)
            print(f"| {name} | {trend} | {paper:.3f} | {' | '.join(cells)} |")
        wins = (f"{sum(measure['best'] == 'power' for measure in each)} of {len(each)}" for each in measures)
        print(f"| {name} | power law best | yes | {' | '.join(wins)} |")
    for name, paper in TABLE_2.items():
        ours = spread([fit["amplitude_predicts"][name]["r2"] for fit in readings[0]])
        print(f"| {name} | from amplitude | {paper:.3f} | {ours} | |")


if __name__ == "__main__":
    main()
