"""An adaptive vocabulary tutor in PsychoPy: python psychopy_words.py [ADDRESS]

rewp picks each word from the answers and the decoded EEG so far, and says when to stop.
"""

import random
import sys

from psychopy import core, event, visual

from rewp.clients import Client

EEG = {"simulated": {"plays": False}}  # With an amplifier: {"lsl": "NAME"}, as `rewp streams` lists it.
WORDS = {"Hund": "dog", "Baum": "tree", "Stuhl": "chair", "Wolke": "cloud", "Löffel": "spoon", "Pferd": "horse"}
TRIALS = 12

window = visual.Window(color="grey")
text = visual.TextStim(window, color="black")


def show(words):
    """Returns the time of the screen refresh that showed them."""
    text.text = words
    text.draw()
    window.flip()
    return core.getTime()


with Client(*sys.argv[1:]) as client:
    task = {"name": "words", "schedule": "adaptive", "items": WORDS, "trials": TRIALS}
    session = client.open(participant="p01", eeg=EEG, task=task)
    with client.sender(session, clock=core.getTime) as sender:
        item = client.next(session)
        while not item.stop:
            keys = [str(number) for number in range(1, len(item.options) + 1)]
            menu = "   ".join(f"{key} {word}" for key, word in zip(keys, item.options, strict=True))
            sender.mark(
                event="trial", stimulus=item.stimulus, options=item.options, stamp=show(f"{item.stimulus}\n\n{menu}")
            )
            choice = item.options[keys.index(event.waitKeys(keyList=keys)[0])]
            sender.mark(event="choice", choice=choice)
            show("+")
            core.wait(random.uniform(0.7, 1.0))
            reward = item.rewards[choice]
            sender.mark(event="feedback", reward=reward, stamp=show("right" if reward else "wrong"))
            core.wait(1.0)
            item = client.next(session, after_trial=item.after_trial + 1)
    client.stop(session)
    print(client.trials(session)[["stimulus", "choice", "reward", "valence.p_positive"]].to_string())

window.close()
