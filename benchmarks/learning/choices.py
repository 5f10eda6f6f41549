"""Forecasts of real people's choices, parameter recovery, and the two readings of Williams' temperature."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from rewp.learning.fitting.likelihood import MODELS, fit
from rewp.learning.fitting.online import follow
from rewp.learning.fitting.table import read_choices
from rewp.learning.models.choice_model import ChoiceModel
from rewp.learning.models.scale import RewardScale
from rewp.learning.tasks.paper_schedule import PaperSchedule
from rewp.learning.tasks.players import RulePlayer, simulate_williams
from rewp.learning.tasks.reversal import Reversal
from rewp.learning.tasks.task import CheckedSettings
from rewp.learning.tasks.vocabulary import WORDS
from rewp.learning.trial import Trial

SHARED = Path(__file__).resolve().parents[3] / "shared"
SCALE = RewardScale([0, 1])
PEOPLE = 40
RANGES = {
    "philiastides": {"alpha": (0.1, 0.8), "beta": (2, 9)},
    "williams": {"alpha": (0.2, 0.7), "initial_weight": (-0.4, 0.4), "beta": (1.5, 6)},
}


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|-' * len(columns)}|")


def loss(trials, learner):
    estimates = follow(trials, learner, "auto")
    return -sum(np.log(estimate.p_options[trial.choice]) for trial, estimate in zip(trials, estimates, strict=True))


def forecasts():
    sys.path.insert(0, str(SHARED))
    from score_choices import hindsight_loss

    header("Table", "Trials", "Hindsight fit", "`philiastides`", "`williams`", "`default`", "Below hindsight (95% CI)")
    random, gains, resampled = np.random.default_rng(0), [], []
    for path in sorted((SHARED / "data" / "choices").glob("*.csv")):
        table, people = pd.read_csv(path, dtype=str, keep_default_na=False), read_choices(path).people
        losses = np.array(
            [
                [hindsight_loss(rows), *(loss(people[name], each) for each in ("philiastides", "williams", "default"))]
                for name, rows in table.groupby("participant")
            ]
        )
        means, draws = losses.sum(axis=0) / len(table), random.choice(losses, (2000, len(losses))).sum(axis=1)
        gains.append(1 - means[-1] / means[0])
        resampled.append(1 - draws[:, -1] / draws[:, 0])
        cells = " | ".join(f"{mean:.4f}" for mean in means)
        print(f"| {path.stem} | {len(table)} | {cells} | {with_interval(gains[-1], resampled[-1])} |")
    print(f"| mean | | | | | | {with_interval(np.mean(gains), np.mean(resampled, axis=0))} |")


def with_interval(value, draws):
    low, high = np.percentile(draws, [2.5, 97.5])
    return f"{value:.1%} ({low:.1%} to {high:.1%})"


def simulated(name, truth, seed, trials=1050):
    """One person's trials, on the task of the model's own paper."""
    rule = MODELS[name].rule(SCALE, **{key: np.array([truth[key]]) for key in MODELS[name].bounds})
    player, played = RulePlayer(rule, truth["beta"], seed), []
    task = (
        PaperSchedule(WORDS, seed)
        if name == "williams"
        else Reversal(CheckedSettings(name="r", seed=seed, trials=10**6))
    )
    while len(played) < trials and not (item := task.propose()).stop:
        choice, rt = player.choose(item)
        player.learn(item, choice, reward := item.rewards[choice])
        played.append(Trial(tuple(item.options), choice, reward, item.stimulus, rt, 1 if item.stimulus else item.block))
        task.advance(played[-1])
    return played


def recovery():
    header(
        "Model",
        "Median trials",
        "Parameter",
        "True range",
        "Rank correlation",
        "Median error",
        "Live interval covers",
    )
    random = np.random.default_rng(0)
    for name, ranges in RANGES.items():
        truths = [{key: random.uniform(*span) for key, span in ranges.items()} for _ in range(PEOPLE)]
        people = [simulated(name, truth, seed) for seed, truth in enumerate(truths)]
        true, found = pd.DataFrame(truths), pd.DataFrame(fit(MODELS[name], trials, SCALE) for trials in people)
        live = pd.DataFrame(vars([*map(ChoiceModel(name).learn, trials)][-1].estimate) for trials in people)
        for key, (low, high) in ranges.items():
            covers = ""
            if f"{key}_interval" in live:
                covers = f"{true[key].between(*np.transpose(live[f'{key}_interval'].tolist())).mean():.0%}"
            print(
                f"| `{name}` | {np.median([*map(len, people)]):.0f} | {key} | {low} to {high} "
                f"| {true[key].corr(found[key], method='spearman'):.2f} "
                f"| {(true[key] - found[key]).abs().median():.2f} | {covers} |"
            )


def temperature():
    header("Softmax of", "Finish within 2,000 trials", "Median trials", "Correct at showings 1 to 5")
    for reading, beta in [("V / 5.82, as printed", 1 / 5.82), ("V × 5.82", 5.82)]:
        learners = [simulate_williams(seed, beta=beta) for seed in range(28)]
        lengths = np.array([*map(len, learners)])
        curve = pd.DataFrame(vars(trial) for trials in learners for trial in trials).groupby("showing").correct.mean()
        cells = ", ".join(f"{share:.0%}" for share in curve.iloc[:5])
        print(f"| {reading} | {(lengths < 2000).sum()} of 28 | {np.median(lengths):.0f} | {cells} |")


if __name__ == "__main__":
    if (SHARED / "data" / "choices").is_dir():
        forecasts()
    else:
        print("There is no ../shared beside the checkout, so the real tables are left out.")
    recovery()
    temperature()
