"""Made-up trials in which something other than reward tells the outcomes apart, in calibration and live."""

from dataclasses import replace

import numpy as np
import pytest

from rewp.calibration.summary import describe
from rewp.decoders.decoder import Decoder
from rewp.decoders.epoch import DEFAULT_HORIZON, bin_times
from rewp.decoders.model_file import Model
from rewp.decoders.montage import Montage
from rewp.decoders.validity.confounds import TaskVariables, magnitude_confounds
from support.heads import CAP, fit, session, trials

COUNT, TIMES = 160, bin_times(DEFAULT_HORIZON)


def plus(trial, size, site, latency, width=0.03, **fields):
    wave = np.exp(-0.5 * ((TIMES - latency) / width) ** 2)
    return replace(trial, epoch=trial.epoch + size * np.outer(wave, Montage(CAP).around(site, 0.05)), **fields)


def surprising(effect=0):
    """Losses are rare, so their errors are the larger, and the P300 follows the size of the error."""
    made, random = trials(COUNT, effect=effect, wins=0.75), np.random.default_rng(1)
    sizes = [random.uniform(0, 0.5) + 0.5 * (not trial.positive) for trial in made]
    return [plus(trial, 25 * size, "Pz", 0.32, abs_rpe=size) for trial, size in zip(made, sizes, strict=True)]


def oddball():
    return [plus(trial, 12 * (not trial.positive), "Cz", 0.32) for trial in trials(COUNT, effect=0, wins=0.8)]


def glancing():
    step = np.outer(TIMES > 0.22, Montage(CAP).around("Fpz", 0.05))
    return [replace(trial, epoch=trial.epoch + 15 * trial.positive * step) for trial in trials(COUNT, effect=0)]


def visual():
    return [plus(trial, 14 * trial.positive, "Oz", 0.2, 0.02) for trial in trials(COUNT, effect=0)]


def slower_when_wrong():
    made, random = trials(COUNT, effect=0), np.random.default_rng(1)
    times = [random.uniform(0.4, 0.7) + 0.15 * (not trial.positive) for trial in made]
    return [plus(trial, 30, "Cz", 0.7 - rt, 0.1, rt=rt) for trial, rt in zip(made, times, strict=True)]


CONFOUNDED = [
    (surprising, "surprise"),
    (oddball, "surprise"),
    (glancing, "eye movements"),
    (visual, "sensory responses"),
    (slower_when_wrong, "response time"),
]


@pytest.mark.parametrize(("make", "name"), CONFOUNDED)
def test_the_verdict_names_the_confound_and_the_model_is_not_weak(make, name):
    model = Model.from_bytes(fit(make(), method="paper" if make is surprising else "default").to_bytes())
    quality = model.quality
    assert not quality.weak
    assert name in quality.valence.confounds
    assert any(warning.startswith(f"Valence may be due to {name}. ") for warning in quality.warnings)
    assert "cannot be ruled out" in describe(quality).splitlines()[1]
    assert Decoder(CAP, model).state().confounds == quality.valence.confounds


@pytest.mark.parametrize(("make", "name"), CONFOUNDED[1:4])
def test_a_session_that_learns_names_it_too(make, name):
    decoder = Decoder(CAP)
    _, events = session(decoder, make())
    assert {event.code for event in events} == {"beats_chance", "confound"}
    assert decoder.state().running.confounds == [name]
    assert decoder.to_model().quality.valence.confounds == [name]


@pytest.mark.parametrize("made", [lambda: surprising(effect=12), lambda: trials(COUNT, effect=10, wins=0.8)])
def test_a_true_effect_is_cleared_though_losses_are_rare(made):
    valence = fit(made()).quality.valence
    assert (valence.beats_chance, valence.confounds) == (True, [])


def test_a_true_effect_does_not_hide_eye_movements_beside_it():
    both = [plus(trial, 14 * trial.positive, "FCz", 0.3) for trial in glancing()]
    assert fit(both).quality.valence.confounds == ["eye movements"]


@pytest.mark.parametrize(("cause", "named"), [("position", ["position in the block"]), ("size", [])])
def test_a_response_that_wears_off_in_each_block_is_not_magnitude(cause, named):
    random, (blocks, positions) = np.random.default_rng(1), np.divmod(np.arange(COUNT), 16)
    causes = {"position": np.exp(-positions / 4)}
    causes["size"] = 0.4 * causes["position"] + 0.6 * random.random(COUNT)
    variables = TaskVariables(random.integers(2, size=COUNT), causes["size"], np.full(COUNT, np.nan), blocks)
    assert magnitude_confounds(4 * causes[cause] + random.normal(size=COUNT), variables) == named


def test_outcomes_in_separate_runs_make_a_weak_model_that_says_why():
    made = sorted(trials(80, effect=10), key=lambda trial: trial.positive)
    quality = fit([replace(trial, run=1 + trial.positive) for trial in made]).quality
    assert quality.weak
    assert "never come close together" in quality.warnings[0]
