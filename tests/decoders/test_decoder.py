"""A session's decoder, on made-up trials."""

from dataclasses import replace

import numpy as np
import pytest

from rewp.common.errors import InputError
from rewp.decoders.decoder import Decoder
from rewp.decoders.model_file import Model
from support.heads import CAP, auc, chances, fit, session, trials


@pytest.fixture(scope="module")
def model():
    return fit(trials(300, effect=8, size_effect=14))


def codes(events):
    return [event.code for event in events]


def test_a_given_model_stays_fixed(model):
    decoder, later = Decoder(CAP, model), trials(100, seed=1, effect=-8)
    before = decoder.read(later[0].epoch)
    session(decoder, later)
    assert decoder.read(later[0].epoch) == before


def test_with_no_model_it_starts_from_the_published_effect_and_comes_to_trust_itself():
    decoder, evidence = Decoder(CAP), trials(200, effect=8)
    assert auc(evidence, [decoder.read(trial.epoch) for trial in evidence]) > 0.7
    assert decoder.weak
    readings, events = session(decoder, evidence)
    assert codes(events) == ["beats_chance"]
    assert decoder.state().running.auc == pytest.approx(auc(evidence, readings), abs=0.04)


@pytest.mark.parametrize("given", [False, True])
def test_data_overrules_what_it_started_from(model, given):
    evidence = trials(700, seed=2, effect=-12, site="Oz", latency=0.24)
    readings, _ = session(Decoder(CAP, model if given else None, adapt=True), evidence)
    assert auc(evidence[-200:], readings[-200:]) > 0.8


def test_a_trial_is_predicted_before_its_reward_is_used():
    evidence = trials(60, effect=8)
    swapped = [*evidence[:-1], replace(evidence[-1], positive=not evidence[-1].positive)]
    assert session(Decoder(CAP), evidence)[0] == session(Decoder(CAP), swapped)[0]


def test_on_noise_it_stays_weak_and_near_the_base_rate():
    decoder = Decoder(CAP)
    readings, events = session(decoder, trials(400, effect=0, wins=0.75))
    assert decoder.weak
    assert events == []
    assert np.abs(chances(readings[-150:]) - 0.75).mean() < 0.08


@pytest.mark.parametrize("wins", [0.5, 0.15])
def test_probabilities_mean_what_they_say(wins):
    decoder, unseen = Decoder(CAP, fit(trials(400, effect=6, wins=wins))), trials(2000, seed=1, effect=6, wins=wins)
    given = chances([decoder.read(trial.epoch) for trial in unseen])
    misses = np.bincount((given * 10).astype(int), [trial.positive for trial in unseen] - given)
    assert given.std() > 0.1
    assert np.abs(misses).sum() / len(unseen) < 0.05


def test_the_sd_of_magnitude_covers(model):
    decoder, unseen = Decoder(CAP, model), trials(1000, seed=1, effect=8, size_effect=14)
    found = [decoder.read(trial.epoch).magnitude for trial in unseen]
    misses = np.array([(trial.abs_rpe - each.abs_rpe) / each.sd for trial, each in zip(unseen, found, strict=True)])
    assert found[0].sd < 0.9 * np.std([trial.abs_rpe for trial in unseen])
    assert misses.std() == pytest.approx(1, abs=0.1)
    assert np.mean(np.abs(misses) < 1.96) > 0.93


@pytest.mark.parametrize("size_effect", [1e-9, 14])
def test_magnitude_is_weak_until_it_beats_chance_itself(size_effect):
    evidence = trials(300, effect=12, size_effect=size_effect)
    evidence = [replace(trial, abs_rpe=trial.abs_rpe / 2 + 0.4 * trial.positive) for trial in evidence]
    learned, fixed = (session(Decoder(CAP, model), evidence)[0] for model in (None, fit(evidence)))
    assert learned[20].magnitude.weak
    assert learned[-1].magnitude.weak == fixed[0].magnitude.weak == (size_effect < 1)


def test_drift_is_reported_when_the_effect_goes_and_not_before(model):
    decoder = Decoder(CAP, model)
    assert session(decoder, trials(500, seed=1, effect=8))[1] == []
    assert "drift" in codes(session(decoder, trials(200, seed=2, effect=0))[1])


@pytest.mark.parametrize("adapt", [False, True])
@pytest.mark.parametrize("fault", [np.nan, 0, 200], ids=["dead", "flat", "noisy"])
def test_a_failing_channel_is_named_and_decoding_goes_on(model, fault, adapt):
    decoder, evidence, draw = Decoder(CAP, model, adapt=adapt), trials(200, seed=1, effect=8), np.random.default_rng(0)
    intact = auc(evidence[:150], [decoder.read(trial.epoch) for trial in evidence[:150]])
    for trial in evidence[:150]:
        trial.background[:, CAP.index("FCz")] = fault * draw.normal(size=len(trial.background))
    readings, events = session(decoder, evidence)
    assert [(event.code, event.channel) for event in events] == [("bad_channel", "FCz"), ("channel_back", "FCz")]
    assert auc(evidence[:150], readings[:150]) > intact - 0.04 > 0.65
    assert {reading.rewp_uv for reading in readings[5:150]} == {None}
    assert readings[-1].rewp_uv is not None


def test_an_artifact_is_rejected_with_its_reason(model):
    epoch = trials(1)[0].epoch
    epoch[:, 6:11] += np.random.default_rng(0).normal(0, 150, (len(epoch), 5))
    reading = Decoder(CAP, model).read(epoch)
    assert reading.reason.startswith("artifact")
    assert (reading.valence, reading.magnitude, reading.components, reading.rewp_uv) == (None,) * 4


def test_channels_are_matched_by_name(model):
    epoch, names = trials(1)[0].epoch, [f"EEG {name.upper()}-Ref" for name in ["T7", *CAP][::-1]]
    reordered = Decoder(names, model).read(np.column_stack([epoch[:, 0], epoch])[:, ::-1])
    assert reordered.valence.p_positive == pytest.approx(Decoder(CAP, model).read(epoch).valence.p_positive)
    with pytest.raises(InputError, match="lacks: Fp1, Fp2"):
        Decoder(CAP[2:], model)


def test_what_a_session_learned_can_be_saved_and_used():
    decoder, epoch = Decoder(CAP), trials(1, seed=1)[0].epoch
    session(decoder, trials(150, effect=8))
    saved = Model.from_bytes(decoder.to_model().to_bytes())
    assert (saved.quality.trials, saved.quality.weak) == (150, False)
    assert Decoder(CAP, saved).read(epoch) == decoder.read(epoch)
