"""Recordings as they really come: each gives the right numbers, or the reason that it gives none."""

import mne
import numpy as np
import pytest

from rewp.analysis.person import analyse
from rewp.analysis.report.page import render
from rewp.analysis.report.results import results_of
from rewp.common.errors import InputError
from rewp.streams.marker_file import Setup
from rewp.streams.runs import open_runs
from rewp.streams.study import Dataset
from support.feedback_runs import CAP, FeedbackRun

PLANTED = 9.4
"""The mean of the 10 µV response over the 50 ms around its peak."""


def results(runs, **options):
    person = analyse("p", Dataset(runs, Setup(), **options))
    found = results_of([person], "p")
    reasons = {entry["analysis"]: entry["reason"] for entry in found["left_out"]}
    return found | {"why": reasons, "facts": person.recording["preprocessing"], "person": person}


def positivity(found):
    return found["reward_positivity"]["difference"]["estimate"]


@pytest.mark.parametrize("rate", [128, 250, 600, 4096])
def test_any_rate_with_mains_offsets_and_drift(rate, tmp_path):
    run = FeedbackRun(rate=rate, effect=10, noise=1)
    run.data += 20_000 + 5 * run.times + 40 * np.sin(2 * np.pi * (50 if rate % 3 else 60) * run.times)
    found = results(run.runs(tmp_path))
    assert positivity(found) == pytest.approx(PLANTED, abs=0.9)
    assert found["reward_positivity"]["latency"] == pytest.approx(0.3, abs=0.009)
    wave = found["erps"]["clusters"]["early_valence"]["differences"]["valence"]
    assert found["erps"]["times"][np.argmax(wave)] == pytest.approx(0.3, abs=0.011)
    assert found["peaks"]["late_valence"]["significant"]
    assert [facts["kept"] for facts in found["facts"].values()] == [48, 48]


def test_runs_at_different_rates_and_one_too_short_to_hold_a_trial(tmp_path):
    brief = FeedbackRun(trials=1, effect=0)
    brief.data = brief.data[:, : round(2.2 * brief.rate)]
    runs = [FeedbackRun(trials=20), brief, FeedbackRun(rate=500, trials=20, seed=1), FeedbackRun(trials=2, seed=2)]
    found = results(open_runs([run.save(tmp_path, f"run-{number}") for number, run in enumerate(runs)]))
    assert positivity(found) == pytest.approx(PLANTED, abs=1.5)
    assert found["peaks"]["late_valence"]["significant"]
    assert np.flatnonzero(found["person"].trials["rejected_philiastides"] != "").tolist() == [20]


def test_one_channel_of_unknown_name_without_choices(tmp_path):
    found = results(FeedbackRun(["Ch1"], at="Ch1").runs(tmp_path))
    assert found["peaks"]["late_valence"]["significant"] and found["peaks"]["late_magnitude"] is None
    assert "FCz" in found["why"]["reward_positivity"]
    assert "10-05" in found["why"]["scalp_maps"]
    assert "no choices" in found["why"]["learner"] and "no stimulus" in found["why"]["learning_curves"]
    assert "Not tested" in render(found, [found["person"]])


def test_missing_frozen_and_huge_stretches_cost_only_their_trials(tmp_path):
    run = FeedbackRun()
    run.data[:, run.during(3)] = np.nan
    run["Cz"][run.during(10, 0.8, 0.9)] = np.nan
    run["Fz"][run.during(20)] = 7
    run["FCz"][run.during(30, 0.25, 0.35)] += 400
    found = results(run.runs(tmp_path))
    trials = found["person"].trials
    for paper in ("philiastides", "williams"):
        assert np.flatnonzero(trials[f"rejected_{paper}"] != "").tolist() == [3, 10, 20, 30]
    assert trials["rewp_uv"].isna().sum() == trials["late_valence"].isna().sum() == 4
    assert positivity(found) == pytest.approx(PLANTED, abs=1.5)


def test_bad_channels_are_dropped_and_a_bad_fcz_is_interpolated(tmp_path):
    run = FeedbackRun([*CAP, "FC1", "FC2"], at="Cz")
    for neighbour in ("Fz", "FC1", "FC2"):
        run[neighbour] += 10 * run.bumps(run.onsets[run.wins == 1] + 0.3, 0.04)
    run["FCz"], run["O1"], run["T8"] = np.nan, 0, run.rng.normal(0, 60, len(run.times))
    found = results(run.runs(tmp_path))
    faults = {"FCz": "flat or missing", "O1": "flat or missing", "T8": "noisy"}
    assert [(facts["bad_channels"], facts["kept"]) for facts in found["facts"].values()] == [(faults, 48)] * 2
    assert found["reward_positivity"]["site"] == "FCz"
    raw = mne.io.read_raw(tmp_path / "run-1.fif", preload=True, verbose="error").set_montage("colin27_1005")
    raw.info["bads"] = list(faults)
    run["FCz"] = (
        1e6 * raw.apply_function(lambda x: np.nan_to_num(x)).interpolate_bads(verbose="error").get_data("FCz")[0]
    )
    assert positivity(found) == pytest.approx(positivity(results(run.runs(tmp_path / "mended"))), rel=0.05)
    assert "T8" not in found["scalp_maps"]["valence"]["late"]


