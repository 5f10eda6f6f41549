"""How often a decoder claims valence or magnitude that is not there, and how often it finds what is.

Each try is a new simulated person on a cap of 8 or 32 channels, with 120 or 240 trials. In a null, the EEG holds a
confound of random size and no true effect. A claim is unqualified if it beats chance and names no confound.
"""

import argparse
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rewp.calibration.training import train
from rewp.common.channels import positions
from rewp.decoders.decoder import Decoder
from rewp.decoders.epoch import DEFAULT_HORIZON, LabelledEpoch, bin_times
from rewp.streams.simulator.head import Head
from rewp.streams.simulator.montage import montage

TIMES = bin_times(DEFAULT_HORIZON)
CAPS = (["Fp1", "Fp2", "FCz", "Cz", "Pz", "Oz", "M1", "M2"], montage(32))
NOISE_UV = 9.0


def wave(peak, width):
    return np.exp(-0.5 * ((TIMES - np.reshape(peak, (-1, 1))) / width) ** 2)


@dataclass
class Person:
    """One try. `add` puts a response into the trials."""

    random: np.random.Generator
    channels: list
    count: int
    won: np.ndarray = None
    surprise: np.ndarray = None
    rt: np.ndarray = None
    block: np.ndarray = None
    responses: list = field(default_factory=list)

    def __post_init__(self):
        self.head = Head(int(self.random.integers(2**31)), self.channels)
        self.flip(0.5)

    def flip(self, chances):
        self.won = self.random.random(self.count) < chances

    def play(self, pays, block=None):
        """A Rescorla-Wagner learner on two options. Its errors are known to the decoder only roughly."""
        self.block, rows = np.arange(self.count) // (block or self.count), []
        for new in np.append(True, np.diff(self.block)):
            if new:
                values = np.full(2, 0.5)
            choice = int(self.random.random() < expit(7 * (values[1] - values[0])))
            rows.append((self.random.random() < pays[choice], values[choice]))
            values[choice] += 0.3 * (rows[-1][0] - values[choice])
        won, expected = np.array(rows, float).T
        self.won, self.surprise = won > 0, np.abs(won - expected)
        self.rt = 0.35 + 0.5 * (1 - expected) + self.random.normal(0, 0.05, self.count)

    def add(self, topography, sizes, course):
        if isinstance(topography, str):
            apart = np.linalg.norm(positions(self.channels) - positions([topography]), axis=1)
            topography = np.exp(-0.5 * (apart / self.random.uniform(0.04, 0.07)) ** 2)
        self.responses.append((np.reshape(sizes, (-1, 1)) * course)[..., None] * topography)

    def valence(self):
        """A true effect of the size that gives an AUC of 0.6 to 0.75."""
        size, late = self.random.uniform(0.8, 1.6), self.random.normal(0, 0.015)
        self.add(self.head.patterns["early_valence"], size * self.won, wave(0.22 + late, 0.022))
        self.add(self.head.patterns["late_valence"], size * self.won, wave(0.30 + late, 0.03))

    def trials(self):
        white = self.random.normal(size=(self.count, 150, len(self.channels)))
        own = 0.3 * self.random.normal(size=white.shape)
        backgrounds = NOISE_UV * lfilter([0.53], [1, -0.85], white @ self.head.noise_mixing() + own, axis=1)
        self.add(self.head.patterns["p2"], np.ones(self.count), wave(0.19, 0.025))
        backgrounds[:, -len(TIMES) :] += sum(self.responses)
        known = [None] * self.count
        sizes = known if self.surprise is None else np.abs(self.surprise + self.random.normal(0, 0.07, self.count))
        blocks = np.ones(self.count, int) if self.block is None else self.block
        columns = zip(
            backgrounds.astype("f4"), self.won, sizes, known if self.rt is None else self.rt, blocks, strict=True
        )
        return [
            LabelledEpoch(background[-len(TIMES) :], background, bool(won), size, rt=rt, block=int(block))
            for background, won, size, rt, block in columns
        ]


def shuffled(person):
    person.valence()
    person.won = person.random.permutation(person.won)


