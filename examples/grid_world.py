"""A tabular agent finds a goal that only the person knows, from their EEG alone: python grid_world.py [ADDRESS]

The person and their EEG are simulated, and run faster than real time. With an amplifier, open the session with
eeg={"lsl": "NAME"}, and let `show` draw the move and send its marker with the time of the screen's refresh.
"""

import random
import sys
import time
from collections import defaultdict
from itertools import count, product

import numpy as np

from rewp import Client
from rewp.streams.simulator.brain import Brain
from rewp.streams.simulator.head import Head

SIZE = 4
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
CELLS = list(product(range(SIZE), repeat=2))
START, SECRET_GOAL = (0, 0), (3, 2)
CALIBRATION_MOVES, EPISODES = 200, 12

brain, began, ids = Brain(Head(seed=0), sitting=1), time.perf_counter(), count(1)
random.seed(0)


def moved(cell, move):
    return tuple(min(max(at + step, 0), SIZE - 1) for at, step in zip(cell, MOVES[move], strict=True))


def brings_closer(cell, move, goal):
    return np.abs(np.subtract(moved(cell, move), goal)).sum() < np.abs(np.subtract(cell, goal)).sum()


def show(sender, cell, move, goal, **fields):
    """Show a move to a person who wants the goal reached. Returns the id of its trial."""
    trial, onset = next(ids), brain.count + round(0.7 * brain.rate)
    brain.feedback(onset, won=brings_closer(cell, move, goal), surprise=0.5)
    sender.mark(event="feedback", choice=move, id=trial, stamp=began + onset / brain.rate, **fields)
    samples = brain.take(round(1.3 * brain.rate))
    sender.push(samples, began + (brain.count - 1) / brain.rate)
    return trial


with Client(*sys.argv[1:]) as client:
    eeg = {"rate": brain.rate, "channels": [channel.name for channel in brain.head.layout.channels], "simulated": True}
    session = client.open(participant="simulated", eeg={"ingest": eeg})
    with client.sender(session) as sender:
        # To calibrate, the person is shown a goal, so each move's reward is known and the decoder learns from it.
        for _ in range(CALIBRATION_MOVES):
            (cell, goal), move = random.sample(CELLS, 2), random.choice(list(MOVES))
            show(sender, cell, move, goal, reward=int(brings_closer(cell, move, goal)))

        # From here on the agent gets nothing but the evidence. Its sums are the log odds that each move is good.
        log_odds = defaultdict(float)
        for episode in range(1, EPISODES + 1):
            cell, steps = START, 0
            while cell != SECRET_GOAL and steps < 100:
                move = max(random.sample(list(MOVES), len(MOVES)), key=lambda move: log_odds[cell, move])
                log_odds[cell, move] += client.evidence(session, show(sender, cell, move, SECRET_GOAL), timeout=60)
                cell, steps = moved(cell, move), steps + 1
            print(f"Episode {episode}: {steps} moves")
    client.stop(session)
