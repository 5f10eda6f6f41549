"""The cost of `rewp fit` and of a live trial, at the usual size and ten times it, on simulated people."""

import os
import subprocess
import sys
import time
from math import exp, log
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from choices import SCALE, header, simulated
from scipy.optimize import minimize

from rewp.learning.fitting.comparison import compare
from rewp.learning.fitting.likelihood import MODELS, fit
from rewp.learning.participant import ParticipantModel
from rewp.learning.trial import Neural, Trial
from rewp.schema.learner import TaskSettings

TRUTH = {"alpha": 0.4, "beta": 5}
STARTS = [(0.1, 1), (0.5, 5), (0.9, 15)]


def commands(folder):
    header("People × trials", "`rewp fit`", "`rewp fit --online`")
    for people, trials in [(12, 350), (120, 350), (12, 3500)]:
        rows = (
            f"{seed},{trial.block},{'|'.join(trial.options)},{trial.choice},{trial.reward}\n"
            for seed in range(people)
            for trial in simulated("philiastides", TRUTH, seed, trials)
        )
        (path := folder / "choices.csv").write_text(
            "participant,block,options,choice,reward\n" + "".join(rows), "utf-8"
        )
        seconds = []
        for options in ([], ["--online"]):
            start = np.array(os.times())
            subprocess.run(
                [Path(sys.executable).with_name("rewp"), "fit", path, *options], capture_output=True, check=True
            )
            _, _, user, system, elapsed = np.array(os.times()) - start
            seconds.append(f"{elapsed:.1f} s ({user + system:.1f} s of CPU)")
        print(f"| {people} × {trials} | {' | '.join(seconds)} |", flush=True)


def by_scipy(trials):
    """As labs usually write it: a loop over the trials, under a general optimiser from a few starts."""

    def loss(parameters):
        (alpha, beta), values, total = parameters.tolist(), {}, 0
        for trial in trials:
            value = values.get((trial.block, trial.choice), 0.5)
            total += log(sum(exp(beta * (values.get((trial.block, option), 0.5) - value)) for option in trial.options))
            values[trial.block, trial.choice] = value + alpha * (trial.reward - value)
        return total

    return min(minimize(loss, start, bounds=[(0.001, 0.999), (0.01, 50)]).fun for start in STARTS)


def milliseconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - start)


def fits():
    header("Trials", "Rescorla-Wagner: rewp", "SciPy, three starts", "All six models")
    for length in (350, 3500):
        people = [simulated("philiastides", TRUTH, seed, length) for seed in range(5)]
        works = [lambda t: fit(MODELS["philiastides"], t, SCALE), by_scipy, lambda t: compare(t, "afresh")]
        costs = np.median([[milliseconds(work, trials) for work in works] for trials in people], axis=0)
        print(f"| {length} | {' | '.join(f'{cost:.0f} ms' for cost in costs)} |", flush=True)


def live():
    header("Task", "Trials 50 to 150", "Trials 4,900 to 5,000")
    tasks = {"reversal": TaskSettings(name="reversal", trials=5000)}
    for count in (60, 600):
        items = {f"word {number}": f"meaning {number}" for number in range(count)}
        tasks[f"{count} words, adaptive"] = TaskSettings(name="words", schedule="adaptive", items=items, mastery=0.99)
    for name, task in tasks.items():
        participant, random, costs = ParticipantModel(task=task), Random(0), []
        item = participant.next()
        while len(costs) < 5000:
            choice = max(item.options, key=item.rewards.get) if random.random() < 0.8 else random.choice(item.options)
            trial = Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, 0.5 + random.random())
            costs.append(milliseconds(step, participant, trial, Neural(random.random(), random.random())))
            item = item if participant.next().stop else participant.next()
        print(f"| {name} | {np.median(costs[50:150]):.2f} ms | {np.median(costs[-100:]):.2f} ms |", flush=True)


def step(participant, trial, neural):
    participant.learn(trial)
    participant.monitor(trial, neural)
    participant.next()


if __name__ == "__main__":
    live()
    fits()
    with TemporaryDirectory() as folder:
        commands(Path(folder))
