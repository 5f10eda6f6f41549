"""What calibration finds in made-up trials, and what it says of them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rewp.calibration.figure import draw_summary
from rewp.calibration.summary import describe
from rewp.common.errors import InputError
from rewp.decoders.decoder import Decoder
from support.heads import CAP, auc, chances, fit, session, trials


@cache
def unseen_trials(channels, **effect):
    return trials(600, seed=99, channels=channels, **effect)


def on_unseen(model, channels=CAP, **effect):
    decoder, unseen = Decoder(channels, model), unseen_trials(tuple(channels), **effect)
    return auc(unseen, [decoder.read(trial.epoch) for trial in unseen])


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_interval_holds_the_auc_on_new_trials(method):
    models = [fit(trials(240, seed=seed, effect=8), method=method) for seed in range(20)]
    assert sum(m.quality.valence.low < on_unseen(m, effect=8) < m.quality.valence.high for m in models) >= 17
    quality = models[0].quality
    assert (quality.weak, quality.magnitude, quality.warnings) == (False, None, [])
    assert [point.trials for point in quality.curve] == [48, 96, 144, 192]
    assert CAP[np.argmax(quality.scalp.patterns["late_valence"])] in ("Fz", "FCz", "Cz")


def test_noise_seldom_beats_chance():
    claims = [not fit(trials(60, seed=seed, channels=CAP[5:8], effect=0), CAP[5:8]).quality.weak for seed in range(60)]
    assert sum(claims) <= 4


def test_a_weak_model_says_so_and_stays_near_the_base_rate():
    model = fit(trials(200, effect=0, wins=0.7))
    given = chances(map(Decoder(CAP, model).read, (trial.epoch for trial in trials(200, seed=1, effect=0))))
    assert "WEAK MODEL" in describe(model.quality)
    assert 0 < np.abs(given - model.quality.base_rate).max() < 0.2


def test_magnitude_gets_no_credit_for_valence():
    noise = np.random.default_rng(0).random(300) / 5
    evidence = trials(300, effect=10)
    quality = fit([replace(t, abs_rpe=0.7 - t.positive / 4 + n) for t, n in zip(evidence, noise, strict=True)]).quality
    assert quality.valence.beats_chance
    assert not quality.magnitude.beats_chance


def test_an_effect_too_early_for_reward_is_warned_of():
    assert "first 150 ms" in fit(trials(200, effect=10, site="Oz", latency=0.11)).quality.warnings[0]


def test_swapped_outcomes_are_warned_of():
    assert "swapped" in fit(trials(200, effect=-10)).quality.warnings[0]


def test_bad_channels_and_rejected_trials_are_counted():
    evidence, draw = trials(100, effect=8), np.random.default_rng(0)
    for trial in evidence:
        trial.background[:, 2] = 0
        trial.background[:, 4] += draw.normal(0, 300, len(trial.background))
    for trial in evidence[::20]:
        trial.epoch[:, 7:11] += draw.normal(0, 200, (len(trial.epoch), 4))
    quality = fit(evidence).quality
    assert quality.bad_channels == {"F3": "flat", "F4": "noisy"}
    assert (quality.trials, quality.rejected) == (95, {"artifact": 5})


def test_a_prior_helps_even_from_another_montage_and_a_wrong_one_is_overruled():
    odd, fewer = {"effect": -6, "site": "Pz", "latency": 0.24}, ["Fz", "Cz", "P3", "P4", "POz", "Oz"]
    prior = fit(trials(600, seed=1, **odd))
    for channels in (CAP, fewer):
        few = trials(30, channels=channels, **odd)
        alone, helped = (on_unseen(fit(few, channels, priors=priors), channels, **odd) for priors in ([], [prior]))
        assert helped > alone + 0.03
    usual = trials(200, effect=8)
    assert on_unseen(fit(usual, priors=[prior]), effect=8) > on_unseen(fit(usual), effect=8) - 0.01


@pytest.mark.parametrize(("count", "wins", "message"), [(40, 1, "one class only"), (8, 0.5, "more trials")])
def test_too_few_of_a_class_is_an_error(count, wins, message):
    with pytest.raises(InputError, match=message):
        fit(trials(count, wins=wins))


@pytest.mark.parametrize("channels", [CAP, ["FCz"], ["$x^$", "b", "c"]])
def test_the_figure_is_drawn_for_any_montage(channels, tmp_path):
    draw_summary(fit(trials(60, channels=channels, size_effect=5), channels).quality, tmp_path / "summary.svg")
    drawn = (tmp_path / "summary.svg").read_text(encoding="utf-8")
    assert all(title in drawn for title in ("AUC by number of trials", "Late magnitude", "Bad channels"))


def test_noise_that_comes_twice_counts_once():
    noise = trials(100, effect=0)
    rounded = [replace(trial, epoch=trial.epoch.round(1)) for trial in noise]
    once, twice = fit(noise).quality, fit(noise + rounded).quality
    assert (twice.trials, twice.valence, twice.weak) == (100, once.valence, True)
    assert twice.rejected == {"the same EEG as an earlier trial": 100}


@pytest.mark.parametrize("made", ["by calibration", "in a session"])
def test_a_prior_that_has_seen_the_trials_is_left_out(made):
    noise, decoder = trials(100, effect=0), Decoder(CAP)
    session(decoder, noise[:60])
    seen = fit(noise[:60]) if made == "by calibration" else decoder.to_model()
    other = fit(trials(60, seed=1))
    quality = fit(noise[40:], priors=[other, seen]).quality
    assert (quality.priors, quality.valence) == (1, fit(noise[40:], priors=[other]).quality.valence)
    assert quality.warnings[0].startswith("Prior 2 had learned")
