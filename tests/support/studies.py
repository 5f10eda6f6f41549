"""A simulated study as a BIDS folder, with a known reward positivity in each condition."""

import json

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from rewp.common.channels import positions
from rewp.streams.files.brainvision_writer import BrainVisionWriter
from rewp.streams.source import Channel, Layout

REWARD_UV = {"gain": 7.0, "loss": 4.0}
"""The peak of wins less losses at FCz in each frame. Nothing depends on the colour, the day or the group."""
PEAK, WIDTH = 0.3, 0.04


def write_study(folder, people=20, *, channels=("Fz", "FCz", "Cz"), rate=100, trials=60, spacing=1.5, seed=0):
    """Two days for each person. Each trial has a `frame` and a `colour`, and each person a `group` and an `age`."""
    rng = np.random.default_rng(seed)
    names = [f"sub-{number:02}" for number in range(1, people + 1)]
    layout = Layout(rate, tuple(map(Channel, channels)), simulated=True)
    reach = np.exp(-0.5 * (np.linalg.norm(positions(channels) - positions(["FCz"]), axis=1) / 0.05) ** 2)
    for name in names:
        own = {frame: size + rng.normal(0, 0.8) for frame, size in REWARD_UV.items()}
        for day in ("pre", "post"):
            place = folder / name / f"ses-{day}" / "eeg"
            place.mkdir(parents=True)
            events = pd.DataFrame({"onset": 2 + spacing * np.arange(trials), "duration": 0, "trial_type": "feedback"})
            events["reward"] = rng.integers(2, size=trials)
            events["frame"] = rng.choice(list(REWARD_UV), trials)
            events["colour"] = rng.choice(["red", "green"], trials)
            pole, shape = np.exp(-30 / rate), (round((spacing * trials + 4) * rate), len(channels))
            samples = lfilter([4 * np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=shape), axis=0)
            wave = np.outer(np.exp(-0.5 * ((np.arange(rate) / rate - PEAK) / WIDTH) ** 2), reach)
            for event in events.loc[events["reward"] == 1].itertuples():
                samples[round(event.onset * rate) :][:rate] += own[event.frame] * wave
            stem = place / f"{name}_ses-{day}_task-doors"
            with BrainVisionWriter(stem.with_name(f"{stem.name}_eeg.vhdr"), layout) as writer:
                writer.add_samples(samples)
            events.to_csv(f"{stem}_events.tsv", sep="\t", index=False)
    table = {
        "participant_id": names,
        "group": np.resize(["control", "patient"], people),
        "age": rng.integers(18, 70, people),
    }
    pd.DataFrame(table).to_csv(folder / "participants.tsv", sep="\t", index=False)
    description = {"Name": "A simulated study", "BIDSVersion": "1.10.0"}
    (folder / "dataset_description.json").write_text(json.dumps(description), encoding="utf-8")
    (folder / "markers.toml").write_text('[markers]\nfeedback = { event = "feedback" }\n', encoding="utf-8")
    return folder
