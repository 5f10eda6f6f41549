"""What ../shared/score.py does not show: decoding with no calibration or with priors, and how honest the numbers are.

All predictions are of trials that the decoder had not learned from. A rejected trial counts as the base rate.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from live import SHARED, header, row
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from rewp.calibration.gathering import gather
from rewp.calibration.training import train
from rewp.decoders.decoder import Decoder
from rewp.decoders.epoch import DEFAULT_HORIZON
from rewp.engine.engine import Engine
from rewp.learning.participant import ParticipantModel
from rewp.streams.marker_file import read_setup
from rewp.streams.record import play
from rewp.streams.runs import open_runs

SETS = {"bandit-7ch": "real", "bandit-2ch": "real", "muse-oddball": "real", "planted": "semi-synthetic"}
SHUFFLES, BINS = 200, 10


class Person:
    def __init__(self, folder):
        marker_map = read_setup(folder.parent / "markers.toml").marker_map
        runs = open_runs(sorted(path for path in folder.glob("run-*") if path.suffix in (".vhdr", ".edf", ".csv")))
        self.folder, self.files, self.marker_map, self.channels = folder, runs, marker_map, runs[0].channels
        self.runs = [gather([run], marker_map).trials for run in runs]
        self.trials = [trial for run in self.runs for trial in run]

    def fit(self, trials, **options):
        return train(trials, self.channels, **{"method": "default", "horizon": DEFAULT_HORIZON} | options)

    def read(self, trials, model):
        decoder, readings = Decoder(self.channels, model), []
        for trial in trials:
            readings.append(decoder.read(trial.epoch))
            decoder.update(trial, readings[-1])
        return readings

    def others(self, held):
        return [trial for run in self.runs if run is not held for trial in run]


def outcomes(trials):
    return np.array([trial.positive for trial in trials])


def probabilities(readings, otherwise):
    given = np.array([reading.valence.p_positive if reading.valence else np.nan for reading in readings])
    return np.where(np.isnan(given), otherwise, given)


def honesty(rows):
    """From arrays of (outcome, probability, base rate)."""
    won, given, base = np.hstack(rows)
    error = np.abs(np.bincount((given * BINS).astype(int), won - given)).sum() / len(won)
    return f"{log_loss(won, given):.3f} ({log_loss(won, base):.3f})", f"{error:.3f}"


def calibrated(people):
    rows = []
    for person in people:
        for run in person.runs:
            base = outcomes(earlier := person.others(run)).mean()
            given = probabilities(person.read(run, person.fit(earlier)), base)
            rows.append([outcomes(run), given, np.full(len(run), base)])
    return honesty(rows)


def uncalibrated(people):
    rows = []
    for person in people:
        first, parts = (
            person.files[0],
            {"decoder": Decoder(person.channels), "participant": ParticipantModel(rewards=[0, 1])},
        )
        events = play(Engine(first.rate, first.channels, person.marker_map, **parts), person.files)
        trials = [event for event in events if event.type == "trial"]
        won = np.array([trial.reward > 0 for trial in trials])
        base = (won.cumsum() - won + 1) / (np.arange(len(won)) + 2)
        rows.append([won, probabilities(trials, base), base])
    return f"{np.mean([roc_auc_score(won, given) for won, given, _ in rows]):.3f}", *honesty(rows)


def false_claims(people):
    draw, claims = np.random.default_rng(0), 0
    for attempt in range(SHUFFLES):
        person = people[attempt % len(people)]
        trials = person.trials[:160]
        shuffled = zip(trials, draw.permutation(outcomes(trials)), strict=True)
        claims += not person.fit([replace(trial, positive=won) for trial, won in shuffled]).quality.weak
    return f"{claims / SHUFFLES:.1%}"


def with_priors(people):
    """The AUC on the last three runs after calibrating on the first two: alone, and with everyone else's models."""
    models, aucs = [person.fit(person.trials) for person in people], []
    for at, person in enumerate(people):
        first = person.runs[0] + person.runs[1]
        rest = person.trials[len(first) :]
        fits = (person.fit(first, priors=priors) for priors in ([], models[:at] + models[at + 1 :]))
        aucs.append([roc_auc_score(outcomes(rest), probabilities(person.read(rest, fit), 0.5)) for fit in fits])
    return [f"{auc:.3f}" for auc in np.mean(aucs, axis=0)]


def coverage(person):
    sizes, misses = iter(pd.read_csv(person.folder / "truth.csv").rpe.abs()), []
    for run in person.runs:
        for reading in person.read(run, person.fit(person.others(run))):
            size, found = next(sizes), reading.magnitude
            misses += [abs(size - found.abs_rpe) / found.sd] if found else []
    return [f"{np.mean(np.array(misses) < reach):.1%}" for reach in (1, 1.96)]


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("Skipped: the recordings are in ../shared, which is absent.")
        sys.exit()
    threadpool_limits(1)
    sets = {name: list(map(Person, sorted((SHARED / "data" / name).glob("sub-*")))) for name in SETS}
    header("Leaving one run out", "Log loss (the base rate's)", "Calibration error", "Shuffled labels beat chance")
    for name, people in sets.items():
        row(f"{name} ({SETS[name]})", *calibrated(people), false_claims(people))
    print()
    header("No calibration", "AUC", "Log loss (the base rate's)", "Calibration error")
    for name, people in sets.items():
        row(f"{name} ({SETS[name]})", *uncalibrated(people))
    print()
    header("Two runs of calibration", "AUC alone", "With the other people's models as priors")
    for name in ("bandit-7ch", "bandit-2ch"):
        row(f"{name} (real)", *with_priors(sets[name]))
    print(
        "\nOn planted, the true |RPE| is within 1 `sd` in {} of trials, and within 1.96 in {}.".format(
            *coverage(sets["planted"][0])
        )
    )
