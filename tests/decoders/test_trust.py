"""How a decoder loses trust and wins it back, and what its evidence means, on made-up trials."""

from dataclasses import replace

import numpy as np
import pytest

from rewp.decoders.decoder import Decoder
from rewp.decoders.epoch import DEFAULT_HORIZON, bin_times
from rewp.decoders.montage import Montage
from support.heads import CAP, fit, session, trials

EFFECTS = {"effect": 10, "size_effect": 18}


def evoked(made, late=0.0, gain=1.0):
    """The same trials, each with the P300 that any feedback evokes."""
    wave = np.exp(-0.5 * ((bin_times(DEFAULT_HORIZON) - 0.25 - late) / 0.035) ** 2)
    response = 10 * np.outer(wave, Montage(CAP).around("Cz", 0.07))
    return [replace(trial, epoch=gain * (trial.epoch + response)) for trial in made]


def unlabelled(made):
    return [replace(trial, positive=None, abs_rpe=None) for trial in made]


def codes(events):
    return [event.code for event in events if event.code != "drift"]


@pytest.fixture(scope="module")
def model():
    return fit(evoked(trials(200, **EFFECTS)))


def test_rewards_revoke_and_restore_a_fixed_model_and_never_change_its_estimates(model):
    decoder, probe = Decoder(CAP, model), trials(1, seed=9)[0].epoch
    before = decoder.read(probe)
    _, events = session(decoder, evoked(trials(60, seed=1, effect=-10, size_effect=-18)))
    during = decoder.read(probe)
    assert codes(events) == ["weak_model"]
    assert (decoder.weak, during.magnitude.weak, before.magnitude.weak) == (True, True, False)
    assert "no longer beats chance" in decoder.state().why_weak
    assert (during.valence, during.magnitude.abs_rpe) == (before.valence, before.magnitude.abs_rpe)

    _, events = session(decoder, evoked(trials(120, seed=2, **EFFECTS)))
    assert codes(events) == ["beats_chance"]
    assert not decoder.weak
    assert decoder.read(probe) == before


def test_a_failure_late_in_a_good_session_is_found_soon(model):
    decoder = Decoder(CAP, model)
    assert session(decoder, evoked(trials(200, seed=1, **EFFECTS)))[1] == []
    session(decoder, evoked(trials(100, seed=2, effect=0)))
    assert decoder.weak


@pytest.mark.parametrize("late", [-0.06, -0.03, 0, 0.03, 0.06])
def test_a_shift_of_the_response_is_found_without_rewards(model, late):
    decoder, events = Decoder(CAP, model), []
    for seed in range(40):
        left = late - decoder.latency
        (trial,) = unlabelled(evoked(trials(1, seed=seed + 1, effect=10, latency=0.3 + left), left))
        events += decoder.update(replace(trial, shift=decoder.latency), decoder.read(trial.epoch))
    assert decoder.latency == (pytest.approx(late, abs=0.012) if late else 0)
    assert set(codes(events)) == ({"latency_shift"} if late else set())


def test_a_shift_in_the_middle_of_a_session_is_followed(model):
    decoder = Decoder(CAP, model)
    session(decoder, unlabelled(evoked(trials(200, seed=1, **EFFECTS))))
    for trial in trials(50, seed=2, effect=0):
        (trial,) = unlabelled(evoked([trial], 0.05 - decoder.latency))
        decoder.update(replace(trial, shift=decoder.latency), decoder.read(trial.epoch))
    assert decoder.latency == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(("gain", "words"), [(-1, "upside down"), (0.1, "0.1 times")])
def test_a_response_that_does_not_fit_makes_the_model_weak_until_it_fits_again(model, gain, words):
    decoder = Decoder(CAP, model)
    _, events = session(decoder, unlabelled(evoked(trials(20, seed=1, **EFFECTS), gain=gain)))
    assert (decoder.weak, decoder.early_weak, decoder.latency) == (True, True, 0)
    assert words in events[0].message
    session(decoder, unlabelled(evoked(trials(80, seed=2, **EFFECTS))))
    assert not decoder.weak


def test_rewards_can_show_that_a_model_works_though_the_response_has_changed(model):
    decoder = Decoder(CAP, model)
    assert codes(session(decoder, trials(80, seed=1, **EFFECTS))[1]) == ["weak_model", "beats_chance"]


def test_earlier_rewards_do_not_vouch_for_a_response_that_has_turned_over_since(model):
    decoder = Decoder(CAP, model)
    session(decoder, evoked(trials(150, seed=1, **EFFECTS)))
    session(decoder, unlabelled(evoked(trials(40, seed=2, **EFFECTS), gain=-1)))
    assert "upside down" in decoder.state().why_weak


def test_another_base_rate_is_said_once_and_is_not_taken_for_a_shift(model):
    decoder = Decoder(CAP, model)
    assert codes(session(decoder, evoked(trials(150, seed=1, wins=0.9, **EFFECTS)))[1]) == ["base_rate"]


@pytest.mark.parametrize("given", [True, False], ids=["calibrated", "learned"])
def test_evidence_holds_no_base_rate(given):
    often = trials(300, effect=6, wins=0.85)
    decoder = Decoder(CAP, fit(often) if given else None)
    session(decoder, [] if given else often)
    unseen = trials(600, seed=1, effect=6)
    read = [decoder.read(trial.epoch).valence for trial in unseen]
    evidence, won = np.array([each.evidence for each in read]), np.array([trial.positive for trial in unseen])
    assert evidence[~won].mean() < -0.15 < 0.15 < evidence[won].mean()
    assert evidence.mean() == pytest.approx(0, abs=0.15)
    assert np.mean([each.p_positive for each in read]) > 0.7


def test_a_repaired_channel_is_told_from_one_that_is_still_bad(model):
    decoder, made = Decoder(CAP, model), evoked(trials(5, seed=1))
    for trial in made:
        trial.epoch[:, [2, 4]] = 0
    readings, _ = session(decoder, made)
    present = trials(1, seed=2)[0].background
    present[:, 2] = 0
    state = decoder.state(present)
    assert readings[-1].interpolated == list(state.left_out) == ["F3", "F4"]
    assert (state.faulty, state.returning) == ({"F3": "flat"}, {"F4": 10})
