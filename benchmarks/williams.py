"""28 simulated learners on the word task, beside the model columns of tables 1 and 2 in Williams et al. 2019.

The paper gives only the mean of each tuned parameter and its 95% interval, so the learners' parameters are drawn from
normal distributions with the spread that those imply, within the paper's bounds.
"""

import argparse

import numpy as np
from scipy import stats

from rewp.analysis.curves import MEASURES, TRENDS, fit_curves
from rewp.analysis.tuning import BOUNDS, model_measures

LEARNERS = 28
TUNED = {"alpha": (0.47, 0.42, 0.55), "beta": (5.82, 5.18, 6.46), "initial_weight": (0.04, -0.02, 0.09)}
TABLE_1 = {"accuracy": (0.6687, 0.6209, 0.8140), "rt": (0.9641, 0.9692, 0.9771), "amplitude": (0.8128, 0.8244, 0.9596)}
TABLE_2 = {"accuracy": 0.8965, "rt": 0.9912}


def study(seed):
    rng, learners = np.random.default_rng(seed), []
    for learner in range(LEARNERS):
        parameters = {}
        for name, (mean, low, high) in TUNED.items():
            spread = (high - low) / 2 / stats.t.ppf(0.975, LEARNERS - 1) * np.sqrt(LEARNERS)
            parameters[name] = float(np.clip(rng.normal(mean, spread), *BOUNDS[name]))
        learners.append(model_measures(seed * LEARNERS + learner, **parameters))
    return np.array(learners)


def row(name, trend, paper, values):
    print(f"{name:<10} {trend:<13} {paper:.3f}  {np.median(values):.3f}  {min(values):.3f} to {max(values):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10)
    parser.add_argument("--offset", type=float, default=0, help="add this to every measure before its logarithm")
    options = parser.parse_args()
    studies = [fit_curves(study(seed) + options.offset) for seed in range(options.studies)]
    print("R2GLMM                   paper  median and range over studies")
    for name in MEASURES:
        measures = [each["measures"][name] for each in studies]
        for trend, paper in zip(TRENDS, TABLE_1[name], strict=True):
            row(name, trend, paper, [measure["trends"][trend]["r2"] for measure in measures])
        print(f"{'':<10} power law best in {sum(m['best'] == 'power' for m in measures)} of {len(studies)}")
    for name, paper in TABLE_2.items():
        row(name, "by amplitude", paper, [each["amplitude_predicts"][name]["r2"] for each in studies])


if __name__ == "__main__":
    main()
