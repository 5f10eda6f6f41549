"""Faults on the wire. Every feedback gets the right result or a rejection, and the user is told."""

import json
import time

import numpy as np
import pylsl
import pytest

from rewp.clients import ServiceError
from support.amplifier import CAP, marker_outlet, noise, outlet, unique
from support.bench import CODES, ONSETS, SECONDS, Session, clean_trials, experiment, served
from support.server import until

RATE = 250
EEG = experiment()
TIMES = np.arange(len(EEG)) / RATE
HIT = 3
"""The trial that most faults fall in, at 10 s."""

client = pytest.fixture(served, scope="module", name="client")


class Wire:
    """A session on mock outlets. Times count from `start`, and are sent far quicker than they pass."""

    def __init__(self, client, labels=CAP, format="float32", **request):
        self.name, self.labels, self.format = unique(), labels, format
        self.plug_in()
        self.task = marker_outlet(f"{self.name}-markers")
        self.session = Session.open(client, self.name, f"{self.name}-markers", **request)
        self.start = pylsl.local_clock()

    def plug_in(self):
        self.source = outlet(self.name, labels=self.labels, format=self.format)

    def mark(self, onsets=ONSETS, codes=CODES):
        for onset, code in zip(onsets, codes, strict=False):
            self.task.push_sample([str(code)], self.start + onset)
        time.sleep(0.2)  # or half a minute of EEG could overtake them

    def push(self, eeg=EEG, times=TIMES):
        self.source.push_chunk(eeg, list(self.start + times))

    def push_span(self, start, stop, eeg=EEG, times=TIMES):
        """And wait until the service has it."""
        span, before = during(start, stop), self.session.state.health.seconds
        self.push(eeg[span], times[span])
        until(lambda: self.session.state.health.seconds > before + stop - start - 0.01)

    def play(self, eeg=EEG, times=TIMES, onsets=ONSETS):
        self.mark(onsets)
        self.push(eeg, times)
        return self.session.finish()


@pytest.fixture
def wire(client):
    return Wire(client)


@pytest.fixture(scope="module")
def clean(client):
    return clean_trials(client, EEG)


def rejected(trials, clean, tolerance=0.5):
    """The reasons by trial index. All other trials must have measured the wave that the clean run did."""
    for trial, truth in zip(trials, clean, strict=True):
        assert trial.reward == truth.reward
        if trial.status == "ok":
            assert trial.rewp_uv == pytest.approx(truth.rewp_uv, abs=tolerance), trial
        else:
            assert (bool(trial.reason), trial.valence, trial.rewp_uv) == (True, None, None)
    return {index: trial.reason for index, trial in enumerate(trials) if trial.status != "ok"}


def during(start, stop):
    return (start <= TIMES) & (stop > TIMES)


# Samples


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_values_that_are_no_eeg_spoil_only_their_trial(wire, clean, value):
    eeg = EEG.copy()
    eeg[during(10.1, 10.2)] = value
    trials, told = wire.play(eeg)
    assert list(rejected(trials, clean)) == [HIT]
    assert "missing_samples" in told


def test_nan_in_a_channel_that_is_not_used_spoils_nothing(client, clean):
    trials, _ = Wire(client, [*CAP, "Right AUX"]).play(np.c_[EEG, np.full(len(EEG), np.nan)])
    assert not rejected(trials, clean, 0.01)


@pytest.mark.parametrize("value", [0, 187_500])
def test_an_amplifier_that_sends_one_value_for_a_while(wire, clean, value):
    eeg = EEG.copy()
    eeg[during(9, 11)] = value
    trials, told = wire.play(eeg)
    assert HIT in rejected(trials, clean, 1)
    assert all(trial.status == "ok" for trial in trials[HIT + 4 :])
    assert "bad_signal" in told


def test_whole_numbers(client, clean):
    wire = Wire(client, format="int32", rig={"unit": "nV"})
    assert not rejected(wire.play(np.rint(EEG * 1000).astype("i4"))[0], clean, 0.01)


def test_large_offsets_cost_no_trial(wire, clean):
    trials, _ = wire.play(EEG + np.linspace(-90_000, 90_000, 8))
    assert not rejected(trials, clean, 0.05)


def test_volts_labelled_microvolts(wire, clean):
    trials, told = wire.play(EEG * 1e-6)
    assert not rejected(trials, clean, 0.01)
    assert "volts" in told["unit"]


@pytest.mark.parametrize("scale", [1e-3, 1e4, 1e12])
def test_a_scale_that_cannot_be_eeg_gives_no_number(wire, clean, scale):
    trials, told = wire.play(EEG * scale)
    assert len(rejected(trials, clean)) == len(ONSETS)
    assert "`unit`" in " ".join(told.values())


def test_the_unit_can_be_set(client, clean):
    trials, _ = Wire(client, rig={"unit": "mV"}).play(EEG * 1e-3)
    assert not rejected(trials, clean, 0.01)


# Stamps


