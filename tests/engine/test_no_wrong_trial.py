"""Random mixes of faults in the markers, the stamps and the samples, from the wire to the events.

Each feedback is followed by a pulse, and each sample's true index is known, so it shows whose EEG an epoch is.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from rewp.engine.marker import Marker
from rewp.streams.clock_steps import ClockStepCorrector
from rewp.streams.conditioning.conditioner import Conditioner
from rewp.streams.source import Batch, Channel, Layout
from support.signals import MAP, START, make_engine

RATE, SECONDS, CHUNK = 250, 32, 25
LAYOUT = Layout(RATE, tuple(Channel(name, "EEG", "uV") for name in ("Fz", "FCz", "Cz", "Status")))
FEEDBACKS = np.arange(3 * RATE, (SECONDS - 1) * RATE, 2 * RATE)
HEIGHTS = 100 + 20 * np.arange(len(FEEDBACKS))
PULSE = np.exp(-0.5 * ((np.arange(RATE // 2) / RATE - 0.2) / 0.03) ** 2)
CODE_SAMPLES = 6


@dataclass
class Wire:
    """What a source sends. `origin` is each row's true sample, which is also when it arrives."""

    random: np.random.Generator
    triggers: bool
    samples: np.ndarray
    origin: np.ndarray
    stamps: np.ndarray
    markers: list[Marker]
    slots: list[int]
    damaged: dict[int, int] = field(default_factory=dict)
    """The channel that lost samples, by feedback."""

    def rows(self, longest):
        """A stretch of rows that starts in a free slot. Two faults of timing in one second can cancel out."""
        start = int(np.argmax(self.origin % (SECONDS * RATE) >= self.slots.pop() + self.random.integers(RATE)))
        return start, start + int(self.random.integers(3, longest))

    def reorder(self, order):
        self.samples, self.origin, self.stamps = self.samples[order], self.origin[order], self.stamps[order]


def uneven_lines(wire):
    for at in wire.random.choice(FEEDBACKS, 4) if wire.triggers else ():
        edge = at + wire.random.choice([0, CODE_SAMPLES - 1])
        wire.samples[edge, -1] = int(wire.samples[edge, -1]) & ~int(wire.random.choice([1, 2]))


def other_inputs(wire):
    for at in wire.random.choice(FEEDBACKS, 4, replace=False):
        start, stop = at + wire.random.choice([(-40, 3), (-40, 60), (3, 60), (3, 5)])
        wire.samples[start:stop, -1] += 512


def high_lines(wire):
    wire.samples[:, -1] += 0xF000


def held_and_reset(wire):
    feedbacks = [marker for marker in wire.markers if marker.label in ("30", "31")]
    for marker in feedbacks:
        wire.markers += [replace(marker, stamp=marker.stamp + 0.018), Marker("0", marker.stamp + 0.03)]


def strange_labels(wire):
    wire.markers += [Marker(f"note {n}", START + 1 + n / 100) for n in range(60)] + [Marker("{broken", START + 2.5)]


def dropout(wire):
    number, channel = wire.random.integers(len(FEEDBACKS)), wire.random.integers(2)
    start = FEEDBACKS[number] + wire.random.integers(-40, 70)
    column = wire.samples[start : start + 14, channel]
    column[:] = [np.nan, 0, column[0], np.linspace(column[0], column[-1], 14)][wire.random.integers(4)]
    wire.damaged[number] = channel


def pause(wire):
    _, stop = wire.rows(RATE)
    wire.samples[stop : stop + 100, -1] = wire.samples[stop : stop + 100, -1].astype(int) | 1 << 16
    wire.origin[stop:] += 1000 * SECONDS * RATE  # The EEG on each side has nothing to do with the other.


def lost_samples(wire):
    wire.reorder(np.delete(np.arange(len(wire.origin)), slice(*wire.rows(wire.random.choice([20, 2 * RATE])))))


def sent_again(wire):
    start, stop = wire.rows(2 * RATE)
    wire.reorder(np.r_[:stop, start : len(wire.origin)])


def wild_stamp(wire):
    wire.stamps[wire.rows(5)[0]] = wire.random.choice([np.nan, 0, 1e12])


def step_back(wire):
    wire.stamps[wire.rows(5)[0] :] -= wire.random.choice([0.15, 0.5, 2, 7])


def step_forward(wire):
    wire.stamps[wire.rows(5)[0] :] += wire.random.choice([0.3, 2, 500])


