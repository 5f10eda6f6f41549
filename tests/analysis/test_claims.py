"""What the report claims of data that holds no valence or magnitude, but something that looks like it."""

import numpy as np
import pytest
from scipy import stats

from rewp.analysis.person import analyse
from rewp.analysis.report.page import render
from rewp.analysis.report.results import results_of
from rewp.schema.report import ReportSettings
from rewp.streams.marker_file import Setup
from rewp.streams.study import Dataset
from support.feedback_runs import FeedbackRun

ERP_ONLY = Setup(report=ReportSettings(analyses=["erp"]))


def report(run, folder):
    person = analyse("p", Dataset(run.runs(folder), Setup()))
    return results_of([person], "p"), person


def add(run, sizes, latencies, width=0.04, **reach):
    """A wave of each size, in µV, at each latency after the feedbacks."""
    wave = np.zeros(len(run.times))
    for centre, size in zip(run.onsets + latencies, np.broadcast_to(sizes, len(run.onsets)), strict=True):
        near = slice(*np.searchsorted(run.times, [centre - 5 * width, centre + 5 * width]))
        wave[near] += size * np.exp(-0.5 * ((run.times[near] - centre) / width) ** 2)
    for channel, share in (reach or dict.fromkeys(run.channels, 1)).items():
        run[channel] += share * wave


def play(run, pays):
    """Make the markers those of a Rescorla-Wagner learner. Returns each trial's reward and expected reward."""
    trials, values = [], [0.5, 0.5]
    for marker in run.markers:
        choice = int(run.rng.random() < 1 / (1 + np.exp(7 * (values[0] - values[1]))))
        reward = int(run.rng.random() < pays[choice])
        marker.update(options=["a", "b"], choice="ab"[choice], reward=reward)
        trials.append((reward, values[choice]))
        values[choice] += 0.3 * (reward - values[choice])
    return np.array(trials).T


def test_a_p300_that_follows_unmarked_blocks_is_not_valence(tmp_path):
    run = FeedbackRun(trials=240, rate=100, effect=0)
    rich = np.arange(240) // 27 % 2
    run.markers = [{"event": "feedback", "reward": int(run.rng.random() < 0.2 + 0.6 * each)} for each in rich]
    add(run, 8 * rich, 0.28, 0.06)
    results, _ = report(run, tmp_path)
    assert not any(results["peaks"][name]["significant"] for name in ("early_valence", "late_valence"))
    positivity = results["reward_positivity"]
    assert positivity["difference"]["p"] < 0.001 and not positivity["significant"]
    assert "blocks or drift" in " ".join(results["warnings"])


def test_surprise_is_named_as_a_confound_of_valence_and_found_as_magnitude(tmp_path):
    run = FeedbackRun(trials=300, rate=100, effect=0)
    rewards, expected = play(run, (0.8, 0.2))
    add(run, 14 * np.abs(rewards - expected), 0.32)
    results, person = report(run, tmp_path)
    peak = results["peaks"]["late_valence"]
    assert peak["significant"] and peak["confounds"] == ["surprise"]
    assert "But surprise cannot be ruled out" in render(results, [person])
    magnitude = results["peaks"]["late_magnitude"]
    assert magnitude["significant"] and not magnitude["confounds"]


def test_a_true_effect_has_no_confound_and_predicts_staying_only_through_the_outcome(tmp_path):
    run = FeedbackRun(trials=400, rate=100, effect=0)
    rewards, _ = play(run, (0.5, 0.5))
    add(run, 8 * rewards, 0.3)
    results, _ = report(run, tmp_path)
    assert results["peaks"]["late_valence"]["significant"] and results["reward_positivity"]["significant"]
    assert not results["warnings"]
    p = {row["model"]: row["p"] for row in results["regressions"] if row["comparison"] == "late_valence"}
    assert p["stay"] < 0.01 and p["stay_beside_outcome"] > 0.1


def test_overlap_that_follows_the_response_time_is_named(tmp_path):
    run = FeedbackRun(trials=240, rate=100, effect=0, noise=1)
    rewards, expected = play(run, (0.5, 0.5))
    times = 0.35 + 0.5 * np.abs(rewards - expected) + run.rng.normal(0, 0.05, 240)
    for marker, rt in zip(run.markers, times, strict=True):
        marker["rt"] = rt
    add(run, 12, 0.95 - times, 0.12)
    peak = report(run, tmp_path)[0]["peaks"]["late_magnitude"]
    assert peak["significant"] and "response time" in peak["confounds"]


@pytest.mark.parametrize(
    ("latency", "reach", "confound"),
    [(0.18, {"Oz": 1, "Pz": 0.3}, "sensory responses"), (0.3, {"F7": 1, "F8": -1}, "eye movements")],
)
def test_the_eyes_and_the_visual_cortex_are_named(latency, reach, confound, tmp_path):
    run = FeedbackRun(["F7", "F8", "FCz", "Pz", "Oz"], trials=100, rate=100, effect=0)
    add(run, 8 * run.wins, latency, 0.03 + 0.1 * (latency - 0.18), **reach)
    results, _ = report(run, tmp_path)
    found = [peak for peak in results["peaks"].values() if peak and peak["significant"]]
    assert found and all(confound in peak["confounds"] for peak in found)
    assert any(confound in warning for warning in results["warnings"])


def test_exported_amplitudes_of_noise_do_not_differ_by_outcome(tmp_path):
    differences = []
    for seed in range(24):
        run = FeedbackRun(["FCz"], trials=20, rate=100, effect=0, noise=10, seed=seed)
        trials = analyse("p", Dataset(run.runs(tmp_path / str(seed)), ERP_ONLY)).trials
        differences.append(trials.groupby("reward")["rewp_uv"].mean().diff().iloc[-1])
    assert stats.ttest_1samp(differences, 0).pvalue > 0.05


def test_a_run_in_many_segments_gives_what_it_does_in_one(tmp_path, monkeypatch):
    runs = FeedbackRun(trials=160, rate=100).runs(tmp_path)
    whole = analyse("p", Dataset(runs, ERP_ONLY)).trials["rewp_uv"]
    monkeypatch.setattr("rewp.analysis.preprocessing.continuous.VALUES_AT_ONCE", 1)
    monkeypatch.setattr("rewp.analysis.preprocessing.continuous.OVERLAPS_PER_SEGMENT", 1)
    pieces = analyse("p", Dataset(runs, ERP_ONLY)).trials["rewp_uv"]
    assert 0 < np.abs(pieces - whole).max() < 0.001 and pieces.notna().all()


def test_magnitude_is_analysed_where_losses_are_too_few_for_valence(tmp_path):
    run = FeedbackRun(trials=70, rate=100, effect=0)
    play(run, (0.9, 0.9))
    results, person = report(run, tmp_path)
    assert results["peaks"]["late_valence"] is None and results["peaks"]["late_magnitude"]
    assert "all negative v all positive" in render(results, [person])
