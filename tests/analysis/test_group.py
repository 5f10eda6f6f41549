import json
import os
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rewp.analysis.files import report_files
from rewp.common.errors import InputError
from rewp.common.parallel import run_parallel
from support.command import rewp
from support.feedback_runs import FeedbackRun

EFFECTS = {"sub-1": 6, "sub-2": 8, "sub-3 #é": 10}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three people on different rigs, one with too few trials, one with a broken file and one with none."""
    folder = tmp_path_factory.mktemp("study")
    rigs = [(["FCz"], 128), (["EEG FCZ-Ref", "Pz"], 250), (["Cz", "FCz"], 100)]
    for seed, ((name, effect), (channels, rate)) in enumerate(zip(EFFECTS.items(), rigs, strict=True)):
        at = next(channel for channel in channels if "FC" in channel)
        FeedbackRun(channels, at=at, rate=rate, effect=effect, seed=seed).save(folder / name / "eeg")
    FeedbackRun(trials=4).save(folder / "sub-brief")
    (folder / "sub-empty").mkdir()
    (folder / "sub-torn").mkdir()
    (folder / "sub-torn" / "run-1.edf").write_bytes(b"0       not an EDF file")
    return folder


@pytest.fixture(scope="module")
def by_command(study, tmp_path_factory):
    output = tmp_path_factory.mktemp("report") / "group.html"
    done = rewp("report", study, "-o", output, "--jobs", 2)
    return output, done, json.loads(output.with_suffix(".json").read_text(encoding="utf-8"))


def test_bad_recordings_are_reported_and_the_others_are_pooled(by_command):
    output, done, results = by_command
    assert list(results["failed"]) == ["sub-empty", "sub-torn"] and "run-1.edf" in results["failed"]["sub-torn"]
    assert list(results["people"]) == [*EFFECTS, "sub-brief"]
    page = output.read_text(encoding="utf-8")
    assert "sub-torn is not included" in page and "sub-torn" in done.stderr
    assert 'href="group-people/sub-3%20%23%C3%A9.html"' in page
    assert (output.parent / "group-people" / "sub-3 #é.html").exists()
    assert ["sub-brief"] in [e["participants"] for e in results["left_out"] if e["analysis"] == "discrimination"]

    test = results["reward_positivity"]["difference"]
    assert test["values"] == pytest.approx([0.94 * effect for effect in EFFECTS.values()], abs=1.3)
    assert test["p"] == pytest.approx(stats.ttest_1samp(test["values"], 0).pvalue, rel=1e-3)
    each = [results["people"][name]["discrimination"]["comparisons"]["valence"]["az"] for name in EFFECTS]
    assert results["discrimination"]["comparisons"]["valence"]["az"] == pytest.approx(np.mean(each, axis=0), abs=1e-5)
    trials = pd.read_csv(output.with_name("group-trials.csv"))
    assert trials["participant"].value_counts().to_dict() == dict.fromkeys(EFFECTS, 48) | {"sub-brief": 4}


def test_a_dask_cluster_does_the_work_and_gives_the_same_results(study, by_command, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        results = report_files(study, tmp_path / "group.html", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 6
    assert results == by_command[2]


def test_a_group_in_which_nobody_can_be_read(study, tmp_path):
    with pytest.raises(InputError, match="Nobody could be analysed"):
        report_files([study / "sub-torn", study / "sub-empty"], tmp_path / "group.html")
    with pytest.raises(InputError, match="same name"):
        report_files([study / "sub-1", study / "sub-1"], tmp_path / "group.html")


def test_a_process_that_dies_costs_only_its_own_task():
    tasks = {"dies": partial(os._exit, 1), "raises": partial(int, "x"), "a": partial(abs, -1), "b": partial(abs, -2)}
    outcomes = dict(run_parallel(tasks, 2, None))
    assert (outcomes["a"], outcomes["b"]) == (1, 2)
    assert "process ended" in outcomes["dies"] and "ValueError" in outcomes["raises"]


def test_each_person_may_have_their_own_marker_map(tmp_path):
    maps = {"sub-1": "", "sub-2": '"7" = { event = "feedback", reward = 5 }', "sub-3": "not TOML"}
    for name, entry in maps.items():
        run = FeedbackRun(trials=2)
        run.markers = [7, 7]
        run.save(tmp_path / name)
        if entry:
            (tmp_path / name / "markers.toml").write_text(f"[markers]\n{entry}", encoding="utf-8")
    (tmp_path / "markers.toml").write_text('[markers]\n"7" = { event = "feedback", reward = 1 }', encoding="utf-8")
    results = report_files(tmp_path, tmp_path / "group.html")
    assert pd.read_csv(tmp_path / "group-trials.csv")["reward"].tolist() == [1, 1, 5, 5]
    assert "markers.toml" in results["failed"]["sub-3"]
