"""Joining rows to triggers, on times alone."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewp.common.errors import InputError
from rewp.engine.marker import Marker
from rewp.streams.logs.join import join_log
from rewp.streams.logs.rows import TaskLog
from rewp.streams.logs.triggers import Trigger


def schedule(count, seed=0, spread=0.3):
    return np.cumsum(2 + np.random.default_rng(seed).uniform(-spread, spread, count))


def join(onsets, *runs, codes=None, labels=None):
    """The first row of the log is on line 2."""
    count = len(onsets if codes is None else codes)
    columns = {} if codes is None else {"code": list(map(str, codes))}
    log = TaskLog(Path("log.csv"), list(range(2, count + 2)), [{}] * count, onsets, [False] * count, columns, True)
    labels = iter([40] * sum(map(len, runs)) if labels is None else labels)
    triggers = [[Trigger(Marker(f"S {next(labels)}", stamp), 0, None) for stamp in run] for run in runs]
    return join_log(log, [(f"run-{number}", run) for number, run in enumerate(triggers, 1)])


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    count=st.integers(30, 150),
    spread=st.sampled_from([0, 0.02, 0.1, 0.5]),
    jitter=st.sampled_from([0, 0.003, 0.012]),
    drift=st.floats(-2e-3, 2e-3),
    unit=st.sampled_from([1, 1000]),
    practice=st.integers(0, 20),
    lost=st.integers(0, 3),
    pause=st.sampled_from([0, 0, 7.3, 61.9]),
)
def test_every_pair_is_right_and_only_regular_times_are_refused(
    seed, count, spread, jitter, drift, unit, practice, lost, pause
):
    random, times = np.random.default_rng(seed), schedule(practice + count, seed, spread)
    rows = np.delete(np.arange(practice, practice + count), random.choice(count, lost, replace=False))
    # While the recording is paused, its clock stands still.
    stamps = times[rows] - times[practice] + 3 - pause / 100 * (np.arange(len(rows)) > len(rows) // 2)
    onsets = (5000 + times * (1 + drift) + random.normal(0, jitter, len(times))) * unit
    try:
        (found,) = join(onsets, stamps)
    except InputError:
        assert spread < 0.5
        assert practice or lost or pause
        return
    assert all(rows[at] == row for at, row in found.rows.items())
    assert len(found.unjoined) <= (3 if spread == 0.5 else len(rows) / 5)
    if not pause:
        assert found.residual < 1.5 * jitter + 0.001
        assert found.drift == pytest.approx(drift, abs=5e-4)


@given(seed=st.integers(0, 10**6), count=st.integers(15, 120), extra=st.integers(0, 30), spread=st.floats(0.08, 0.8))
def test_a_log_of_another_run_is_refused(seed, count, extra, spread):
    with pytest.raises(InputError, match=r"log\.csv (does not fit|fits) run-1.*[Ll]ine \d"):
        join(schedule(count + extra, seed + 1, spread), schedule(count, seed, spread))


def test_the_report_names_what_found_no_partner():
    times = schedule(60)
    stamps = np.sort([*np.delete(times[5:], [10, 30]), times[20] + 0.9])
    (found,) = join(times * 1.0001 + 100, stamps)
    assert (found.lost, found.unjoined, found.notice.level) == ([17, 37], [16], "warning")
    assert "53 feedbacks were joined" in found.message
    assert "residual of 0.0 ms (at most 0.0) and a drift of 100 ppm" in found.message


def test_the_first_row_that_does_not_fit_is_named():
    times = schedule(80)
    with pytest.raises(InputError, match=r"match 40 of the 80 feedbacks\. Line 42 is the first that does not fit"):
        join(np.r_[times[:40], times[39] + 0.5 + schedule(40, seed=9)], times)
    with pytest.raises(InputError, match="ends at line 41, at feedback 41"):
        join(times[:40], times)


@pytest.mark.parametrize("restarts", [False, True])
def test_one_log_serves_several_runs(restarts):
    first, second = schedule(30), schedule(30, seed=1)
    one, other = join(np.r_[first, second + (0 if restarts else 500)], second[2:], first)
    assert (list(one.rows.values()), list(other.rows.values())) == ([*range(32, 60)], [*range(30)])


def test_runs_with_one_schedule_go_by_their_counts_or_are_refused():
    times = schedule(30)
    assert [found.rows[0] for found in join(np.r_[times, times], times, times)] == [0, 30]
    with pytest.raises(InputError, match="more than one way"):
        join(np.r_[times, times], times[1:], times)
    with pytest.raises(InputError, match="fits both run-1 and run-2"):
        join(times, times, times)


def test_codes_settle_what_regular_times_cannot():
    times, codes = schedule(40, spread=0), np.random.default_rng(0).choice([30, 31], 40)
    with pytest.raises(InputError, match="more than one way"):
        join(times, times[:36])
    assert join(times, times[:36], codes=codes, labels=codes[3:39])[0].rows[0] == 3


def test_rows_that_were_sorted_by_another_column():
    times, order = schedule(40), np.random.default_rng(0).permutation(40)
    assert list(join(times[order], times)[0].rows.values()) == order.argsort().tolist()


def test_without_times_counts_and_codes_must_agree():
    codes, times = [30, 31, 31, 30, 31], schedule(5)
    assert join(None, times[:2], times[2:], codes=codes, labels=codes)[1].rows == {0: 2, 1: 3, 2: 4}
    with pytest.raises(InputError, match="Line 4 has the code 31, but feedback 3 is 'S 30'"):
        join(None, times, codes=codes, labels=[30, 31, 30, 31, 31])
    with pytest.raises(InputError, match=r"5 rows of feedback, but there are 4 .* Line 3 has the code 31"):
        join(None, times[:4], codes=codes, labels=[30, 30, 31, 31])
    with pytest.raises(InputError, match="Line 6 is the first that is left over"):
        join(None, times[:4], codes=codes, labels=codes)
