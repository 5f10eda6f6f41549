"""A lab's study: who and what is in a folder, its settings, and contrasts by its own columns."""

import hashlib
import json
import tomllib
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import rewp
from rewp.analysis.contrasts import Contrasted, contrasts, random_effects
from rewp.analysis.person import analyse
from rewp.analysis.report.page import render
from rewp.analysis.report.results import results_of
from rewp.common.errors import InputError
from rewp.schema.neural import REWP_WINDOW
from rewp.schema.report import ReportSettings
from rewp.service.cli import app
from rewp.streams.study import find_study
from support.feedback_runs import FeedbackRun
from support.studies import REWARD_UV, write_study

ERP_ONLY = '[report]\nanalyses = ["erp"]\n'


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def runs_of(study):
    return {person.name: [path.stem for path in person.paths] for person in study.people}


def test_people_are_told_apart_by_their_files_names_and_tasks_are_never_pooled_unasked(tmp_path):
    paths = touch(tmp_path, "sub-1_task-a.edf", "sub-1_task-b.edf", "sub-2_task-a.edf", "derivatives/sub-1_task-a.edf")
    for given in ([tmp_path], paths[:3]):
        with pytest.raises(InputError, match=r"2 tasks: a, b.*--task"):
            find_study(given)
        assert runs_of(find_study(given, tasks=["task-A"])) == {"sub-1": ["sub-1_task-a"], "sub-2": ["sub-2_task-a"]}
    assert len(find_study([tmp_path], tasks=["a", "b"]).people[0].paths) == 2
    with pytest.raises(InputError, match="Pick from: a, b"):
        find_study([tmp_path], tasks=["c"])


def test_sessions_follow_their_dates_or_else_their_names_and_each_has_its_own_log(tmp_path):
    days = ["followup", "post", "pre"]
    touch(tmp_path, *(f"sub-1/ses-{day}/{name}" for day in days for name in (f"{day}.edf", f"{day}.log")))
    assert runs_of(find_study([tmp_path])) == {"sub-1": ["pre", "post", "followup"]}
    (person,) = find_study([tmp_path], logs=[Path("*.log")], sessions=["post", "pre"]).people
    assert [path.name for path in person.paths + person.logs] == ["pre.edf", "post.edf", "pre.log", "post.log"]
    dates = "".join(f"ses-{day}\t2026-01-0{number}T10:00:00\n" for number, day in enumerate(days, 1))
    (tmp_path / "sub-1" / "sub-1_sessions.tsv").write_text(f"session_id\tacq_time\n{dates}", encoding="utf-8")
    assert runs_of(find_study([tmp_path])) == {"sub-1": days}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"))
    with (folder / "markers.toml").open("a", encoding="utf-8") as file:
        file.write(ERP_ONLY)
    return folder


@pytest.fixture(scope="module")
def people(study):
    return [analyse(person.name, person.open()) for person in find_study([study]).people]


def test_a_study_of_twenty_shows_the_planted_difference(people):
    results = results_of(people, "study", by="Frame")
    found = results["contrasts"]
    effect = next(test for test in found["tests"] if test["term"] == "effect")
    assert (found["design"], effect["contrast"], effect["df"]) == ("within", "loss minus gain", 19)
    assert effect["significant"]
    assert effect["interval"][0] < 0.94 * (REWARD_UV["loss"] - REWARD_UV["gain"]) < effect["interval"][1]
    assert any(start < 0.3 < stop for start, stop in found["erps"][0]["significant_spans"])
    page = render(results, people)
    assert "loss minus gain" in page and "pre, post (pooled)" in page.replace("\n", "")
    assert "sub-20_ses-post_task-doors_events.tsv" in page


@pytest.mark.parametrize(
    ("by", "design", "contrast"),
    [
        ("colour", "within", "red minus green"),
        ("ses", "within", "post minus pre"),
        ("group", "between", "patient minus control"),
        ("age", "between", "per unit"),
    ],
)
def test_it_shows_no_difference_where_there_is_none(by, design, contrast, people):
    found = results_of(people, "study", by=by)["contrasts"]
    assert (found["design"], found["tests"][0]["contrast"]) == (design, contrast)
    assert not any(test["significant"] for test in found["tests"])


def test_one_call_writes_the_contrasts_and_the_users_columns(study, tmp_path):
    results = rewp.report([study / "sub-01", study / "sub-02"], tmp_path / "r.html", by="frame", ses="pre")
    trials = pd.read_csv(tmp_path / "r-trials.csv")
    given = pd.concat(pd.read_csv(path, sep="\t") for path in sorted(study.glob("sub-0[12]/ses-pre/eeg/*events.tsv")))
    assert trials["frame"].tolist() == given["frame"].tolist() and set(trials["session"]) == {"pre"}
    assert trials.groupby("participant")["metadata_group"].first().tolist() == ["control", "patient"]
    table = pd.read_csv(tmp_path / "r-contrasts.csv")
    assert table["estimate"].tolist() == [test["estimate"] for test in results["contrasts"]["tests"]]
    hashes = {each["name"]: each["sha256"] for each in results["provenance"]["inputs"]}
    data = next(study.glob("sub-02/ses-pre/eeg/*.eeg"))
    assert hashes[data.name] == hashlib.sha256(data.read_bytes()).hexdigest()
    with pytest.raises(InputError, match=r"no column 'frme'.*frame, colour"):
        rewp.report(study / "sub-01", by="frme")


