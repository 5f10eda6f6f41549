"""A simulated BIDS study, from its folder to a contrast of the reward positivity, beside a plain MNE script.

Both read 20 people's two days, filter, take the mastoid reference, cut and reject epochs, measure each trial, test the
contrast, and write a trial table and two figures for each person and for the group. With `--ica`, both also remove
ocular components. Each runs as a command of its own, so the times include start-up.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CAP = "Fp1 Fp2 F7 F3 Fz F4 F8 FC5 FC1 FCz FC2 FC6 T7 C3 Cz C4 T8 CP5 CP1 CP2 CP6 P7 P3 Pz P4 P8 O1 Oz O2 POz TP9 TP10"


def plain_mne(folder, output, ica):
    import mne
    import numpy as np
    import pandas as pd
    from matplotlib.figure import Figure
    from scipy import stats

    def draw(waves, path):
        """Wins and losses with their difference, and then each of those by frame."""
        figure, both = Figure(figsize=(10, 3.3)), sum(waves.values()) / len(waves)
        for axes, curves in zip(figure.subplots(1, 2, sharey=True), (both.T, both[0] - both[1]), strict=True):
            axes.plot(curves)
        figure.savefig(path)
        figure = Figure(figsize=(10, 3.3))
        for axes, weights in zip(figure.subplots(1, 3, sharey=True), ([1, 0], [0, 1], [1, -1]), strict=True):
            for frame, pair in waves.items():
                axes.plot(weights @ pair, label=frame)
        axes.legend()
        figure.savefig(path.with_stem(f"{path.stem}-frames"))

    mne.set_log_level("error")
    tables, waves = [], {"gain": [], "loss": []}
    for person in sorted(folder.glob("sub-*")):
        days = []
        for path in sorted(person.rglob("*.vhdr")):
            raw = mne.io.read_raw_brainvision(path, preload=True)
            for mains in (50, 60):
                raw.notch_filter(mains, method="iir")
            raw.filter(0.1, 30, method="iir").set_eeg_reference(["TP9", "TP10"])
            trials = pd.read_csv(str(path).replace("eeg.vhdr", "events.tsv"), sep="\t")
            events = [[round(onset * raw.info["sfreq"]), 0, 1] for onset in trials["onset"]]
            days.append(
                mne.Epochs(
                    raw,
                    events,
                    tmin=-0.2,
                    tmax=0.6,
                    metadata=trials,
                    preload=True,
                    decim=round(raw.info["sfreq"] / 250),
                )
            )
        epochs = mne.concatenate_epochs(days)
        if ica:
            fit = mne.preprocessing.ICA(30, rng=0, max_iter=100).fit(
                epochs.copy().filter(1, None, method="iir"), decim=3
            )
            fit.apply(epochs, exclude=fit.find_bads_eog(epochs, ["Fp1", "Fp2"])[0]).apply_baseline()
        epochs.drop_bad({"eeg": 150e-6}).pick("FCz")
        amplitudes = 1e6 * epochs.get_data(tmin=0.275, tmax=0.326).mean(axis=(1, 2))
        tables.append(epochs.metadata.assign(participant=person.name, rewp_uv=amplitudes))
        tables[-1].to_csv(output / f"{person.name}.csv")
        for frame, own in waves.items():
            win, loss = (epochs[f"frame == '{frame}' and reward == {reward}"].average() for reward in (1, 0))
            own.append(np.vstack([win.data, loss.data]))
        draw({frame: own[-1] for frame, own in waves.items()}, output / f"{person.name}.svg")
    draw({frame: sum(own) / len(own) for frame, own in waves.items()}, output / "group.svg")
    pd.concat(tables).to_csv(output / "trials.csv")
    means = pd.concat(tables).pivot_table("rewp_uv", "participant", ["frame", "reward"])
    contrast = (means["loss", 1] - means["loss", 0]) - (means["gain", 1] - means["gain", 0])
    print(f"loss minus gain: {contrast.mean():.2f} uV, p = {stats.ttest_1samp(contrast, 0).pvalue:.2g}")


def timed(*command):
    """CPU seconds of a command and its children, its wall seconds, and its output."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    done = subprocess.run(
        [sys.executable, *map(str, command)], capture_output=True, text=True, check=True, env=os.environ | threads
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - start, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--trials", type=int, default=200, help="On each day.")
    parser.add_argument("--rate", type=int, default=500)
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--ica", action="store_true")
    parser.add_argument("--plain", nargs=2, type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.plain:
        return plain_mne(*options.plain, options.ica)

    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    from support.studies import write_study

    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch) / "study", Path(scratch)
        write_study(folder, options.people, channels=CAP.split(), rate=options.rate, trials=options.trials, spacing=3)
        with (folder / "markers.toml").open("a", encoding="utf-8") as file:
            file.write(f'[report]\nanalyses = ["erp"]\nica = {json.dumps(options.ica)}\n')
        their_cpu, their_wall, found = timed(__file__, "--plain", folder, output, *["--ica"] * options.ica)
        print(f"MNE script     {their_cpu:6.1f} s of CPU {their_wall:6.1f} s   {found.strip()}")
        for jobs in options.jobs:
            cpu, wall, _ = timed(
                "-m", "rewp", "report", folder, "--by", "frame", "-o", output / "r.html", "--jobs", jobs
            )
            test = json.loads((output / "r.json").read_bytes())["contrasts"]["tests"][0]
            found = f"{test['contrast']}: {test['estimate']:.2f} uV, p = {test['p']:.2g}"
            print(f"rewp, {jobs} core(s) {cpu:6.1f} s of CPU {wall:6.1f} s   {found}; speed x {their_wall / wall:.2f}")


if __name__ == "__main__":
    main()
