"""How often the report claims valence or magnitude that is not there, and how often it finds what is.

The simulated people are those of `nulls`, with their trials laid end to end as a recording. A claim is unqualified if
a component, or the reward positivity, is significant and names no confound.
"""

import argparse
import json

import mne
import numpy as np
from nulls import CAPS, CASES, OF_MAGNITUDE, Person
from threadpoolctl import threadpool_limits

import rewp
from rewp.decoders.epoch import DEFAULT_HORIZON, STEP


def recording(case, seed):
    person = Person(np.random.default_rng([CASES.index(case), seed]), CAPS[seed % 2], (120, 240)[seed // 2 % 2])
    case(person)
    trials = person.trials()
    samples = np.vstack([*(trial.background for trial in trials), trials[0].background[::-1]])
    raw = mne.io.RawArray(1e-6 * samples.T, mne.create_info(list(person.channels), 1 / STEP, "eeg"), verbose="error")
    markers = {}
    for index, trial in enumerate(trials):
        onset = (index + 1) * len(trial.background) * STEP - DEFAULT_HORIZON
        if index and trial.block != trials[index - 1].block:
            markers[onset - 0.5] = {"event": "block"}
        markers[onset] = {"event": "feedback", "reward": int(trial.positive)}
        if trial.abs_rpe is not None:
            markers[onset] |= {"rpe": trial.abs_rpe * (1 if trial.positive else -1), "rt": trial.rt}
    return raw.set_annotations(mne.Annotations(list(markers), 0, [*map(json.dumps, markers.values())]))


def one_try(case, seed):
    """For the components and for the reward positivity, whether there is a claim, and whether it is unqualified."""
    results = rewp.report(recording(case, seed))
    names = ["late_magnitude"] if case in OF_MAGNITUDE else ["early_valence", "late_valence"]
    outcomes = []
    for findings in ([results["peaks"][name] for name in names], [results["reward_positivity"]]):
        claims = [finding for finding in findings if finding and finding["significant"]]
        outcomes += [bool(claims), any(not claim["confounds"] for claim in claims)]
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--tries", type=int, default=20)
    options = parser.parse_args()
    print(f"{'':32}{'component':>12}{'unqualified':>13}{'positivity':>13}{'unqualified':>13}")
    for case in CASES:
        if case.__name__ in options.cases or not options.cases:
            with threadpool_limits(1):
                shares = np.mean([one_try(case, seed) for seed in range(options.tries)], axis=0)
            # The cases of magnitude hold true valence, which the reward positivity should find.
            cells = "".join(f"{share:13.0%}" for share in shares[: 2 if case in OF_MAGNITUDE else 4])
            print(f"{case.__name__.replace('_', ' '):31}{cells}", flush=True)


if __name__ == "__main__":
    main()
