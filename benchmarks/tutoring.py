"""The word task's schedules, knowledge monitoring and forecasts, on simulated learners that forget.

python benchmarks/tutoring.py [LEARNERS_OF_EACH_KIND]
"""

import sys
from dataclasses import dataclass, field
from math import exp, sqrt
from random import Random
from statistics import NormalDist

import numpy as np
from sklearn.metrics import roc_auc_score
from tutoring_learners import KINDS, exam

from rewp.learning.memory import DELAY
from rewp.learning.trial import Neural, Trial
from rewp.learning.tutor import Tutor
from rewp.learning.vocabulary import WORDS
from rewp.schema.learner import TaskSettings

PROBE_EVERY = 20
FIRST_SEED = 1000
"""The schedule and the intervals were developed on lower seeds."""
EEG = {"none": None, "useless": 0.5, "AUC 0.65": 0.65, "AUC 0.85": 0.85}


@dataclass
class Run:
    trials: int = 0
    score: float = 0
    scores: list = field(default_factory=list)
    """On the final test, had it come after 0, 20, 40... trials."""
    answers: list = field(default_factory=list)
    """Each trial, and whether its answer was known."""
    covered: dict = field(default_factory=lambda: {"accuracy": [], "retention": [], "trials_to_mastery": []})


def final_test(learner):
    return np.mean([exam(learner, DELAY, seed=seed) for seed in range(3)])


def decoded(knew, auc, noise):
    """A guess surprises the brain by as much as the AUC asks. Valence says nothing of it."""
    return auc and Neural(noise.random(), 0.4 + 0.1 * noise.gauss(sqrt(2) * NormalDist().inv_cdf(auc) * (not knew), 1))


def run(kind, seed, schedule, auc=None):
    """One session through the Tutor."""
    learner, result, left = KINDS[kind](seed), Run(), []
    pace, noise = Random(f"rt {seed}"), Random(f"eeg {kind} {seed}")
    tutor = Tutor(task=TaskSettings(name="words", schedule=schedule, seed=seed))
    while not (item := tutor.next()).stop:
        if learner.now % PROBE_EVERY == 0:
            result.scores.append(final_test(learner))
        choice, knew = learner.answer(item.stimulus, item.options)
        learner.feedback(item.stimulus, choice, knew)
        rt = exp(0.35 * pace.gauss(not knew, 1))  # Guesses are slower by one standard deviation.
        trial = Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, rt)
        knowledge = tutor.monitor(trial, decoded(knew, auc, noise))
        result.answers.append((trial, knew))
        if learner.now % PROBE_EVERY == 0 and knowledge.items >= 4:
            left.append((learner.now, knowledge.trials_to_mastery))
            for name, delay in [("accuracy", 0), ("retention", DELAY)]:
                truth = exam(learner, delay, list(knowledge.p_known), seed=seed * 10_000 + learner.now)
                result.covered[name].append(judge(getattr(knowledge, name), truth))
    result.trials, result.score = learner.now, final_test(learner)
    result.covered["trials_to_mastery"] = [judge(forecast, learner.now - when) for when, forecast in left]
    return result


def told_apart(run, auc, noise):
    """The same answers again with this EEG: whether it came to count, and the AUC and Brier score of `p_guess`."""
    tutor = Tutor(rewards=[0, 1])
    judged = [(t, knew, tutor.monitor(t, decoded(knew, auc, noise)).p_guess) for t, knew in run.answers]
    guessed, p_guess = np.transpose([(not knew, p) for trial, knew, p in judged if trial.reward])
    return tutor.knowledge().eeg_weight > 0, roc_auc_score(guessed, p_guess), np.mean((guessed - p_guess) ** 2)


def judge(forecast, truth):
    return forecast.low <= truth <= forecast.high, forecast.high - forecast.low


def mean(runs, name):
    return np.mean([getattr(run, name) for run in runs])


def trials_for(score, runs):
    """Where the mean score first reaches this one."""
    length = max(len(run.scores) for run in runs)
    curve = np.mean([run.scores + [run.score] * (length - len(run.scores)) for run in runs], axis=0)
    return np.interp(score, np.maximum.accumulate(curve), PROBE_EVERY * np.arange(length), right=np.nan)


def main(learners=20):
    seeds = range(FIRST_SEED, FIRST_SEED + learners)
    paper = {kind: [run(kind, seed, "paper") for seed in seeds] for kind in KINDS}
    adaptive = {
        (kind, eeg): [run(kind, seed, "adaptive", auc) for seed in seeds] for kind in KINDS for eeg, auc in EEG.items()
    }
    print("| Learner | Paper: trials | score | Adaptive: trials to that score | saved | own stop: trials | score |")
    for kind, runs in paper.items():
        trials, score, own = mean(runs, "trials"), mean(runs, "score"), adaptive[kind, "none"]
        needed = trials_for(score, own)
        print(f"| {kind} | {trials:.0f} | {score:.0%} | {needed:.0f} | {1 - needed / trials:.0%} ", end="")
        print(f"| {mean(own, 'trials'):.0f} | {mean(own, 'score'):.0%} |")

    print("\n| EEG | Sessions that use it | Known from guessed: AUC | Brier | Trials to the paper's score |")
    for eeg, quality in EEG.items():
        noise = Random(0)
        runs = [run for kind in KINDS for run in paper[kind] + adaptive[kind, "none"]]
        used, auc, brier = np.mean([told_apart(run, quality, noise) for run in runs], axis=0)
        needed = np.mean([trials_for(mean(paper[kind], "score"), adaptive[kind, eeg]) for kind in KINDS])
        print(f"| {eeg} | {used:.0%} | {auc:.3f} | {brier:.4f} | {needed:.0f} |")

    print("\n| 95% intervals: coverage (mean width) | Schedule | Accuracy | Retention | Trials to mastery |")
    for kind in KINDS:
        for schedule, runs in [("paper", paper[kind]), ("adaptive", adaptive[kind, "none"])]:
            judged = [np.mean([x for run in runs for x in run.covered[name]], axis=0) for name in runs[0].covered]
            print(f"| {kind} | {schedule} |", " | ".join(f"{share:.0%} ({width:.3g})" for share, width in judged), "|")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