@pytest.mark.parametrize("lost", [(10.1, 10.12), (9.9, 10.1), (9.0, 11.0)])
def test_lost_samples(wire, clean, lost):
    kept = ~during(*lost)
    trials, told = wire.play(EEG[kept], TIMES[kept])
    assert list(rejected(trials, clean)) == [HIT]
    assert "gap" in told


@pytest.mark.parametrize("order", [np.r_[:2540, 2528:7500], np.r_[:2516, 2528:2540, 2516:2528, 2540:7500]])
def test_a_chunk_sent_twice_or_out_of_order(wire, clean, order):
    trials, _ = wire.play(EEG[order], TIMES[order])
    assert list(rejected(trials, clean)) == [HIT]


def test_bursty_stamps_are_no_gaps(wire, clean):
    index = np.arange(len(EEG))
    trials, told = wire.play(times=(index // 9 * 9 + 8) / RATE - (8 - index % 9) * 2e-6)
    assert not rejected(trials, clean, 0.01)
    assert "gap" not in told


@pytest.mark.parametrize("true_rate", [249.9, 250.3])
def test_a_rate_that_is_slightly_off(wire, clean, true_rate):
    trials, _ = wire.play(times=TIMES * RATE / true_rate, onsets=ONSETS * RATE / true_rate)
    assert not rejected(trials, clean, 0.01)
    assert wire.session.last_health.measured_rate == pytest.approx(true_rate, abs=0.01)


def test_half_the_declared_rate(wire, clean):
    trials, told = wire.play(EEG[::2], TIMES[::2])
    assert len(rejected(trials, clean)) == len(ONSETS)
    assert "125 Hz" in told["wrong_rate"]


@pytest.mark.parametrize("stamp", [np.nan, 1e12, -1e6, 25])
def test_one_wild_stamp(wire, clean, stamp):
    times = TIMES.copy()
    times[11 * RATE - 1] = stamp
    wire.mark(ONSETS[:4])
    wire.push_span(0, 11, times=times)
    wire.push_span(11, 11.6)
    wire.mark(ONSETS[4:])
    wire.push_span(11.6, SECONDS)
    trials, told = wire.session.finish()
    assert set(rejected(trials, clean)) <= {HIT}
    assert "clock" not in told


@pytest.mark.parametrize(("eeg_clock", "marker_clock"), [("unix", "lsl"), ("lsl", "unix"), ("unix",) * 2, ("own",) * 2])
def test_other_clocks(wire, clean, eeg_clock, marker_clock):
    ahead = {"lsl": 0, "unix": time.time() - pylsl.local_clock(), "own": 1e7}
    trials, told = wire.play(times=TIMES + ahead[eeg_clock], onsets=ONSETS + ahead[marker_clock])
    assert not rejected(trials, clean, 0.01)
    assert "clock" in told


@pytest.mark.parametrize("ahead", [-1e5, 1e5])
def test_a_marker_on_a_clock_that_cannot_be_placed(wire, ahead):
    wire.push_span(0, 1)
    wire.mark([ahead])
    (trial,), told = wire.session.finish(1)
    assert trial.status == "rejected"
    assert "cannot be placed" in told["clock"]


def test_both_clocks_jump_back(wire, clean):
    wire.mark(ONSETS[:4])
    wire.push_span(0, 11)
    wire.start -= 8
    wire.push_span(11, 12)
    wire.mark(ONSETS[4:])
    wire.push_span(12, SECONDS)
    trials, told = wire.session.finish()
    assert not rejected(trials, clean)
    assert "gap" in told


# Markers


def test_late_markers_are_cut_from_history_or_expire(wire, clean):
    wire.push_span(0, SECONDS)
    wire.mark()
    trials, told = wire.session.finish()
    reasons = rejected(trials, clean, 0.01)
    assert "late_marker" in told
    assert set(reasons) >= {index for index, onset in enumerate(ONSETS) if onset < SECONDS - 13}
    assert all("expired" in reason and ONSETS[index] < SECONDS - 10 for index, reason in reasons.items())


def test_a_marker_whose_eeg_never_comes_has_a_deadline(wire, clean):
    trials, told = wire.play(EEG[during(0, 10.2)], TIMES[during(0, 10.2)])
    assert list(rejected(trials, clean)) == list(range(HIT, len(ONSETS)))
    assert "stalled" in told["stream_lost"]


def test_repeats_resets_and_strange_markers(wire, clean):
    for onset, code in zip(ONSETS, CODES, strict=True):
        for delay, label in enumerate([str(code), str(code), "0", "99", b"\xff\x00", '{"event": ', "x" * 100_000]):
            wire.task.push_sample([label], wire.start + onset + delay / 100)
    trials, _ = wire.play(onsets=[])
    assert not rejected(trials, clean, 0.01)
    assert wire.session.state.labels["99"] == len(ONSETS)
    assert "99" in wire.session.state.unmapped


def test_the_trigger_channel_can_be_named(client, clean):
    name, lines = unique(), np.zeros((len(EEG), 2))
    lines[(ONSETS * RATE).astype(int), 0], lines[::700, 1] = CODES, 31
    source = outlet(name, labels=[*CAP, "Port", "Trigger"])
    session = Session.open(client, name, {"channel": "Port"})
    source.push_chunk(np.c_[EEG, lines], list(pylsl.local_clock() + TIMES))
    assert not rejected(session.finish()[0], clean, 0.01)


def test_json_markers_in_the_wrong_order(wire, clean):
    labels = [json.dumps({"event": "feedback", "reward": code - 30}) for code in CODES]
    wire.mark(ONSETS[::-1], labels[::-1])
    assert not rejected(wire.play(onsets=[])[0], clean, 0.01)


def test_a_marker_with_no_usable_stamp(wire):
    wire.push()
    wire.mark([np.nan])
    (trial,), _ = wire.session.finish(1)
    assert trial.status == "rejected"


def test_a_constant_offset_can_be_set(client, clean):
    wire = Wire(client, rig={"delay": 0.2})
    assert not rejected(wire.play(onsets=ONSETS - 0.2)[0], clean, 0.01)
    assert wire.session.state.request.rig.delay == 0.2


def test_a_photodiode_finds_the_offset(client, clean):
    light = noise(SECONDS, 1) + 900 * np.any([during(onset, onset + 0.1) for onset in ONSETS], axis=0)[:, None]
    wire, samples = Wire(client, [*CAP, "Photodiode"]), np.c_[EEG, light]
    wire.push_span(0, 3, samples)
    for onset, code in zip(ONSETS, CODES, strict=True):
        wire.task.push_sample([str(code)], wire.start + onset - 0.06)
        wire.push_span(onset - 1, onset + 1, samples)
    trials, told = wire.session.finish()
    assert not rejected(trials[5:], clean[5:], 0.01)
    assert "60 ms" in told["display_delay"]


# Streams


def test_the_amplifier_restarts(wire, clean):
    wire.mark(ONSETS[: HIT + 1])
    wire.push_span(0, 10.2)
    del wire.source
    wire.session.wait_for("stream_lost")
    wire.plug_in()
    until(wire.source.have_consumers)
    wire.push_span(10.6, 12, EEG + 5000)
    wire.session.wait_for("stream_back")
    wire.mark(ONSETS[HIT + 1 :])
    wire.push_span(12, SECONDS, EEG + 5000)
    assert list(rejected(wire.session.finish()[0], clean)) == [HIT]


def test_the_task_restarts(wire, clean):
    wire.mark(ONSETS[:4])
    wire.push_span(0, 11)
    del wire.task
    wire.session.wait_for("markers_lost")
    wire.task = marker_outlet(f"{wire.name}-markers", source_id="made anew by pylsl")
    wire.session.wait_for("markers_back")
    wire.mark(ONSETS[4:])
    wire.push_span(11, SECONDS)
    assert not rejected(wire.session.finish()[0], clean, 0.01)


def test_the_amplifier_returns_with_other_channels(wire):
    del wire.source
    wire.labels = CAP[::-1]
    wire.plug_in()
    assert "other channels" in wire.session.wait_for("stream_changed").message
    wire.mark(ONSETS[:1])
    wire.push()
    assert wire.session.finish(1)[0][0].status == "rejected"


def test_a_stream_that_sends_nothing_is_a_stall(wire, clean):
    assert wire.session.state.health.stream != "flowing"
    assert "sends nothing" in wire.session.wait_for("stream_lost").message
    wire.push_span(0, 1)
    wire.session.wait_for("stream_back")
    assert not rejected(wire.play(EEG[RATE:], TIMES[RATE:])[0], clean, 0.01)


def test_two_streams_of_one_name(client, wire, clean):
    client.stop(wire.session.id)
    leftover = outlet(wire.name, source_id="leftover")
    with pytest.raises(ServiceError, match=f"source_id leftover.*source_id {wire.name}"):
        Session.open(client, wire.name)
    wire.session = Session.open(client, {"lsl": wire.name, "source_id": wire.name}, f"{wire.name}-markers")
    until(lambda: not leftover.have_consumers())  # Another test may be listing the streams, and listening to each.
    assert not rejected(wire.play()[0], clean, 0.01)


def test_channels_meet_the_model_by_name(client, wire):
    wire.mark(1 + 0.4 * np.arange(70), CODES * 9)
    wire.push()
    wire.session.finish(70)
    model = client.calibrate(sessions=[wire.session.id]).model

    expected, _ = Wire(client, model=model).play()
    decorated = [f"EEG {name.upper()}-Ref" for name in CAP[::-1]]
    trials, _ = Wire(client, [*decorated, "T7"], model=model).play(np.c_[EEG[:, ::-1], noise(SECONDS, 1)])
    assert [t.valence.p_positive for t in trials] == pytest.approx([t.valence.p_positive for t in expected], abs=1e-4)
    with pytest.raises(ServiceError, match="FCz"):
        Wire(client, 8, model=model)
