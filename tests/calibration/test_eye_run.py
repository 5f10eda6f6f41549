"""The eye calibration, on a simulated run of cued blinks and saccades with faults put in."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from rewp.calibration.eye_run import EyeRun
from rewp.common.errors import InputError
from rewp.decoders.montage import Montage
from rewp.streams.runs import open_runs
from rewp.streams.simulator.files import write_simulation
from rewp.streams.simulator.head import Head

HEAD = Head(0)
CAP = Montage([channel.name for channel in HEAD.layout.channels])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The eye run, and a run of the task, in which the eyes are not cued."""
    folder = tmp_path_factory.mktemp("eyes")
    (task,) = write_simulation(folder, runs=1, trials=15, rate=128)
    return [EyeRun.read(open_runs([path])[0], CAP.names) for path in (folder / "eyes.vhdr", task)]


def left_over(components):
    """The largest share of a blink or a horizontal saccade that the components do not remove."""
    eyes = np.array([HEAD.blink, HEAD.gaze_right])
    return (np.linalg.norm(eyes - eyes @ components.T @ components, axis=1) / np.linalg.norm(eyes, axis=1)).max()


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("noise", ["none", "fast", "slow"])
@pytest.mark.parametrize("start", [0, 2000])
def test_noisy_electrodes_do_not_replace_the_eyes(runs, marked, noise, start):
    run, noisy = runs[0], [CAP.names.index(name) for name in ("Cz", "Pz", "O1")]
    signal, white = run.signal.copy(), np.random.default_rng(0).normal(size=(1300, 3))
    added = {"none": 0, "fast": 400 * white, "slow": lfilter([1], [1, -1.9, 0.905], 6 * white, axis=0)}[noise]
    signal[start : start + 1300, noisy] += added
    components = EyeRun(signal, run.cues if marked else run.cues[:0]).components(CAP)
    assert left_over(components) < 0.25
    assert np.abs(components[:, noisy]).max() < 0.35


def test_a_run_in_which_the_eyes_ignore_the_cues_is_refused(runs):
    run, task = runs
    with pytest.raises(InputError, match="too few blinks or saccades"):
        replace(run, signal=np.resize(task.signal, run.signal.shape)).components(CAP)


def test_a_run_that_was_abandoned_is_refused(runs):
    with pytest.raises(InputError, match="ends after 1 cue"):
        replace(runs[0], cues=runs[0].cues[:1]).components(CAP)
