"""Choosing by EEG alone, and the agent beside river's bandit policies.

python benchmarks/steering.py [ROUNDS]

Each person's decoder is calibrated on two runs and scores the rest. The loops then draw from those held-out scores,
with replacement: one after a good outcome when the wanted option is shown, and one after a bad outcome otherwise.
So the EEG is as real as the data set, and the loop around it is simulated.
"""

import sys
from dataclasses import dataclass, replace
from random import Random
from statistics import NormalDist

import numpy as np
from live import SHARED, header, row
from river import bandit, proba

import rewp
from rewp.learning.participant import ParticipantModel
from rewp.learning.trial import Neural, Trial
from rewp.schema.learner import TaskSettings

SETS = {"muse-oddball": "real", "planted": "semi-synthetic", "bandit-7ch": "real", "bandit-2ch": "real"}
OPTIONS = ["A", "B", "C", "D"]
AGENT_TRIALS, CHANGE_AT = 300, 200
POLICIES = {
    "Thompson sampling": lambda seed: bandit.ThompsonSampling(proba.Beta(), seed=seed),
    "Bayes-UCB": lambda seed: bandit.BayesUCB(seed=seed),
    **{f"UCB {delta}": lambda seed, d=delta: bandit.UCB(delta=d, seed=seed) for delta in (0.1, 0.2, 0.3, 0.5, 1)},
    **{
        f"epsilon-greedy {epsilon}, decay {decay}": lambda seed, e=epsilon, d=decay: bandit.EpsilonGreedy(
            epsilon=e, decay=d, burn_in=1, seed=seed
        )
        for epsilon, decay in [(0.1, 0), (0.5, 0.02), (1, 0.03), (1, 0.05), (1, 0.1)]
    },
    "Exp3": lambda seed: bandit.Exp3(gamma=0.1, seed=seed),
}


@dataclass(frozen=True)
class Scores:
    """One person's held-out evidence, with NaN for a rejected trial."""

    bad: np.ndarray
    good: np.ndarray
    weak: bool

    def draw(self, good, random):
        value = float(random.choice(self.good if good else self.bad))
        return None if np.isnan(value) else Neural(evidence=value, weak=self.weak)

    def shifted(self, sds):
        shift = sds * np.nanstd(self.bad)
        return replace(self, bad=self.bad + shift, good=self.good + shift)

    def shrunk(self, share):
        """With this share of the effect left."""
        step = (1 - share) * (np.nanmean(self.good) - np.nanmean(self.bad)) / 2
        return replace(self, bad=self.bad + step, good=self.good - step)


def held_out(person):
    runs = sorted(path for path in person.glob("run-*") if path.suffix in (".vhdr", ".edf", ".csv"))
    markers = person.parent / "markers.toml"
    model = rewp.calibrate(runs[:2], markers=markers)
    trials = [event for event in rewp.decode(runs[2:], markers=markers, model=model) if event.type == "trial"]
    evidence = np.array([trial.valence.evidence if trial.valence else np.nan for trial in trials])
    rewards = np.array([trial.reward for trial in trials])
    return Scores(evidence[rewards < rewards.max()], evidence[rewards == rewards.max()], model.quality.weak)


def normal(auc):
    """The evidence of an exactly calibrated decoder with this AUC."""
    separation = 2**0.5 * NormalDist().inv_cdf(auc)
    noise = np.array([NormalDist().inv_cdf((at + 0.5) / 500) for at in range(500)])
    return Scores(separation * (noise - separation / 2), separation * (noise + separation / 2), False)


def choose(scores, seed, wanted=True, options=OPTIONS, trials=None):
    """One round in a new session: whether it was right, whether it was wrong, and its showings."""
    random = Random(f"person {seed}")
    target = random.choice(options) if wanted else None
    task = TaskSettings(name="choose", options=options, seed=seed, trials=trials)
    participant = ParticipantModel(task=task)
    while not (item := participant.next()).stop:
        participant.monitor(Trial(choice=item.proposal), scores.draw(item.proposal == target, random))
    decided = item.decision.option is not None
    return decided and item.decision.option == target, decided and item.decision.option != target, item.after_trial


def rounds(people, count, **options):
    return np.mean([choose(people[seed % len(people)], seed, **options) for seed in range(count)], axis=0)


