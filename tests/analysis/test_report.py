import json
import time
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest

from rewp.analysis.files import report_files
from rewp.analysis.person import analyse
from rewp.analysis.report.results import results_of
from rewp.clients import Client
from rewp.common.errors import InputError
from rewp.schema.report import ReportSettings
from rewp.streams.files import find_recordings
from rewp.streams.marker_file import read_setup
from rewp.streams.runs import open_runs
from rewp.streams.simulator.files import write_simulation
from rewp.streams.study import Dataset
from support.browser import chromium, visit
from support.command import rewp
from support.feedback_runs import FeedbackRun
from support.server import Server

FEW = ["Fz", "FCz", "Cz", "C3", "C4", "Pz", "P3", "P4"]
HOSTILE = "=1+1 <script>document.title='run'</script> $\\oops{$ {{ 7 * 7 }}"


def strict_json(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


def test_the_command_finds_the_planted_components(shared_data, tmp_path):
    planted = shared_data / "planted"
    runs = sorted(planted.glob("sub-01/*.vhdr"))
    done = rewp("report", *runs, "--markers", planted / "markers.toml", "-o", tmp_path / "new" / "r.html", "--jobs", 1)
    results = strict_json(tmp_path / "new" / "r.json")
    for name, latency in {"early_valence": 0.22, "late_valence": 0.3, "late_magnitude": 0.32}.items():
        peak = results["peaks"][name]
        assert peak["latency"] == pytest.approx(latency, abs=0.04) and peak["az"] > peak["threshold"]
        assert not peak["on_slope"] and name in done.stdout
    assert not results["discrimination"]["comparisons"]["magnitude"]["peaks"]["early"]["significant"]
    assert (results["learner"]["alpha"], results["learner"]["beta"]) == pytest.approx((0.4, 5), rel=0.15)

    slopes = {(row["model"], row["comparison"], row["group"], row["predictor"]): row for row in results["regressions"]}
    for group in ("low", "high"):
        for model in ("magnitude", "beside_electrode", "beside_uncertainty"):
            assert slopes[model, "magnitude", group, "component"]["p"] < 0.01
    # The directions that the paper reports.
    staying = {key[1]: np.sign(row["estimate"]) for key, row in slopes.items() if key[0] == "stay"}
    assert staying == {"early_valence": 1, "late_valence": 1, "magnitude_negative": 1, "magnitude_positive": -1}

    trials, truth = pd.read_csv(tmp_path / "new" / "r-trials.csv"), pd.read_csv(planted / "sub-01" / "truth.csv")
    assert trials["onset"].to_numpy() == pytest.approx(truth["onset"].to_numpy())
    assert trials["rpe"].corr(truth["rpe"]) > 0.99


def test_the_real_win_loss_difference_agrees_with_mne(shared_data):
    folder, people, direct = shared_data / "bandit-7ch", [], []
    setup = replace(read_setup(folder / "markers.toml"), report=ReportSettings(analyses=["erp"]))
    for person in sorted(folder.glob("sub-*")):
        paths = find_recordings(person)
        people.append(analyse(person.name, Dataset(open_runs(paths), setup)))
        runs = []
        for path in paths:
            raw = mne.io.read_raw(path, preload=True, verbose="error").filter(0.1, 30, method="iir", verbose="error")
            events, names = mne.events_from_annotations(raw, {"loss": 1, "win": 2}, verbose="error")
            epochs = mne.Epochs(raw, events, names, -0.2, 0.6, reject={"eeg": 150e-6}, preload=True, verbose="error")
            runs.append(epochs.pick("FCz"))
        epochs = mne.concatenate_epochs(runs, verbose="error")
        direct.append(1e6 * (epochs["win"].average().data[0] - epochs["loss"].average().data[0]))
    found = results_of(people, "group")["reward_positivity"]
    print(f"Largest difference from MNE: {np.abs(found['difference_wave'] - np.mean(direct, axis=0)).max():.4f} µV")
    assert found["difference_wave"] == pytest.approx(np.mean(direct, axis=0), abs=0.05)
    assert found["significant"] and found["difference"]["people"] == 19


def test_simulated_data_with_no_effect_shows_none(tmp_path):
    write_simulation(tmp_path, "reversal", 0, channels=FEW, rate=128, effect=0)
    steps = []
    results = report_files(tmp_path, tmp_path / "r.html", progress=lambda done, step: steps.append(done))
    assert all(peak["az"] < peak["threshold"] for peak in results["peaks"].values())
    assert not results["reward_positivity"]["significant"]
    assert not any(each["significant_spans"] for each in results["discrimination"]["comparisons"].values())
    assert results["recordings"][tmp_path.name]["runs"] == ["run-1", "run-2", "run-3", "run-4"]
    assert steps == sorted(steps) and len(steps) > 20 and steps[-1] == 1


def test_the_word_task_gives_a_whole_page_on_which_text_stays_text(tmp_path):
    runs = write_simulation(tmp_path, "words", 1, channels=FEW, rate=128, effect=4)
    results = report_files(runs, tmp_path / "r.html", markers=tmp_path / "markers.toml", title=HOSTILE)
    assert results == strict_json(tmp_path / "r.json")
    amplitudes = [results["reward_positivity"]["conditions"][f"correct_{count}"]["amplitude"] for count in (1, 4)]
    assert results["reward_positivity"]["significant"] and amplitudes[0] > amplitudes[1]
    choices = pd.read_csv(tmp_path / "choices.csv")
    by_showing = choices.groupby(choices.groupby("stimulus").cumcount())[["reward", "rt"]].mean()[:5]
    curves = results["learning_curves"]["measures"]
    assert curves["accuracy"]["mean"] == pytest.approx(by_showing["reward"].tolist(), abs=1e-5)
    assert curves["rt"]["mean"] == pytest.approx(by_showing["rt"].tolist(), abs=0.01)
    rt_errors = choices.groupby(choices.groupby("stimulus").cumcount())["rt"].sem()[:5]
    assert curves["rt"]["se"] == pytest.approx(rt_errors.tolist(), rel=0.05)

    for table in ("r.csv", "r-curves.csv", "r-trials.csv"):
        assert set(pd.read_csv(tmp_path / table, low_memory=False)["participant"]) == {f"'{HOSTILE}"}
    numbers = pd.read_csv(tmp_path / "r.csv").set_index(["analysis", "name"])["value"]
    assert float(numbers["peaks", "late_valence.az"]) == results["peaks"]["late_valence"]["az"]

    with chromium() as browser:
        page = visit(browser, (tmp_path / "r.html").as_uri())
        assert page.inner_text("h1") == HOSTILE and "Simulated data" in page.inner_text(".notice")
        assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [True] * 10
        assert page.eval_on_selector_all("a[href^='#']", "all => all.every(a => document.querySelector(a.hash))")
        assert [address for address in page.requests if not address.startswith("data:")] == [page.url]
        assert not page.errors


def test_a_stored_session_gives_what_its_recording_does(tmp_path):
    run = FeedbackRun(trials=12)
    with Server(tmp_path / "data") as server, Client(server.url) as client:
        session = client.open(participant="p07", eeg={"ingest": {"rate": run.rate, "channels": run.channels}})
        with client.sender(session, clock=time.perf_counter) as sender:
            start = time.perf_counter() - run.times[-1]
            for onset, marker in zip(run.onsets, run.markers, strict=True):
                sender.mark(**marker, stamp=start + onset)
            sender.push(run.data.T, start + run.times[-1])
        client.stop(session)
        rewp("report", "--session", session.id, "--data", server.data, "-o", tmp_path / "stored.html")
    stored, direct = strict_json(tmp_path / "stored.json"), report_files(run.save(tmp_path), tmp_path / "r.html")
    assert stored["title"] == "p07"
    waves = (each["reward_positivity"]["difference_wave"] for each in (stored, direct))
    assert next(waves) == pytest.approx(next(waves), abs=0.1)


def test_channel_names_stay_text_in_figures(tmp_path):
    run = FeedbackRun(["$\\oops{$<b>"], at="$\\oops{$<b>")
    run.channels.append("<i>flat")
    run.data = np.vstack([run.data, np.zeros_like(run.data)])
    results = report_files(run.save(tmp_path), tmp_path / "r.html")
    assert results["erps"]["clusters"]["late_valence"]["channels"] == ["$\\oops{$<b>"]
    assert "&lt;i&gt;flat" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_recording_is_never_taken_for_the_place_to_write(tmp_path):
    path = FeedbackRun().save(tmp_path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"report\.html"):
        report_files(path, path)
    assert path.read_bytes() == before


def test_only_an_earlier_report_is_overwritten(tmp_path):
    path, choices = FeedbackRun(trials=4).save(tmp_path), tmp_path / "choices.csv"
    choices.write_text("options,choice,reward\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"choices\.csv is not from a report"):
        report_files(path, tmp_path / "choices.html")
    assert choices.read_text(encoding="utf-8") == "options,choice,reward\n"
    (notes := tmp_path / "notes.html").write_text("<p>Mine", encoding="utf-8")
    with pytest.raises(InputError, match=r"notes\.html is not from a report"):
        report_files(path, notes)
    assert report_files(tmp_path, tmp_path / "r.html") == report_files(tmp_path, tmp_path / "r.html")
    with pytest.raises(InputError, match="cannot be written"):
        report_files(path, choices / "r.html")


@pytest.mark.parametrize(("name", "message"), [(".", "no recording"), ("nowhere.edf", "nowhere.edf")])
def test_a_place_without_a_recording_is_named(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        report_files(tmp_path / name, tmp_path / "r.html")


@pytest.mark.parametrize(("arguments", "message"), [([], "--session"), (["--session", "s"], "--data")])
def test_the_command_names_what_is_wrong(arguments, message, tmp_path):
    done = rewp("report", *arguments, "-o", "r.html", cwd=tmp_path, check=False)
    assert done.returncode and message in done.stderr and not done.stdout


def test_a_copy_of_a_run_adds_no_trials(tmp_path):
    run = FeedbackRun(effect=0)
    once = report_files(run.save(tmp_path / "p"), tmp_path / "once.html")
    run.save(tmp_path / "p", "run-2")
    twice = report_files(tmp_path / "p", tmp_path / "twice.html")
    assert twice["peaks"]["late_valence"]["az"] == pytest.approx(once["peaks"]["late_valence"]["az"])
    assert "the same EEG as an earlier trial" in (tmp_path / "twice.html").read_text(encoding="utf-8")
