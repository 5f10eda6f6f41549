"""The word task's schedules, knowledge monitoring and forecasts, on simulated learners that forget.

python benchmarks/learning/tutoring.py [LEARNERS_OF_EACH_KIND]
"""

import sys
from dataclasses import dataclass, field
from math import exp, sqrt
from random import Random
from statistics import NormalDist

import numpy as np
from sklearn.metrics import roc_auc_score
from tutoring_learners import KINDS, exam

from rewp.learning.knowledge.memory import DELAY
from rewp.learning.knowledge.tracker import KnowledgeTracker
from rewp.learning.participant import ParticipantModel
from rewp.learning.trial import Neural, Trial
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


def decoded(correct, knew, auc, noise):
    """Valence tells wins from losses (AUC 0.85) and no more. A guess is larger in size by as much as `auc` asks."""

    def draw(auc, shifted):
        return noise.gauss(sqrt(2) * NormalDist().inv_cdf(auc) * shifted, 1)

    return auc and Neural(1 / (1 + exp(0.7 - draw(0.85, correct))), 0.4 + 0.1 * draw(auc, not knew))


def run(kind, seed, schedule, auc=None, limit=None):
    """One session through the ParticipantModel."""
    learner, result, left = KINDS[kind](seed), Run(), []
    pace, noise = Random(f"rt {seed}"), Random(f"eeg {kind} {seed}")
    participant = ParticipantModel(task=TaskSettings(name="words", schedule=schedule, seed=seed, trials=limit))
    while not (item := participant.next()).stop:
        if learner.now % PROBE_EVERY == 0:
            result.scores.append(final_test(learner))
        choice, knew = learner.answer(item.stimulus, item.options)
        learner.feedback(item.stimulus, choice, knew)
        rt = exp(0.35 * pace.gauss(not knew, 1))  # Guesses are slower by one standard deviation.
        trial = Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, rt)
        knowledge = participant.monitor(trial, decoded(trial.reward, knew, auc, noise))
        result.answers.append((trial, knew))
        if learner.now % PROBE_EVERY == 0 and knowledge.items >= 4 and not auc:
            left.append((learner.now, knowledge.trials_to_mastery))
            for name, delay in [("accuracy", 0), ("retention", DELAY)]:
                truth = exam(learner, delay, list(knowledge.p_known), seed=seed * 10_000 + learner.now)
                result.covered[name].append(judge(getattr(knowledge, name), truth))
    result.trials, result.score = learner.now, final_test(learner)
    result.covered["trials_to_mastery"] = [judge(forecast, learner.now - when) for when, forecast in left]
    return result


def told_apart(run, auc, noise):
    """The same answers again with this EEG: whether it ever counted, and the AUC and Brier score of `p_guess`."""
    tracker, judged, used = KnowledgeTracker(), [], False
    for trial, knew in run.answers:
        p_guess = tracker.observe(trial.stimulus, trial, bool(trial.reward), decoded(trial.reward, knew, auc, noise))
        judged += [(not knew, p_guess)] if trial.reward else []
        used |= tracker.eeg.weight > 0
    guessed, p_guess = np.transpose(judged)
    return used, roc_auc_score(guessed, p_guess), np.mean((guessed - p_guess) ** 2)


def judge(forecast, truth):
    return forecast.low <= truth <= forecast.high, forecast.high - forecast.low


def mean(runs, name):
    return np.mean([getattr(run, name) for run in runs])


def trials_for(score, runs):
    """Where the mean score first reaches this one."""
    length = max(len(run.scores) for run in runs)
    curve = np.mean([run.scores + [run.score] * (length - len(run.scores)) for run in runs], axis=0)
    return np.interp(score, np.maximum.accumulate(curve), PROBE_EVERY * np.arange(length), right=np.nan)


def saving(paper, adaptive):
    return 1 - trials_for(mean(paper, "score"), adaptive) / mean(paper, "trials")


def resampled(runs, random):
    return random.choices(runs, k=len(runs))


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|-' * len(columns)}|")


def schedules(paper, adaptive):
    header("Learner", "Paper: trials, score", "Adaptive: trials to that score", "Saved (95% CI)", "At its own stop")
    random = Random(0)
    for kind, runs in paper.items():
        own = adaptive[kind]
        savings = [saving(resampled(runs, random), resampled(own, random)) for _ in range(500)]
        low, high = np.nanpercentile(savings, [2.5, 97.5])
        print(
            f"| {kind} | {mean(runs, 'trials'):.0f}, {mean(runs, 'score'):.0%} "
            f"| {trials_for(mean(runs, 'score'), own):.0f} | {saving(runs, own):.0%} ({low:.0%} to {high:.0%}) "
            f"| {mean(own, 'trials'):.0f}, {mean(own, 'score'):.0%} |"
        )


def worth_of_eeg(paper, adaptive, seeds):
    header("EEG", "Sessions in which it ever counts", "Known from guessed: AUC", "Brier", "Score after 300 trials (SE)")
    replayed = [run for runs in [*paper.values(), *adaptive.values()] for run in runs[: len(seeds)]]
    for eeg, quality in EEG.items():
        noise = Random(0)
        used, auc, brier = np.mean([told_apart(run, quality, noise) for run in replayed], axis=0)
        scores = [[run(kind, seed, "adaptive", quality, limit=300).score for seed in seeds] for kind in KINDS]
        error = sqrt(np.var(scores, axis=1, ddof=1).mean() / np.size(scores))
        print(f"| {eeg} | {used:.0%} | {auc:.3f} | {brier:.4f} | {np.mean(scores):.1%} ({error:.1%}) |", flush=True)


def coverage(paper, adaptive):
    header("Learner", "Schedule", "Accuracy: covered (width)", "Retention", "Trials to mastery")
    for kind in KINDS:
        for schedule, runs in [("paper", paper[kind]), ("adaptive", adaptive[kind])]:
            judged = [np.mean([x for run in runs for x in run.covered[name]], axis=0) for name in runs[0].covered]
            print(f"| {kind} | {schedule} |", " | ".join(f"{share:.0%} ({width:.3g})" for share, width in judged), "|")


def main(learners=24):
    seeds = range(FIRST_SEED, FIRST_SEED + learners)
    paper, adaptive = (
        {kind: [run(kind, seed, schedule) for seed in seeds] for kind in KINDS} for schedule in ("paper", "adaptive")
    )
    schedules(paper, adaptive)
    coverage(paper, adaptive)
    worth_of_eeg(paper, adaptive, seeds[: max(learners // 3, 2)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
