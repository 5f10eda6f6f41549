"""Simulated people at the tasks."""

from rewp.learning.tasks.reversal import Reversal
from rewp.learning.tasks.vocabulary import WORDS
from rewp.learning.tasks.words import PaperSchedule
from rewp.learning.trial import Trial


def answer(item, choice, rt=None, block=1):
    return Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, rt, block)


def play(player, task="reversal", trials=350, seed=0):
    rules, played = Reversal(seed, endless=True) if task == "reversal" else PaperSchedule(WORDS, seed), []
    while len(played) < trials and not (item := rules.propose()).stop:
        choice, rt = player.choose(item)
        player.learn(item, choice, item.rewards[choice])
        played.append(answer(item, choice, rt, item.block if task == "reversal" else 1))
        rules.advance(played[-1])
    return played
