import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from rewp.engine.dropouts import filled_channels
from rewp.engine.marker import Marker
from rewp.engine.signal import MISSING
from rewp.engine.timing import UNKNOWN_GAP
from support.signals import START, codes, drive, make_engine, noise, of_type, regular, task_markers

EEG = noise(26)
STAMPS = regular(EEG)
ONSETS = [10, 14, 24]


def run(eeg=EEG, stamps=STAMPS, markers=None, decode=False, **options):
    events = drive(
        make_engine(decode=decode), eeg, stamps, markers or task_markers(ONSETS), **{"lateness": -1} | options
    )
    return of_type(events, "trial"), codes(events)


def statuses(trials):
    return [trial["status"] for trial in trials]


def at(seconds):
    return round(seconds * 250)


def in_bursts(stamps, size, jitter=0.001):
    """Each burst is stamped when its last sample is passed on."""
    last = np.minimum((np.arange(len(stamps)) // size + 1) * size, len(stamps)) - 1
    delays = np.random.default_rng(0).exponential(jitter, len(stamps))
    return stamps[last] + delays[last] + 1e-6 * (np.arange(len(stamps)) % size)


@pytest.mark.parametrize("size", [2, 9, 12, 25])
def test_bursts_are_not_gaps_and_do_not_move_the_marker(size):
    onsets = np.arange(3, 25, 0.7)
    trials, told = run(stamps=in_bursts(STAMPS, size), markers=task_markers(onsets))
    assert (set(statuses(trials)), told) == ({"ok"}, [])
    assert [trial["onset"] for trial in trials] == pytest.approx(onsets, abs=0.0041)


@pytest.mark.parametrize(("size", "jitter"), [(3, 0.002), (10, 0.005), (64, 0.003)])
def test_chunks_stamped_when_pushed_are_decoded(size, jitter):
    onsets = np.arange(6, 25, 0.7)
    delays = np.repeat(np.random.default_rng(0).uniform(0, 2 * jitter, len(EEG)), size)[: len(EEG)]
    trials, _ = run(stamps=STAMPS + delays, markers=task_markers(onsets))
    assert set(statuses(trials)) == {"ok"}
    assert [trial["onset"] for trial in trials] == pytest.approx(onsets, abs=0.0081)


def test_a_hold_up_with_nothing_lost_is_decoded():
    stamps = STAMPS.copy()
    stamps[at(13.95) : at(14.05)] = STAMPS[at(14.05)]
    trials, _ = run(stamps=stamps)
    assert [(trial["status"], trial["onset"]) for trial in trials] == [("ok", onset) for onset in ONSETS]


@pytest.mark.parametrize("true_rate", [249.9, 250.3, 254])
def test_a_rate_that_is_slightly_off_aligns_by_time(true_rate):
    trials, told = run(stamps=in_bursts(regular(EEG, true_rate), 5, 0))
    assert [trial["onset"] * 250 for trial in trials] == pytest.approx(np.multiply(ONSETS, true_rate), abs=0.6)
    assert (set(statuses(trials)), told) == ({"ok"}, [])


def test_a_rate_that_is_far_off_is_refused():
    trials, told = run(stamps=regular(EEG, 125))
    assert all("125 Hz" in trial["reason"] for trial in trials)
    assert told == ["wrong_rate"]


@pytest.mark.parametrize("start", [13.85, 13.99, 14.1, 14.3, 14.36])
@pytest.mark.parametrize("lost", [3, 12, 100, 1200])
def test_a_gap_costs_the_trial_it_touches_and_no_other(start, lost):
    kept = np.r_[: at(start), at(start) + lost : len(EEG)]
    trials, told = run(EEG[kept], STAMPS[kept])
    assert statuses(trials) == ["ok", "rejected", "ok"]
    assert "gap" in trials[1]["reason"]
    assert told == ["gap"]
    assert [trial["onset"] for trial in trials] == pytest.approx(ONSETS)
    assert trials[2]["sample"] == at(24) - lost


@pytest.mark.parametrize("before", np.arange(0.3, 0.6, 0.02))
def test_a_gap_just_before_the_baseline_never_shifts_the_epoch(before):
    kept = np.r_[: at(14 - before), at(14 - before) + 20 : len(EEG)]
    trial = run(EEG[kept], STAMPS[kept])[0][1]
    assert trial["status"] == "rejected" or trial["sample"] == at(14) - 20


def test_a_lost_packet_is_told_from_the_bursts_around_it():
    kept = np.r_[: 12 * 294, 12 * 295 : len(EEG)]
    assert statuses(run(EEG[kept], in_bursts(STAMPS, 12)[kept])[0]) == ["ok", "rejected", "ok"]


@pytest.mark.parametrize(
    "order",
    [
        np.r_[: at(14.2), at(14.1) : len(EEG)],
        np.r_[: at(14), at(14.04) : at(14.08), at(14) : at(14.04), at(14.08) : len(EEG)],
    ],
    ids=["repeated", "swapped"],
)
def test_samples_out_of_order_cost_their_trial(order):
    assert statuses(run(EEG[order], STAMPS[order])[0]) == ["ok", "rejected", "ok"]


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38, 187_500])
def test_values_that_are_no_numbers_do_not_poison_the_filter(value):
    eeg = EEG.copy()
    eeg[at(14.1) : at(14.2)] = value
    seen = []
    for data in (eeg, EEG):
        engine = make_engine(decode=False, observer=lambda _, evidence: seen.append(evidence))
        events = drive(engine, data, STAMPS, task_markers(ONSETS))
        if data is eeg:
            assert [trial["reason"] for trial in of_type(events, "trial")] == [None, MISSING, None]
            assert codes(events) == ["missing_samples"]
    np.testing.assert_allclose(seen[2].epoch, seen[5].epoch, atol=0.2)


