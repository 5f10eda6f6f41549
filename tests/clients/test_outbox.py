import json
import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rewp.clients.clock import SLEW, ClockOffset
from rewp.clients.outbox import KEEP_SECONDS, Outbox


class Receiver:
    """The service's side of the protocol, for one channel."""

    def __init__(self, held=()):
        self.samples, self.keys = list(held), {}

    def drain(self, outbox, lost=False):
        while (message := outbox.take()) is not None:
            if not lost:
                self.receive(message)

    def receive(self, message):
        if isinstance(message, str):
            self.keys[json.loads(message)["key"]] = True
            return
        (first,), count = struct.unpack_from("<Q", message), (len(message) - 8) // 12
        assert first <= len(self.samples)
        self.samples += np.frombuffer(message, "<f4", offset=8 + 8 * count)[len(self.samples) - first :].tolist()


def push(outbox, start, count):
    values = np.arange(start, start + count, dtype="<f4")
    outbox.add(values.astype(float), values[:, None])


STEPS = st.tuples(st.sampled_from(["push", "mark", "send", "acknowledge", "drop", "crash"]), st.integers(1, 20))


@given(st.lists(STEPS, min_size=20, max_size=80), st.integers(0, 3))
def test_everything_arrives_once_and_in_order_through_drops_and_crashes(steps, earlier):
    outbox, receiver, samples, keys = Outbox(), Receiver([-1] * earlier), 0, []
    outbox.rewind(earlier)
    for step, count in steps:
        if step == "push":
            push(outbox, samples, count)
            samples += count
        elif step == "mark":
            keys.append(str(len(keys)))
            outbox.add(np.zeros(1), {"key": keys[-1]})
        elif step in ("send", "acknowledge"):
            receiver.drain(outbox)
            outbox.acknowledge(outbox.in_flight if step == "acknowledge" else 0, now=0)
        else:
            receiver.drain(outbox, lost=True)
            if step == "crash":
                del receiver.samples[max(earlier, len(receiver.samples) - count) :]
            outbox.rewind(len(receiver.samples))
    receiver.drain(outbox)
    outbox.acknowledge(outbox.in_flight, now=0)
    assert receiver.samples == [-1] * earlier + list(range(samples))
    assert list(receiver.keys) == keys
    assert outbox.size == 0


def test_samples_follow_on_when_the_service_lost_more_than_was_kept():
    outbox, receiver = Outbox(), Receiver()
    outbox.rewind(0)
    for start, now in [(0, 0), (4, KEEP_SECONDS + 1)]:
        push(outbox, start, 4)
        receiver.drain(outbox)
        outbox.acknowledge(1, now)
    del receiver.samples[2:]
    outbox.rewind(2)
    receiver.drain(outbox)
    assert receiver.samples == [0, 1, 4, 5, 6, 7]


def test_the_quickest_round_trip_sets_the_offset():
    clock, rng = ClockOffset(), np.random.default_rng(0)
    for sent in range(40):
        out, back = (0.001, 0.001) if sent == 7 else (0.001 + rng.exponential(0.05), 0.002)
        clock.add(sent, sent + out + 1234.5, sent + out + back)
    assert abs(clock.offset - 1234.5) < 1e-9


def test_a_better_estimate_is_eased_in_and_a_reset_is_followed_at_once():
    clock, stamps = ClockOffset(), np.arange(0, 60, 0.001)
    clock.add(0, 100.03, 0.04)
    before = clock.advance(stamps[:1000])
    clock.add(1, 101.0005, 1.001)
    converted = np.concatenate([before, *map(clock.advance, np.split(stamps[1000:], 59))])
    assert np.abs(np.diff(converted) / 0.001 - 1).max() < SLEW * 1.01
    assert abs(converted[0] - 100.01) < 1e-9 and abs(converted[-1] - stamps[-1] - 100) < 1e-9
    clock.add(60, 3.005, 60.01)
    assert abs(clock.convert(np.array([61.0]))[0] - 4) < 1e-9
