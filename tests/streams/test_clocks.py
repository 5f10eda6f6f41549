"""Clocks that two machines would be needed to show."""

from collections import deque

import numpy as np
import pytest

from rewp.streams.lsl.clocks import Arrival, ClockConverter, slewed

WALL = -1.8e9
START = 5000.0


def stream(clocks, stamp_at, seconds, start=START, correction=0.0, local=True):
    """Chunks that arrive 2 to 40 ms after they are taken. Returns each one's error on our clock."""
    times = np.arange(start, start + seconds, 0.05)
    delays = np.random.default_rng(0).uniform(0.002, 0.04, len(times))
    place = {"correction": correction, "local": local, "from_unix": WALL}
    return np.array(
        [
            stamp_at(t) + clocks.eeg_offset(stamp_at(t + np.arange(-11, 1) / 250), now=t + delay, **place) - t
            for t, delay in zip(times, delays, strict=True)
        ]
    )


@pytest.fixture
def notices():
    return deque()


@pytest.fixture
def clocks(notices):
    return ClockConverter("auto", 250, notices)


def test_lsl_time_is_only_corrected(clocks, notices):
    assert stream(clocks, lambda t: t - 4000, 5, correction=4000, local=False) == pytest.approx(0, abs=1e-9)
    assert clocks.marker(Arrival("a", 4.0, 5000, False, 5004), WALL).stamp == 5004
    assert not notices


def test_a_drifting_clock_of_its_own_is_followed_smoothly(clocks, notices):
    errors = stream(clocks, lambda t: (t - START) * (1 + 100e-6), 1800)
    assert np.abs(errors[2000:]).max() < 0.01
    assert np.abs(np.diff(errors)).max() < 0.001
    assert ["clock of its own" in notice.message for notice in notices] == [True]


def test_another_machines_time_of_day_is_not_trusted(clocks):
    assert np.abs(stream(clocks, lambda t: t - WALL + 3, 5, local=False)).max() < 0.05
    assert clocks.marker(Arrival("a", 5004 - WALL + 3, 0, False, 5004), WALL).stamp == pytest.approx(5004, abs=0.05)


def test_a_marker_in_another_machines_time_of_day_is_placed_by_its_arrival(clocks):
    stream(clocks, lambda t: t, 5)
    assert clocks.marker(Arrival("a", 5004 - WALL - 3, 0, False, 5004), WALL).stamp == 5004


def test_unix_time_is_trusted_when_the_rig_says_so(notices):
    assert stream(ClockConverter("unix", 250, notices), lambda t: t - WALL, 5, local=False) == pytest.approx(
        0, abs=1e-6
    )


@pytest.mark.parametrize("restart", [lambda t: t - 5030, lambda t: t, lambda t: t - WALL])
def test_a_clock_that_is_reset_is_judged_again(clocks, restart):
    stream(clocks, lambda t: t - START, 30)
    assert np.abs(stream(clocks, restart, 5, start=5030)).max() < 0.05


def test_a_quick_replay_is_left_alone(clocks, notices):
    for wall_time in np.arange(0, 10, 0.05):
        first = START + 200 * wall_time
        assert (
            clocks.eeg_offset(
                first + np.arange(2500) / 250, correction=0, local=True, now=START + wall_time, from_unix=WALL
            )
            == 0
        )
        assert clocks.marker(Arrival("a", first + 70, 0, True, START + wall_time), WALL).stamp == first + 70
    assert not notices


def test_eeg_from_the_future_takes_prompt_markers_with_it(clocks, notices):
    stream(clocks, lambda t: t + 5, 5)
    assert clocks.marker(Arrival("a", 5005, 0, True, 5005), WALL).stamp == pytest.approx(5010, abs=0.01)
    assert clocks.marker(Arrival("a", 5010, 0, True, 5005), WALL).stamp == 5010
    assert ["5.0 s ahead" in notice.message for notice in notices] == [True]


@pytest.mark.parametrize(("stamp", "level"), [(12.5, "error"), (5015, "warning")])
def test_a_marker_that_cannot_be_placed_is_passed_on_with_a_notice(clocks, notices, stamp, level):
    stream(clocks, lambda t: t, 5)
    assert clocks.marker(Arrival("a", stamp, 0, True, 5005), WALL).stamp == stamp
    assert [notice.level for notice in notices] == [level]


def test_noise_is_smoothed_and_steps_are_taken():
    assert slewed(1.0, 1.01, 0.2) == pytest.approx(1.0001)
    assert slewed(1.0, 3.0, 0.2) == 3.0
