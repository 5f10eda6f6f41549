"""Steps in a live source's clock, and the things that only look like one."""

import numpy as np
import pytest

from rewp.engine.marker import CLOCK_CHECKED
from rewp.streams.clock_steps import ClockStepCorrector
from rewp.streams.source import Batch
from support.amplifier import noise

EEG = noise(12, 2)
TRUE = 500 + np.arange(len(EEG)) / 250
LATER = TRUE >= 506
ALL = np.arange(len(EEG))


def stream(stamps, arrivals=TRUE, order=ALL):
    """The corrector, and the chunks that it has corrected."""
    corrector, batches, delays = ClockStepCorrector(250), [], np.random.default_rng(0)
    for start in range(0, len(order), 10):
        rows = order[start : start + 10]
        batches.append(Batch(EEG[rows], stamps[rows]))
        corrector.correct(batches[-1], arrivals[start + 9] + delays.uniform(0, 0.02))
    return corrector, batches


@pytest.mark.parametrize("step", [-0.1, -2, 0.3, 3600])
def test_a_step_is_undone_within_an_epoch_for_the_eeg_and_for_markers_that_share_it(step):
    corrector, batches = stream(TRUE + step * LATER)
    wrong = np.abs(np.concatenate([batch.stamps for batch in batches]) - TRUE) > 1e-6
    assert 0 < wrong.sum() < 0.7 * 250
    assert [notice.code for batch in batches for notice in batch.notices] == ["clock"]
    assert [corrector.place(512 + shared, 512.01) for shared in (0, step)] == pytest.approx([512, 512])


@pytest.mark.parametrize(
    ("arrivals", "order"),
    [
        pytest.param(np.delete(TRUE, np.s_[1500:1600]), np.delete(ALL, np.s_[1500:1600]), id="lost"),
        pytest.param(TRUE + 2 * LATER, ALL, id="late from then on"),
        pytest.param(np.where(LATER, np.maximum(TRUE, 509), TRUE), ALL, id="kept through an outage"),
        pytest.param(500 + (TRUE - 500) / 3, ALL, id="replay at speed"),
        pytest.param(TRUE, np.r_[:1500, 1000:2500], id="sent again at the usual pace"),
    ],
)
def test_sound_stamps_are_left_alone(arrivals, order):
    _, batches = stream(TRUE, arrivals, order)
    np.testing.assert_array_equal(np.concatenate([batch.stamps for batch in batches]), TRUE[order])


@pytest.mark.parametrize("seconds", [0.2, 0.5, 0.7, 1.5])
@pytest.mark.parametrize("step", [-2, 2])
def test_a_step_that_is_soon_taken_back_leaves_no_offset(step, seconds):
    _, batches = stream(TRUE + step * (LATER & (506 + seconds > TRUE)))
    assert batches[-1].stamps[-1] == pytest.approx(TRUE[-1])


def test_a_clock_that_is_set_right_is_believed():
    _, batches = stream(TRUE + 0.4 * ~LATER)
    assert batches[-1].stamps[-1] == TRUE[-1]
    assert [marker.label for batch in batches for marker in batch.markers] == [CLOCK_CHECKED]