ON_THE_GRID = [uneven_lines, other_inputs, high_lines, held_and_reset, strange_labels, dropout, pause]
IN_TRANSIT = [lost_samples, sent_again, wild_stamp]


def experiment(seed):
    random = np.random.default_rng(seed)
    triggers, live = seed % 2 == 0, seed % 4 < 2
    rewards = random.integers(2, size=len(FEEDBACKS))
    samples = np.c_[random.normal(0, 2, (SECONDS * RATE, 3)), np.zeros(SECONDS * RATE)]
    markers = []
    for at, height, reward in zip(FEEDBACKS, HEIGHTS, rewards, strict=True):
        samples[at : at + len(PULSE), 2] += height * PULSE
        if triggers:
            samples[at : at + CODE_SAMPLES, -1] = 30 + reward
        else:
            markers.append(Marker(str(30 + reward), START + at / RATE))
    origin, slots = np.arange(len(samples)), (RATE * random.permutation([3, 8, 13, 18, 23, 28])).tolist()
    wire = Wire(random, triggers, samples, origin, START + origin / RATE, markers, slots)
    faults = [fault for fault in ON_THE_GRID + IN_TRANSIT if random.random() < 0.35]
    # A step forward looks like lost samples, unless the arrival times show that none were.
    faults += [[step_back, step_forward][random.integers(1 + live)]] * (random.random() < 0.4)
    for fault in faults:
        fault(wire)
    return wire, rewards, live, faults


def decode(wire, live):
    """Each trial with its epoch, and the statuses."""
    seen = []
    engine = make_engine(channels=["Fz", "FCz", "Cz"], marker_map=MAP, decode=False, observer=lambda *t: seen.append(t))
    conditioner, corrector = Conditioner(LAYOUT), ClockStepCorrector(RATE)
    arrivals = START + np.maximum.accumulate(wire.origin % (SECONDS * RATE)) / RATE
    waiting = sorted(wire.markers, key=lambda marker: marker.stamp)
    for start in range(0, len(arrivals), CHUNK):
        rows = slice(start, start + CHUNK)
        batch, now = Batch(wire.samples[rows], wire.stamps[rows]), arrivals[rows][-1]
        if live:
            corrector.correct(batch, now)
        while waiting and (waiting[0].stamp <= now or rows.stop >= len(arrivals)):
            marker = waiting.pop(0)
            batch.markers.append(replace(marker, stamp=corrector.place(marker.stamp, marker.stamp)))
        batch = conditioner.convert(batch)
        engine.receive(batch.samples, batch.stamps, batch.markers)
    engine.end_run()
    return sorted(seen, key=lambda entry: entry[0].trial)


@pytest.mark.parametrize("seed", range(60))
def test_each_ok_trial_has_its_own_reward_and_eeg_and_each_feedback_is_accounted_for(seed):
    wire, rewards, live, faults = experiment(seed)
    trials = decode(wire, live)

    true_sample = wire.origin % (SECONDS * RATE)
    # A trigger that was lost with its samples never reached rewp.
    arrived = [np.isin(at + np.arange(CODE_SAMPLES), true_sample).sum() for at in FEEDBACKS]
    whole = [not wire.triggers or count == CODE_SAMPLES for count in arrived]
    assert sum(whole) <= len(trials) <= len(FEEDBACKS)
    if all(whole):
        assert [trial.reward for trial, _ in trials] == rewards.tolist()

    numbers = []
    for trial, labelled in trials:
        assert (trial.status == "ok") == (trial.reason is None)
        if trial.status == "ok":
            number = int(np.abs(FEEDBACKS - true_sample[trial.sample]).argmin())
            numbers.append(number)
            assert all(whole) <= (number == trial.trial - 1)
            assert trial.reward == rewards[number]
            assert abs(true_sample[trial.sample] - FEEDBACKS[number]) <= 2
            assert set(np.diff(wire.origin[trial.sample - 50 : trial.sample + 95])) == {1}
            assert labelled.epoch[40, 2] == pytest.approx(0.87 * HEIGHTS[number], rel=0.25)
            if number in wire.damaged:
                assert np.isnan(labelled.epoch[:, wire.damaged[number]]).all()
    assert len(set(numbers)) == len(numbers)
    if step_back not in faults or wire.triggers:
        assert len(numbers) >= len(FEEDBACKS) - 7
