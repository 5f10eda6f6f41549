"""An adaptive vocabulary tutor in PsychoPy: python psychopy_words.py [ADDRESS]

rewp picks each word from the answers and the decoded EEG so far, and says when to stop.
This needs only PsychoPy and the standard library, so it runs in standalone PsychoPy, whose Python is 3.10.
ADDRESS is what `rewp serve` prints. If it holds no token and the service needs one, set REWP_TOKEN.
"""

import json
import os
import random
import sys
import time
import uuid
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from psychopy import core, event, visual

EEG = {"simulated": {"plays": False}}  # With an amplifier: {"lsl": "NAME"}, as `rewp streams` lists it.
WORDS = {"Hund": "dog", "Baum": "tree", "Stuhl": "chair", "Wolke": "cloud", "Löffel": "spoon", "Pferd": "horse"}
TRIALS = 12
PATIENCE = 600  # Seconds for which a running task waits for a service that is away.

ADDRESS, _, TOKEN = (sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8420").partition("#token=")
HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN or os.environ.get('REWP_TOKEN', '')}"}
opener = build_opener(ProxyHandler({}))  # The service is beside the rig, so a campus proxy must not be used.


def call(path, body=None, patience=PATIENCE):
    """GET a route, or POST `body` to it. It waits while the service is away or the session is not running."""
    data = None if body is None else json.dumps(body).encode()
    deadline = time.monotonic() + patience
    while True:
        try:
            with opener.open(Request(f"{ADDRESS.rstrip('/')}/v1{path}", data, HEADERS), timeout=30) as answer:
                return json.loads(answer.read() or "null")
        except HTTPError as error:
            problem, may_pass = error.read().decode(), error.code == 409
        except OSError as error:
            problem, may_pass = f"There is no answer from {ADDRESS} ({error}). Is `rewp serve` running?", True
        if not may_pass or time.monotonic() >= deadline:
            sys.exit(problem)
        time.sleep(0.5)


def clock_offset():
    """The service's clock less PsychoPy's, from the quickest of a few round trips."""
    trips = [(core.getTime(), call("/clock")["now"], core.getTime()) for _ in range(8)]
    sent, now, received = min(trips, key=lambda trip: trip[2] - trip[0])
    return now - (sent + received) / 2


def mark(when, **fields):
    """Send a marker for a time on PsychoPy's clock. Its key makes it count once, even if it must be sent again."""
    call(f"{session}/markers", {"marker": fields, "stamp": when + offset, "key": uuid.uuid4().hex})


def show(words):
    """Returns the time of the screen refresh that showed them."""
    text.text = words
    text.draw()
    window.flip()
    return core.getTime()


task = {"name": "words", "schedule": "adaptive", "items": WORDS, "trials": TRIALS}
session = "/sessions/" + call("/sessions", {"participant": "p01", "eeg": EEG, "task": task}, patience=0)["id"]
window = visual.Window(color="grey")
text = visual.TextStim(window, color="black")

item = call(f"{session}/next", {})
while not item["stop"]:
    offset = clock_offset()  # Two computers' clocks drift apart, so it is measured for each trial.
    stimulus, options = item["stimulus"], item["options"]
    keys = [str(number) for number in range(1, len(options) + 1)]
    menu = "   ".join(f"{key} {word}" for key, word in zip(keys, options, strict=True))
    shown = show(f"{stimulus}\n\n{menu}")
    choice = options[keys.index(event.waitKeys(keyList=keys)[0])]
    pressed = core.getTime()
    show("+")
    mark(shown, event="trial", stimulus=stimulus, options=options)
    mark(pressed, event="choice", choice=choice)
    core.wait(random.uniform(0.7, 1.0))
    reward = item["rewards"][choice]
    mark(show("right" if reward else "wrong"), event="feedback", reward=reward)
    core.wait(1.0)
    item = call(f"{session}/next", {"after_trial": item["after_trial"] + 1})

window.close()
call(f"{session}/stop", {})
for trial in call(f"{session}/trials"):
    estimate = f"{trial['valence']['p_positive']:.2f}" if trial["valence"] else "rejected"
    print(trial["stimulus"], trial["choice"], trial["reward"], estimate, "weak" if trial["weak"] else "")
