"""Simulated people at the tasks."""

from rewp.learning.tasks.paper_schedule import PaperSchedule
from rewp.learning.tasks.reversal import Reversal
from rewp.learning.tasks.task import CheckedSettings
from rewp.learning.tasks.vocabulary import WORDS
from rewp.learning.trial import Trial


def answer(item, choice, rt=None, block=1):
    return Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, rt, block)


def reversal(seed, trials=None):
    return Reversal(CheckedSettings(name="reversal", seed=seed, trials=trials))


def play(player, task="reversal", trials=350, seed=0):
    rules, played = reversal(seed, trials) if task == "reversal" else PaperSchedule(WORDS, seed), []
    while len(played) < trials and not (item := rules.propose()).stop:
        choice, rt = player.choose(item)
        player.learn(item, choice, item.rewards[choice])
        played.append(answer(item, choice, rt, item.block if task == "reversal" else 1))
        rules.advance(played[-1])
    return played