def blocked(person):
    """Unmarked blocks of 80% and 20% wins, and a P300 that follows the block."""
    rich = (np.arange(person.count) + person.random.integers(50)) // person.random.integers(15, 50) % 2
    person.flip(0.2 + 0.6 * rich)
    person.add("Pz", person.random.uniform(4, 16) * rich, wave(0.33, 0.06))


def drifting(person):
    """The P300 habituates while the win rate rises."""
    progress = np.linspace(0, 1, person.count)
    person.flip(0.25 + 0.65 * progress)
    person.add("Cz", person.random.uniform(8, 30) * np.exp(-2 * progress), wave(0.32, 0.05))


def surprise(person):
    person.play((0.8, 0.2))
    person.add("Cz", person.random.uniform(8, 30) * person.surprise, wave(0.32, 0.04))


def surprise_without_choices(person):
    person.flip(0.8)
    person.add("CPz", person.random.uniform(5, 16) * ~person.won, wave(0.33, 0.05))


def overlap(person):
    """Feedback follows the response at once, so the cue's P300 lies in the epoch where the response time puts it."""
    person.play((0.9, 0.1), block=15)
    person.valence()
    person.add("Pz", np.full(person.count, person.random.uniform(10, 30)), wave(0.75 - person.rt, 0.08))


def eyes(person):
    """After a loss the eyes move by a few degrees, too little for a blink."""
    gaze = [person.head.gaze_up, -person.head.gaze_up, person.head.gaze_right][person.random.integers(3)]
    starts = person.random.uniform(0.15, 0.28) + person.random.normal(0, 0.02, (person.count, 1))
    person.add(gaze / np.abs(gaze).max(), person.random.uniform(1, 12) * ~person.won, expit((TIMES - starts) / 0.01))


def visual(person):
    site, sign = person.random.choice(["Oz", "POz", "PO8"]), person.random.choice([-1, 1])
    person.add(
        str(site), sign * person.random.uniform(5, 24) * person.won, wave(person.random.uniform(0.1, 0.2), 0.022)
    )


def true_valence(person):
    person.valence()


def true_valence_with_rare_losses(person):
    person.play((0.8, 0.2))
    person.valence()


def true_magnitude(person):
    person.play((0.7, 0.3), block=30)
    person.valence()
    person.add(
        person.head.patterns["late_magnitude"], person.random.uniform(1.5, 3) * person.surprise, wave(0.32, 0.035)
    )


CASES = [shuffled, blocked, drifting, surprise, surprise_without_choices, overlap, eyes, visual]
CASES += [true_valence, true_valence_with_rare_losses, true_magnitude]
OF_MAGNITUDE = (overlap, true_magnitude)


def one_try(case, seed, live):
    """Whether the decoder claims the effect, and whether it names a confound."""
    person = Person(np.random.default_rng([CASES.index(case), seed]), CAPS[seed % 2], (120, 240)[seed // 2 % 2])
    case(person)
    if live:
        decoder = Decoder(person.channels)
        for trial in person.trials():
            decoder.update(trial, decoder.read(trial.epoch))
        quality = decoder.to_model().quality
    else:
        quality = train(person.trials(), person.channels, method="default", horizon=DEFAULT_HORIZON).quality
    score = quality.magnitude if case in OF_MAGNITUDE else quality.valence
    return bool(score and score.beats_chance), bool(score and score.confounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--tries", type=int, default=100)
    parser.add_argument("--live", action="store_true", help="A session that starts with no model, at its end.")
    options = parser.parse_args()
    print(f"{'':32}{'beats chance':>14}{'with a confound':>17}{'unqualified':>13}")
    for case in CASES:
        if case.__name__ in options.cases or not options.cases:
            with threadpool_limits(1):
                claimed, named = np.mean([one_try(case, seed, options.live) for seed in range(options.tries)], axis=0)
            print(
                f"{case.__name__.replace('_', ' '):32}{claimed:14.0%}{named:17.0%}{claimed - named:13.0%}", flush=True
            )


if __name__ == "__main__":
    main()