def test_one_missing_or_frozen_channel_is_marked_for_the_decoder():
    eeg, seen = EEG.copy(), []
    eeg[:, 0], eeg[at(14) : at(14.2), 3] = np.nan, 187.5
    drive(make_engine(decode=False, observer=lambda _, e: seen.append(e)), eeg, STAMPS, task_markers(ONSETS))
    assert [np.flatnonzero(np.isnan(evidence.epoch).any(0)).tolist() for evidence in seen] == [[0], [0, 3], [0]]


def test_a_dropout_filled_with_one_value_is_rejected():
    eeg = EEG.copy()
    eeg[at(14.2) : at(14.25)] = 0
    assert statuses(run(eeg)[0]) == ["ok", "rejected", "ok"]


FILLINGS = {
    "zeros": lambda lost: 0,
    "last value": lambda lost: lost[0],
    "line": lambda lost: np.linspace(lost[0], lost[-1], len(lost)),
    "NaN": lambda lost: np.nan,
}


@pytest.mark.parametrize("step", [1e-6, 0.1])
@pytest.mark.parametrize("filling", FILLINGS.values(), ids=FILLINGS)
def test_a_short_dropout_on_one_channel_is_named_and_not_measured(filling, step):
    eeg = EEG[: at(15)].astype(float)
    lost = eeg[at(14.2) : at(14.2) + 12, 1]
    lost[:] = filling(lost)
    trials, _ = run(np.round(eeg / step) * step, markers=task_markers([10, 14]), stamps=STAMPS[: at(15)], decode=True)
    assert [(trial["interpolated"], trial["rewp_uv"] is None) for trial in trials] == [([], False), (["FCz"], True)]


@pytest.mark.parametrize(("corner", "step"), [(15, 1e-6), (15, 0.1), (40, 0.5), (100, 2)])
def test_smooth_or_coarse_eeg_has_no_dropouts(corner, step):
    smooth = signal.sosfiltfilt(signal.butter(4, corner, fs=250, output="sos"), noise(120), axis=0)
    epochs = np.split((np.round(smooth / step) * step).astype(np.float32), 200)
    assert sum(filled_channels(epoch, 250) is not None for epoch in epochs) <= 1


