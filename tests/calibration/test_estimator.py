"""The decoder inside scikit-learn."""

import pickle

import mne
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from rewp.calibration.estimator import RewardDecoder
from rewp.common.errors import InputError
from support.feedback_runs import FeedbackRun

CHANNELS = ["Fz", "FCz", "Cz"]


@pytest.fixture(scope="module")
def epochs(tmp_path_factory):
    run = FeedbackRun(CHANNELS, trials=120, effect=8, noise=5)
    raw = mne.io.read_raw(run.save(tmp_path_factory.mktemp("run")), verbose="error")
    events = np.column_stack([np.round(run.onsets * run.rate), 0 * run.wins, run.wins + 1]).astype(int)
    return mne.Epochs(raw, events, tmin=-0.2, tmax=0.6, preload=True, verbose="error")


def test_epochs_and_arrays_in_either_unit_give_the_same(epochs):
    y, described = epochs.events[:, 2], {"sfreq": 128, "tmin": epochs.tmin, "ch_names": CHANNELS}
    expected = cross_val_score(RewardDecoder(), epochs, y, scoring="roc_auc", error_score="raise")
    assert expected.mean() > 0.8
    for X in (epochs.get_data(), 1e6 * epochs.get_data() + 5000):
        assert cross_val_score(RewardDecoder(**described), X, y, scoring="roc_auc") == pytest.approx(expected)


def test_it_can_be_searched_and_pickled_with_any_labels_and_no_baseline(epochs):
    X, y = epochs.copy().crop(0).get_data(), np.where(epochs.events[:, 2] == 2, "win", "loss")
    search = GridSearchCV(RewardDecoder(sfreq=128, tmin=0), {"horizon": [0.26, 0.38]}, cv=3, error_score="raise").fit(
        X, y
    )
    assert search.best_params_ == {"horizon": 0.38}
    assert np.mean(pickle.loads(pickle.dumps(search)).predict(X) == y) > 0.75


def test_it_learns_magnitude_and_gives_an_artifact_the_base_rate(epochs):
    X, draw = 1e6 * epochs.get_data(), np.random.default_rng(0)
    sizes = draw.random(len(X))
    X[:, 2] += 25 * sizes[:, None] * np.exp(-0.5 * ((epochs.times - 0.32) / 0.04) ** 2)
    decoder = RewardDecoder(sfreq=128, ch_names=CHANNELS).fit(X[:80], epochs.events[:80, 2], abs_rpe=sizes[:80])
    assert np.corrcoef(decoder.predict_magnitude(X[80:]), sizes[80:])[0, 1] > 0.5
    X[0] += draw.normal(0, 300, X[0].shape)
    assert decoder.predict_proba(X)[0, 1] == decoder.quality_.base_rate


def test_bad_input_names_its_cause(epochs):
    y = epochs.events[:, 2]
    with pytest.raises(NotFittedError):
        RewardDecoder().predict(epochs)
    for X, labels, message in [
        (epochs.get_data(), y, "sfreq"),
        (epochs.copy().crop(0, 0.3), y, "must cover 0 to 0.38"),
        (epochs, np.arange(len(y)) % 3, "3 classes"),
    ]:
        with pytest.raises(InputError, match=message):
            RewardDecoder().fit(X, labels)