def choosing(sets, count):
    header("Data", "Scores", "Right", "Wrong", "Showings")
    for name, people in sets.items():
        conditions = {"as they are": (people, True), "no option wanted": (people, False)}
        for sds in (0.5, -0.5):
            conditions[f"shifted by {sds:+} SD"] = [scores.shifted(sds) for scores in people], True
        conditions["half the effect"] = [scores.shrunk(0.5) for scores in people], True
        for weak, label in [(True, "a model of noise (weak)"), (False, "noise from a trusted model")]:
            if some := [scores.shrunk(0) for scores in people if scores.weak == weak]:
                conditions[label] = some, True
        for label, (drawn, wanted) in conditions.items():
            right, wrong, showings = rounds(drawn, count, wanted=wanted)
            row(f"{name} ({SETS[name]})", label, f"{right:.0%}", f"{wrong:.0%}", f"{showings:.1f}")


def by_auc(count):
    header("AUC (simulated scores)", "Options", "Right", "Wrong", "Showings", "Decided with none wanted")
    for auc, options in [(0.6, 4), (0.7, 4), (0.8, 4), (0.8, 2), (0.8, 16), (0.8, 64)]:
        settings = {"options": [str(at) for at in range(options)], "trials": {0.6: 400}.get(auc)}
        right, wrong, showings = rounds([normal(auc)], count * 16 // max(options, 16), **settings)
        idle = rounds([normal(auc)], count * 8 // max(options, 8), wanted=False, **settings)[1]
        row(auc, options, f"{right:.0%}", f"{wrong:.0%}", f"{showings:.0f}", f"{idle:.0%}")


def preferences(random):
    first, second = random.sample(OPTIONS, 2)
    return [first] * CHANGE_AT + [second] * (AGENT_TRIALS - CHANGE_AT)


def agent(scores, seed, **loop):
    """Whether each action was approved of, and the estimates that the decoder gave."""
    random, approved, estimates = Random(f"person {seed}"), [], []
    participant = ParticipantModel(task=TaskSettings(name="agent", options=OPTIONS, seed=seed), **loop)
    for wanted in preferences(random):
        action = participant.next().proposal
        approved.append(action == wanted)
        estimates.append(scores.draw(approved[-1], random))
        participant.monitor(Trial(choice=action), estimates[-1])
    return approved, estimates


def river(scores, seed, policy):
    """The usual way: the reward is 1 if the decoder says good. The threshold is at even odds, which suits it best."""
    random, approved = Random(f"person {seed}"), []
    for wanted in preferences(random):
        action = policy.pull(OPTIONS)
        approved.append(action == wanted)
        if neural := scores.draw(approved[-1], random):
            policy.update(action, neural.evidence > 0)
    return approved


def course(runs):
    """The trials until 90% of runs take the approved action, the share approved late, and the same after the change."""
    share = np.mean(runs, axis=0)

    def until(part):
        reached = np.flatnonzero(np.convolve(part, np.ones(5) / 5, "valid") >= 0.9)
        return int(reached[0]) + 3 if len(reached) else np.inf

    return until(share[:CHANGE_AT]), share[CHANGE_AT - 50 : CHANGE_AT].mean(), until(share[CHANGE_AT:])


def agents(sets, count):
    header("Data", "Policy", "Trials to 90% approved", "Approved on trials 151-200", "Trials to 90% after a change")
    for name, people in sets.items():
        each = [(people[seed % len(people)], seed) for seed in range(count)]
        own = [agent(*run) for run in each]
        peers = {label: course([river(*run, make(run[1])) for run in each]) for label, make in POLICIES.items()}
        best = min(peers, key=lambda label: (peers[label][0], -peers[label][1]))
        results = {
            "rewp": course([approved for approved, _ in own]),
            f"river's best: {best}": peers[best],
            "rewp, shuffled": course([agent(*run, loop="shuffled")[0] for run in each]),
            "rewp, yoked": course([agent(*run, loop="yoked", yoked=own[run[1] - 1][1])[0] for run in each]),
        }
        for label, (first, late, again) in results.items():
            row(name, label, *(str(cell).replace("inf", "never") for cell in (first, f"{late:.0%}", again)))


def main(count=300):
    sets = {name: [held_out(person) for person in sorted((SHARED / "data" / name).glob("sub-*"))] for name in SETS}
    choosing(sets, count)
    by_auc(count)
    agents(sets, count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