def test_onsets_go_on_through_an_outage():
    kept, onsets = np.r_[: at(9), at(16) : len(EEG)], np.arange(2, 25, 1.5)
    trials, _ = run(EEG[kept], STAMPS[kept], task_markers(onsets))
    assert [trial["onset"] for trial in trials] == pytest.approx(onsets)
    assert [trial["status"] == "ok" for trial in trials] == [not 8.6 < onset < 16.3 for onset in onsets]


def test_a_break_of_unknown_length_adds_nothing_to_onsets():
    stamps = STAMPS + UNKNOWN_GAP * (STAMPS >= START + 14.1)
    trials, _ = run(stamps=stamps, markers=task_markers([10, 14, 14.6 + UNKNOWN_GAP, 24 + UNKNOWN_GAP]))
    assert [trial["onset"] for trial in trials] == pytest.approx([10, 14, 14.6, 24])
    assert [trial["reason"] and "paused or cut" in trial["reason"] for trial in trials] == [None, True, None, None]


@pytest.mark.parametrize("step", [0.1, 2, 9])
def test_once_the_stamps_alone_step_back_only_triggers_can_be_placed(step):
    stamps = STAMPS - step * (STAMPS >= START + 11)
    trials, told = run(stamps=stamps, markers=task_markers([10, 14, 16]), lateness=0)
    assert [trial["reason"] and f"stepped back by {step:.2f} s" in trial["reason"] for trial in trials] == [None, 1, 1]
    assert "clock" in told
    trials, _ = run(stamps=stamps, markers=[Marker("31", stamps[at(onset)], at(onset)) for onset in ONSETS])
    assert [(trial["status"], trial["onset"]) for trial in trials] == [("ok", onset) for onset in ONSETS]


def test_a_backlog_at_the_start_is_no_step_of_the_clock():
    trials, _ = run(stamps=np.maximum(STAMPS, START + 4))
    assert statuses(trials) == ["ok"] * 3


@pytest.mark.parametrize("factor", [0, 1e-6, 1e6])
def test_an_implausible_scale_is_refused(factor):
    trials, told = run(EEG * factor)
    assert all("`unit`" in trial["reason"] for trial in trials)
    assert "bad_signal" in told


@pytest.mark.parametrize("stamp", [np.nan, 0, 1e12, -np.inf])
def test_one_wild_stamp_does_not_end_the_decoding(stamp):
    stamps = STAMPS.copy()
    stamps[at(12)] = stamp
    trials, _ = run(stamps=stamps, sizes=[10], lateness=0)
    assert [(trial["status"], trial["onset"]) for trial in trials] == [("ok", onset) for onset in ONSETS]


def test_decoding_recovers_when_both_clocks_restart():
    engine, events = make_engine(decode=False), []
    for start in (START, 5.0):
        engine.receive(EEG[:1000], STAMPS[:1000] - START + start)
        events += engine.events()
        engine.receive(EEG[:0], STAMPS[:0], [Marker("31", start + 2), Marker("30", start + 3.9)])
        events += engine.events()
    engine.end_run()
    trials = [event for event in [*events, *engine.events()] if event.type == "trial"]
    assert [trial.status for trial in trials] == ["ok", "rejected", "ok", "rejected"]
    assert (trials[0].onset, trials[2].onset) == (2, 6)


@pytest.mark.parametrize(
    ("stamp", "lateness", "reason"),
    [
        (START + 0.1, 0, "before the first sample"),
        (3.0, 0, "another clock"),
        (START + 5, 13, "expired"),
        (START + 25.9, 0, "ended"),
        (1.7e9, 0, "ended"),
        (math.nan, 0, "no time stamp"),
    ],
)
def test_a_marker_with_no_eeg_gets_a_rejection_and_still_teaches_the_learner(stamp, lateness, reason):
    (trial,), _ = run(markers=[Marker("31", stamp)], lateness=lateness, decode=True)
    assert reason in trial["reason"]
    assert trial["valence"] is None
    assert trial["learner"]["rpe"] > 0