def test_the_mixed_model_is_a_t_test_when_people_are_measured_equally_well():
    effects, group = np.random.default_rng(0).normal(0.5, 1, 14), np.arange(14) % 2
    one = random_effects(effects, np.full(14, 0.3), np.ones((14, 1)))
    two = random_effects(effects, np.full(14, 0.3), np.column_stack([np.ones(14), group]))
    assert one["p"] == pytest.approx(stats.ttest_1samp(effects, 0).pvalue)
    assert one["sd_between_people"] ** 2 == pytest.approx(effects.var(ddof=1) - 0.3, rel=1e-3)
    assert two["t"] == pytest.approx(stats.ttest_ind(effects[1::2], effects[::2]).statistic)


def test_people_who_differ_at_random_in_their_own_slopes_give_no_contrast():
    rng, claims = np.random.default_rng(1), 0
    for _ in range(40):
        sample = []
        for count in rng.integers(40, 200, 8):
            level, win = rng.integers(2, size=(2, count))
            amplitudes = win * (4 + level * rng.normal(0, 3)) + rng.normal(0, 3, count)
            trials = pd.DataFrame({"rewp_uv": amplitudes, "group": np.where(win, "positive", "negative")})
            sample.append(Contrasted(pd.Series(level), trials, None))
        claims += any(test["significant"] for test in contrasts(sample, "level")["tests"])
    assert claims <= 4


def test_preregistered_settings_are_used_recorded_and_worded(tmp_path):
    run = FeedbackRun(["Fz", "Cz", "Pz", "E7"], at="Pz", effect=0, rate=250)
    run["Pz"] += 10 * run.bumps(run.onsets[run.wins == 1] + 0.7, 0.06)
    run["Cz"][run.during(5, 0.2, 0.3)] += 90
    settings = "[rewp]\nsites = ['Pz', 'Cz']\nwindow = [0.66, 0.74]\nreference = 'E7'\n"
    settings += f"{ERP_ONLY}high_pass = 0.2\nlow_pass = 20\nnotch = []\nmax_range = 70\n"
    (markers := tmp_path / "plan.toml").write_text(settings, encoding="utf-8")
    raw = mne.io.read_raw(run.save(tmp_path), preload=True, verbose="error")
    results = rewp.report(raw, markers=markers)

    raw.filter(0.2, 20, method="iir", verbose="error").set_eeg_reference(["E7"], verbose="error")
    events = np.column_stack([np.round(run.onsets * run.rate).astype(int), 0 * run.wins, run.wins])
    epochs = mne.Epochs(raw, events, tmax=0.74, reject={"eeg": 70e-6}, preload=True, verbose="error")
    win, loss = (epochs[code].get_data(["Pz", "Cz"], units="uV", tmin=0.66).mean() for code in "10")
    assert results["reward_positivity"]["difference"]["estimate"] == pytest.approx(win - loss, abs=0.02)
    assert results["provenance"]["settings"]["report"]["max_range"] == 70 and results["discrimination"] is None
    text = " ".join(results["methods"])
    for words in ("0.2 to 20 Hz", "no notch", "over 70 µV", "47 of 48", "Pz and Cz, 660 to 740 ms, against E7"):
        assert words in text
    markers.write_text("[report]\nhighpass = 1", encoding="utf-8")
    with pytest.raises(InputError, match=r"plan\.toml, \[report\]: highpass.*high_pass"):
        rewp.report(raw, markers=markers)


def test_the_users_own_labels_overrule_the_rewards(tmp_path):
    run = FeedbackRun()
    run.markers = [{"event": "feedback", "reward": 5, "valence": int(2 * win - 1)} for win in run.wins]
    (markers := tmp_path / "plan.toml").write_text(ERP_ONLY, encoding="utf-8")
    results = rewp.report(run.save(tmp_path), markers=markers)
    assert results["reward_positivity"]["difference"]["estimate"] == pytest.approx(9.4, abs=1.2)
    assert "own labels (valence)" in json.dumps(results["methods"])


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    docs = Path(__file__).parents[2] / "docs"
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path / "study", 2, trials=24)
    for events in tmp_path.rglob("*_events.tsv"):
        events.write_text(events.read_text(encoding="utf-8").replace("frame", "condition"), encoding="utf-8")
    with (tmp_path / "study" / "markers.toml").open("a", encoding="utf-8") as file:
        file.write(ERP_ONLY)
    for line in (docs / "studies.md").read_text(encoding="utf-8").split("```")[1].splitlines()[1:]:
        arguments = line.split()[1:] + ["--jobs", "1"] * line.startswith("rewp report")
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert len(pd.read_csv("group-contrasts.csv")) == 2 and len(mne.read_epochs("sub-01-epo.fif", verbose=False)) == 48
    exported = find_study([Path("shared-study")]).people
    assert [(len(person.paths), person.columns["group"]) for person in exported] == [(2, "control"), (2, "patient")]

    settings = tomllib.loads((docs / "report.md").read_text(encoding="utf-8").split("```toml")[1].split("```")[0])
    assert ReportSettings(**settings["report"]) == ReportSettings() and tuple(settings["rewp"]["window"]) == REWP_WINDOW
