"""The default method on made-up trials whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from rewp.calibration.screening import screen
from rewp.decoders.decoder import Decoder
from rewp.decoders.epoch import DEFAULT_HORIZON, EARLY_BINS, bin_times
from rewp.decoders.matched_filter.method import METHOD
from rewp.decoders.matched_filter.noise import Noise
from rewp.decoders.matched_filter.variability import variability
from rewp.decoders.methods.protocol import Fold, Method
from rewp.decoders.model_file import Model
from rewp.decoders.montage import Montage
from support.heads import CAP, auc, fit, session, trials

TIMES = bin_times(DEFAULT_HORIZON)


def with_theta(made, microvolts):
    """Add a burst of 7 Hz at FCz to each loss. Its phase is random, so the mean response does not hold it."""
    draw, site = np.random.default_rng(len(made)), Montage(CAP).around("FCz", 0.06)
    for trial in made:
        burst = np.exp(-0.5 * ((TIMES - 0.28) / 0.08) ** 2) * np.cos(2 * np.pi * (7 * TIMES + draw.random()))
        trial.epoch[:] += microvolts * (not trial.positive) * np.outer(burst, site)
    return made


def summed(made):
    screened = screen(made, CAP, DEFAULT_HORIZON, None)
    return replace(screened.state, sums=screened.trials.sums(np.arange(len(made)))), screened.trials


def test_induced_theta_is_decoded_after_calibration_and_without_one():
    model = Model.from_bytes(fit(with_theta(trials(150, effect=0), 16)).to_bytes())
    unseen = with_theta(trials(200, seed=1, effect=0), 16)
    assert not model.quality.weak
    assert auc(unseen, [*map(Decoder(CAP, model).read, (trial.epoch for trial in unseen))]) > 0.8
    assert auc(unseen[100:], session(Decoder(CAP), unseen)[0][100:]) > 0.7


def test_power_gets_no_weight_where_it_tells_nothing():
    assert METHOD.fit(*summed(trials(300, effect=8))).features() == "the waveform 100%, induced theta power 0%"


def test_the_quick_validation_gives_the_scores_of_a_real_fit():
    state, clean = summed(with_theta(trials(120, effect=8, size_effect=14), 10))
    train, test = np.arange(90), np.arange(90, 120)
    fold = Fold(replace(state, sums=clean.sums(train)), clean, train, test, np.arange(120)[None], early=True)
    assert METHOD.score_fold(fold) == pytest.approx(Method.score_fold(METHOD, fold), abs=1e-3)


@pytest.mark.parametrize("spread", [0, 10])
def test_variability_finds_a_component_whose_size_varies_and_nothing_else(spread):
    made = trials(400, effect=0)
    wave = np.outer(np.exp(-0.5 * ((TIMES - 0.3) / 0.03) ** 2), Montage(CAP).around("Pz", 0.06))
    state, clean = summed(made)
    features = Noise(state).features(DEFAULT_HORIZON)
    sizes = spread * np.random.default_rng(1).normal(size=len(made))
    found = features.of(variability(features, clean.epochs + sizes[:, None, None] * wave))
    assert np.count_nonzero(found.any(axis=1)) == bool(spread)
    if spread:
        assert abs(np.corrcoef(found[0], features.of(wave))[0, 1]) > 0.8


def test_the_noise_is_white_in_the_features_at_both_horizons():
    state, _ = summed(trials(300, effect=0))
    unseen = np.array([trial.epoch for trial in trials(600, seed=1, effect=0)])
    for horizon, bins in ((DEFAULT_HORIZON, len(TIMES)), (0.26, EARLY_BINS)):
        covariance = np.cov(Noise(state).features(horizon).of(unseen[:, :bins]).T)
        assert np.abs(covariance - np.eye(len(covariance))).max() < 0.3