def test_a_trigger_keeps_its_sample_whatever_the_stamps_do():
    stamps = in_bursts(STAMPS, 12)
    (trial,), _ = run(stamps=stamps, markers=[Marker("31", stamps[3001], 3001)])
    assert trial["onset"] == 3001 / 250


def test_only_markers_that_waited_too_long_expire():
    engine = make_engine(decode=False)
    engine.receive(EEG[:500], STAMPS[:500], [Marker("31", START + 1.9)], arrived=1)
    engine.receive(EEG[:0], STAMPS[:0], [Marker("30", START + 4)], arrived=2)
    engine.expire("stalled", engine.overdue(1.5))
    assert [(trial.reward, trial.reason) for trial in engine.events()] == [(1, "stalled")]
    engine.receive(EEG[500:], STAMPS[500:])
    assert [(trial.reward, trial.status) for trial in engine.events()] == [(0, "ok")]


FAULTS = st.tuples(
    st.sampled_from(["gap", "repeat", "swap", "nan", "huge", "freeze", "jump", "wild stamps"]),
    st.integers(0, 3000),
    st.integers(1, 600),
    st.floats(),
)


@settings(max_examples=25)
@given(faults=st.lists(FAULTS, max_size=5), size=st.integers(20, 700), lateness=st.floats(-3, 15), stray=st.floats())
def test_whatever_goes_wrong_each_feedback_gets_one_trial_and_a_number_only_from_its_own_eeg(
    faults, size, lateness, stray
):
    eeg, stamps, index = EEG[:4000].copy(), STAMPS[:4000].copy(), np.arange(4000)
    for kind, start, length, value in faults:
        span, order = slice(start, start + length), np.arange(len(eeg))
        match kind:
            case "gap":
                order = np.delete(order, span)
            case "repeat":
                order = np.r_[order[: start + length], order[start:]]
            case "swap":
                order[span] = np.roll(order[span], length // 2)
            case "nan" | "huge" | "freeze":
                eeg[span] = {"nan": np.nan, "huge": 1e30, "freeze": 3.0}[kind]
            case "jump":
                stamps[start:] += length * 50
            case "wild stamps":
                stamps[span] = value
        eeg, stamps, index = eeg[order], stamps[order], index[order]
    onsets = [*range(1, 15)]
    markers = [Marker(json.dumps({"event": "feedback", "reward": i % 2, "id": i}), START + i) for i in onsets]
    markers.append(Marker('{"event": "feedback", "id": 0}', stray))
    events = drive(make_engine(), eeg, stamps, markers, [size], lateness)
    json.dumps(events, allow_nan=False)
    trials = of_type(events, "trial")
    assert sorted(trial["id"] for trial in trials) == [0, *onsets]
    for trial in trials:
        assert (trial["status"] == "ok") == (trial["reason"] is None) == (trial["valence"] is not None)
        if trial["status"] == "ok" and trial["id"]:
            used = index[trial["sample"] + np.arange(-50, 96)]
            assert np.abs(used - at(trial["id"]) - np.arange(-50, 96)).max() <= 2


@pytest.mark.parametrize("kept", [0, 300])
def test_a_marker_whose_eeg_a_crash_lost_gets_it_when_it_is_sent_again(kept):
    engine = make_engine()
    engine.receive(EEG[:kept], STAMPS[:kept], [Marker("31", START + 2)])
    engine.start_run(250, continues=True)
    engine.receive(EEG[kept:1000], STAMPS[kept:1000])
    assert [(event.status, event.run) for event in engine.events() if event.type == "trial"] == [("ok", 2)]


def test_a_pause_holds_for_the_markers_of_its_own_run_alone():
    engine = make_engine()
    engine.receive(EEG[:300], STAMPS[:300], [Marker('{"event": "pause"}', START + 0.5), Marker("31", START + 2)])
    engine.start_run(250, continues=True)
    assert not engine.paused
    engine.receive(EEG[300:1000], STAMPS[300:1000], [Marker("30", START + 3)])
    assert [event.reason for event in engine.events() if event.type == "trial"] == ["the session was paused", None]
