"""Exports open in MNE and mne-bids, pass the BIDS validator, and read back as the same trials."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from rewp.analysis.export.bids import write_bids
from rewp.analysis.export.epochs import write_epochs
from rewp.analysis.trials import read_events
from rewp.common.errors import InputError
from rewp.streams.study import find_study
from support.command import rewp
from support.feedback_runs import FeedbackRun

BROKEN, MISSING, PAUSED = 4, 7, 9
SAME = {"trial", "run", "block", "onset", "id", "stimulus", "options", "choice", "rt", "stages", "reward", "labels"}
SAME |= {"metadata", "status"}


def opened(*paths):
    return find_study(paths).people[0].open()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two runs with every kind of marker field, a break, a dropout and a pause. Returns their folder and samples."""
    folder, samples = tmp_path_factory.mktemp("export") / "p 7", []
    for number in (1, 2):
        run = FeedbackRun(["Fz", "FCz", "odd,name"], trials=12, seed=number)
        for index, marker in enumerate(run.markers):
            marker |= {"options": ["-1", "b c"], "choice": "-1", "rt": 0.25, "id": index, "stimulus": "gagné"}
            marker["metadata"] = {"frame": ["=gain", '"x", y'][index % 2], "block": 7, "RT": 1.5, "sure": index > 3}
        run.markers[2] |= {"valence": -1, "expected": 0.75}
        run.data[:, run.during(MISSING)] = np.nan
        raw = mne.io.read_raw(run.save(folder / "plain", f"run-{number}"), preload=True, verbose="error")
        extra = {
            run.onsets[1] - 0.4: {"event": "trial", "options": ["x", "y"], "choice": "y"},
            run.onsets[1] - 0.2: {"event": "stage"},
            run.onsets[6] - 0.3: {"event": "block"},
            run.onsets[PAUSED] - 0.3: {"event": "pause"},
            run.onsets[PAUSED] + 0.3: {"event": "resume"},
        }
        raw.annotations.append(list(extra), 0, [*map(json.dumps, extra.values())])
        raw.annotations.append([run.onsets[BROKEN] + 0.125, 1], [0, 0], ["BAD boundary", "cue"])
        raw.save(folder / f"run-{number}_raw.fif", verbose="error")
        samples.append(run)
    shutil.rmtree(folder / "plain")
    return folder, samples


def test_epochs_hold_the_recorded_samples_and_the_trial_table(recorded, tmp_path):
    folder, runs = recorded
    write_epochs("p 7", opened(folder), path := tmp_path / "p-epo.fif", span=(-0.25, 0.5))
    epochs = mne.read_epochs(path, verbose="error")
    kept = [index for index in range(12) if index not in (BROKEN, MISSING, PAUSED)]
    starts = np.round(runs[0].onsets[kept] * 128).astype(int)
    expected = [run.data[:, start - 32 : start + 65] for run in runs for start in starts]
    assert epochs.get_data(units="uV") == pytest.approx(np.array(expected), abs=1e-4)
    assert epochs.metadata["reward"].tolist() == [run.wins[index] for run in runs for index in kept]
    assert epochs.metadata["frame"].tolist()[:2] == ["=gain", '"x", y'] and set(epochs.metadata["metadata_block"]) == {
        7
    }
    assert len(epochs["better"]) == len(epochs["reward == 1 and labels_valence != -1"])
    assert "paused" in epochs.drop_log[PAUSED][0] and len(epochs.drop_log) == 24
    assert [each["name"] for each in json.loads(epochs.info["description"])["inputs"]] == [
        "run-1_raw.fif",
        "run-2_raw.fif",
    ]


@pytest.fixture(scope="module")
def exported(recorded, tmp_path_factory):
    root = tmp_path_factory.mktemp("bids")
    rewp(
        "export", recorded[0], "--bids", root, "--task", "doors", "--ses", "pre", "--epochs", root.parent / "p-epo.fif"
    )
    return root


def test_bids_opens_in_mne_bids_with_the_same_samples_events_and_columns(recorded, exported):
    run = recorded[1][1]
    path = mne_bids.BIDSPath("p7", "pre", "doors", run=2, root=exported, datatype="eeg")
    raw = mne_bids.read_raw_bids(path, verbose="error")
    assert raw.ch_names == run.channels
    assert raw.get_data(units="uV") == pytest.approx(run.data, abs=1e-4, nan_ok=True)
    feedbacks = [each for each in raw.annotations if each["description"].startswith("feedback")]
    assert [each["onset"] for each in feedbacks] == pytest.approx(run.onsets)
    assert feedbacks[0]["extras"]["frame"] == "=gain"
    events = pd.read_csv(path.copy().update(suffix="events", extension=".tsv").fpath, sep="\t").dropna(subset="trial")
    assert events["reward"].tolist() == run.wins.tolist() and events["frame"].iloc[1] == '"x", y'
    own = mne.io.read_raw(path.copy().update(suffix="eeg", extension=".vhdr").fpath, verbose="error").annotations
    assert own.onset[own.description == "Comment/cue"] == pytest.approx([1])


def test_bids_reads_back_as_the_same_trials_with_no_marker_map(recorded, exported):
    before, after = (read_events(opened(folder), 0.38)[0] for folder in (recorded[0], exported))
    assert [each.model_dump(include=SAME) for each in after] == [each.model_dump(include=SAME) for each in before]
    assert [each.trial - 1 for each in after[:12] if each.reason] == [BROKEN, MISSING, PAUSED] and after[1].stages


def test_the_bids_validator_finds_no_error(exported):
    if not (
        validator := shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
        or shutil.which("bids-validator-deno")
    ):
        pytest.skip("bids-validator-deno is not installed")
    done = subprocess.run([validator, exported, "--format", "json"], capture_output=True, text=True, check=False)
    assert [issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"] == []


def test_nothing_of_the_users_is_replaced(recorded, exported, tmp_path):
    dataset = opened(recorded[0])
    with pytest.raises(InputError, match=r"run-1_eeg\.vhdr is already in.*--sub"):
        write_bids("p 7", dataset, exported, task="doors", session="pre")
    (mine := tmp_path / "mine-epo.fif").write_bytes(b"mine")
    with pytest.raises(InputError, match="no BIDS data set"):
        write_bids("p", dataset, tmp_path)
    for path, message in ((mine, "would be overwritten"), (tmp_path / "raw.fif", "-epo.fif")):
        with pytest.raises(InputError, match=message):
            write_epochs("p", dataset, path)
    assert list(tmp_path.iterdir()) == [mine] and mine.read_bytes() == b"mine"