@pytest.mark.parametrize(("second", "reference", "expected"), [(1, "M1 and M2", 0.5), (0, None, 1)])
def test_the_mastoids_are_the_reference_if_both_work(second, reference, expected, tmp_path):
    run = FeedbackRun(["FCz", "Pz", "M1", "M2"])
    run.data[2:] += 5 * run.bumps(run.onsets[run.wins == 1] + 0.3, 0.04)
    run["M2"] *= second
    found = results(run.runs(tmp_path))
    assert found["facts"]["williams"]["reference"] == reference
    assert positivity(found) == pytest.approx(expected * PLANTED, abs=1.5)


def blinks(run, times):
    reach = {"Fp1": 1, "Fp2": 1, "F7": 0.5, "F8": 0.5, "F3": 0.35, "Fz": 0.35, "F4": 0.35, "FCz": 0.2, "Cz": 0.1}
    run.data += np.outer([reach.get(name, 0) for name in run.channels], 180 * run.bumps(times, 0.06))


@pytest.mark.parametrize("cued", [False, True])
def test_blinks_after_wins_are_not_taken_for_the_brain(cued, tmp_path):
    run, eyes = FeedbackRun(CAP, trials=80, effect=0), FeedbackRun(CAP, trials=20, effect=0, seed=1)
    blinks(run, run.onsets[run.wins == 1] + 0.3)
    blinks(eyes, eyes.onsets)
    task, eye_run = open_runs([run.save(tmp_path), eyes.save(tmp_path, "eyes")])
    found = results([task], eyes=eye_run if cued else None)
    assert [facts["kept"] for facts in found["facts"].values()] == [80, 80]
    assert all(facts["eye_components"] for facts in found["facts"].values())
    assert abs(positivity(found)) < 2
    assert not found["peaks"]["late_valence"]["significant"]
    assert (found["person"].trials["blink"] == run.wins).all()
    assert found["person"].recording["blinks"]["differ"]


def test_saccades_are_learned_from_the_eye_run(tmp_path):
    run, eyes = FeedbackRun(CAP, trials=80, effect=0), FeedbackRun(CAP, trials=40, effect=0, seed=1)
    sideways = [{"F7": 1, "F8": -1, "T7": 0.4, "T8": -0.4, "F3": 0.3, "F4": -0.3}.get(name, 0) for name in CAP]
    run.data += np.outer(sideways, 10 * run.bumps(run.onsets[run.wins == 1] + 0.3, 0.06))
    eyes.data += np.outer(sideways, 80 * eyes.bumps(eyes.onsets[:20], 0.2))
    blinks(eyes, eyes.onsets[20:])
    task, eye_run = open_runs([run.save(tmp_path), eyes.save(tmp_path, "eyes")])
    assert results([task])["peaks"]["late_valence"]["significant"]
    found = results([task], eyes=eye_run)
    assert found["facts"]["philiastides"]["eye_components"] == 2
    assert not found["peaks"]["late_valence"]["significant"]


def test_blinks_that_too_few_channels_cannot_remove_are_warned_of(tmp_path):
    run = FeedbackRun(["Fp1", "FCz"], effect=0)
    blinks(run, run.onsets[run.wins == 1] + 0.3)
    found = results(run.runs(tmp_path))
    assert "Blinks follow the outcome" in render(found, [found["person"]])


def test_a_clean_recording_loses_no_component(tmp_path):
    found = results(FeedbackRun(CAP).runs(tmp_path))
    assert [facts["eye_components"] for facts in found["facts"].values()] == [0, 0]
    assert not found["person"].recording["blinks"]["differ"]
    assert positivity(found) == pytest.approx(PLANTED, abs=1.5)


def few_trials():
    return FeedbackRun(trials=6), "3 negative and 3 positive"


def only_wins():
    run = FeedbackRun()
    run.markers = [{"event": "feedback", "reward": 1}] * len(run.markers)
    return run, "two different rewards"


def no_rewards():
    run = FeedbackRun()
    run.markers = [{"event": "feedback"}] * len(run.markers)
    return run, "two different rewards"


def no_signal():
    run = FeedbackRun()
    run.data[:] = np.nan
    return run, "No trial has usable EEG"


@pytest.mark.parametrize("make", [few_trials, only_wins, no_rewards, no_signal])
def test_what_the_data_cannot_support_is_left_out_with_its_reason(make, tmp_path):
    run, reason = make()
    found = results(run.runs(tmp_path))
    assert reason in found["why"]["discrimination"]
    assert found["reward_positivity"] is None and set(found["peaks"].values()) == {None}
    assert reason in render(found, [found["person"]])


def test_without_feedback_markers_the_map_is_named(tmp_path):
    run = FeedbackRun()
    run.markers = [{"event": "ignore"}] * len(run.markers)
    with pytest.raises(InputError, match="--markers"):
        results(run.runs(tmp_path))


def test_graded_rewards_with_some_choices_missing(tmp_path):
    run = FeedbackRun(trials=120, effect=0)
    for marker in run.markers:
        choice = {"options": ["a", "b"], "choice": str(run.rng.choice(["a", "b"]))} if run.rng.random() < 0.9 else {}
        marker.update(choice, reward=round(run.rng.normal(50, 20)))
    found = results(run.runs(tmp_path))
    trials = found["person"].trials
    assert ((trials["rpe"] > 0) == trials["group"].str.contains("positive")).all()
    assert sum(found["discrimination"]["comparisons"]["valence"]["trials"]) == (trials["group"] != "").sum()
    assert sum(found["discrimination"]["comparisons"]["magnitude"]["trials"]) == trials["choice"].notna().sum()
    assert "hardly forecasts" in render(found, [found["person"]])
