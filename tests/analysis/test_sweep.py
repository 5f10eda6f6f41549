import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rewp.analysis.conditions import COMPARISONS, GROUPS
from rewp.analysis.philiastides.components import components
from rewp.analysis.philiastides.discrimination import Curve, curves, peaks, pool_discrimination
from rewp.analysis.philiastides.sweep import CENTRES, SPAN, WINDOWS, fit_sweep, score_sweep, window_edges
from rewp.analysis.preprocessing.epochs import Epochs, samples_before
from rewp.decoders.chance import Stretches

SIGNS = np.array([comparison.signs(GROUPS) for comparison in COMPARISONS.values()])
TWO_CLASSES = np.array([[-1, 1]])


def noise(rng, trials, channels, rate):
    shape = trials, channels, window_edges(rate)[-1]
    return (rng.normal(size=(channels, channels)) @ lfilter([1], [1, -0.8], rng.normal(size=shape))).astype(np.float32)


def bump(rate, at):
    return np.exp(-0.5 * (((np.arange(window_edges(rate)[-1]) - samples_before(rate)) / rate - at) / 0.02) ** 2)


def average_reference(epochs):
    epochs -= epochs.mean(axis=1, keepdims=True)


def artefacts(epochs):
    epochs[::17, 0] *= 60


def dead_and_offset_channels(epochs):
    epochs[:, 1], epochs[:, 2] = 0, epochs[:, 2] + 300


@pytest.mark.parametrize("spoil", [average_reference, artefacts, dead_and_offset_channels])
def test_filters_and_az_are_those_of_scikit_learn(spoil):
    rng, rate, group = np.random.default_rng(0), 160, np.arange(160) % 4
    epochs = noise(rng, len(group), 6, rate)
    epochs[group > 1, 3] += 4 * bump(rate, 0.3)
    spoil(epochs)
    swept, edges = fit_sweep(epochs, rate, group, SIGNS), window_edges(rate)
    swept_az, _ = score_sweep(epochs, rate, swept)
    for comparison, fold, window in zip(range(6), (0, 3, 7, 10, 15, 19), (95, 0, 94, 240, 161, 96), strict=True):
        classes, held_out = SIGNS[comparison][group], swept.tested[fold]
        samples = epochs[:, :, edges[window] : edges[window + SPAN]].transpose(0, 2, 1).astype(float)
        train, test = ~held_out & (classes != 0), held_out & (classes != 0)
        x, y = samples[train].reshape(-1, 6), np.repeat(classes[train], samples.shape[1])
        model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(x, y)
        ours, theirs = x @ swept.weights[comparison, fold, window], x @ model.coef_[0]
        assert np.std(ours - theirs) < 0.02 * np.std(theirs)
        az = roc_auc_score(classes[test], samples[test].mean(axis=1) @ model.coef_[0])
        assert swept_az[comparison, fold, window] == pytest.approx(az, abs=0.0051)


def test_classes_that_separate_with_fewer_samples_than_channels():
    rng, positive = np.random.default_rng(1), np.arange(16) % 2
    epochs = noise(rng, 16, 48, 100)
    epochs[positive == 1] += 200 * bump(100, 0.3)
    swept = fit_sweep(epochs, 100, positive, TWO_CLASSES)
    assert np.isfinite(swept.weights).all()
    assert score_sweep(epochs, 100, swept)[0][0, :, list(CENTRES).index(0.3)].mean() > 0.9


def test_threads_change_nothing_and_every_trial_is_held_out_ten_times():
    group = np.arange(50) % 2
    epochs = noise(np.random.default_rng(2), 50, 32, 100)
    one, two = (fit_sweep(epochs, 100, group, TWO_CLASSES, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.weights, two.weights)
    assert (one.tested.sum(axis=0) == 10).all()
    assert score_sweep(epochs, 100, one)[1].shape == (1, 2000, WINDOWS)


@pytest.mark.parametrize("rate", [100, 128, 250, 256.03, 1000])
def test_a_peak_is_named_by_its_windows_centre_at_any_rate(rate):
    rng, positive = np.random.default_rng(3), np.arange(200) % 2
    epochs = rng.normal(size=(200, 1, window_edges(rate)[-1])).astype(np.float32) * np.sqrt(rate / 100)
    epochs[positive == 1] += 1.3 * bump(rate, 0.32)
    found = peaks(pool_discrimination([swept(epochs, rate, positive)[1]]))
    assert found["late_valence"]["latency"] == pytest.approx(0.32, abs=0.0151)
    assert found["late_valence"]["significant"] and not found["early_valence"]["significant"]
    assert found["late_magnitude"] is None


@pytest.mark.parametrize(("early", "latency", "on_slope"), [(0.12, 0.21, False), (0, 0.26, True)])
def test_an_early_summit_is_preferred_to_the_late_components_flank(early, latency, on_slope):
    az = 0.5 + early * np.exp(-(((CENTRES - 0.21) / 0.02) ** 2)) + 0.3 * np.exp(-(((CENTRES - 0.29) / 0.035) ** 2))
    null = np.random.default_rng(0).normal(0, 0.02, (2000, len(az)))
    peak = peaks(pool_discrimination([{"valence": Curve(az, null, (50, 50))}]))["early_valence"]
    assert (peak["latency"], peak["on_slope"], peak["significant"]) == (latency, on_slope, True)


def swept(data, rate, positive):
    """The held-out components and the Az curves of valence."""
    epochs = Epochs(data, rate, [f"Ch{at}" for at in range(data.shape[1])], np.arange(len(data)))
    filters = fit_sweep(data, rate, positive, TWO_CLASSES)
    return components(epochs, ["valence"], filters), curves(epochs, ["valence"], filters, {"valence": 0 * positive})


@pytest.fixture(scope="module")
def noise_only():
    rng, positive = np.random.default_rng(4), (np.arange(60) % 3 > 0).astype(int)
    return positive, *zip(*(swept(noise(rng, 60, 3, 100), 100, positive) for _ in range(16)), strict=True)


def test_noise_passes_the_corrected_threshold_in_nobody_nor_in_their_mean(noise_only):
    *_, people = noise_only
    for some in [*([person] for person in people), people]:
        result = pool_discrimination(some)["comparisons"]["valence"]
        assert not len(result["significant_spans"])
        assert not any(peak["significant"] for peak in result["peaks"].values())
        assert result["threshold"] > result["peaks"]["late"]["threshold"] > result["threshold_uncorrected"]
    alone = pool_discrimination(people[:1])["comparisons"]["valence"]["threshold_uncorrected"]
    # Chance for a mean of independent people narrows with the root of their number.
    assert result["threshold_uncorrected"] - 0.5 == pytest.approx((alone - 0.5) / np.sqrt(len(people)), rel=0.15)


def test_held_out_amplitudes_of_noise_say_nothing_of_the_class(noise_only):
    positive, people, _ = noise_only
    amplitudes = np.array([component.held_out for person in people for component in person.values()])
    # Had the window been chosen on the test trials, this would be about 0.5.
    assert abs(amplitudes[:, positive == 1].mean() - amplitudes[:, positive == 0].mean()) < 0.17


def test_the_forward_model_is_the_planted_pattern_not_the_filter():
    rng, positive = np.random.default_rng(5), np.arange(200) % 2
    data, pattern = noise(rng, 200, 5, 100), np.array([2.0, 1, 0, -1, 0])
    data[positive == 1] += 6 * np.outer(pattern, bump(100, 0.32))
    found, _ = swept(data, 100, positive)
    assert found["valence", "late"].forward_model @ pattern / np.linalg.norm(pattern) > 0.97


def test_az_within_stretches_is_that_of_calibration_even_in_pieces(monkeypatch):
    monkeypatch.setattr("rewp.analysis.philiastides.sweep.TRIALS_AT_ONCE", 80)
    rng = np.random.default_rng(6)
    epochs, positive, stretches = noise(rng, 160, 2, 100), rng.integers(2, size=160), Stretches.of(np.arange(160) // 20)
    filters = fit_sweep(epochs, 100, positive, TWO_CLASSES, stretches.index)
    az, null = score_sweep(epochs, 100, filters, stretches.index[None])
    scores = epochs[:, :, 50:55].mean(axis=2) @ filters.weights[0, 3, list(CENTRES).index(0.325)]
    labels = np.where(filters.tested[3], positive, np.nan)
    assert az[0, 3, list(CENTRES).index(0.325)] == pytest.approx(stretches.auc(scores, labels), abs=1e-5)
    assert null[0, 300:400].var() == pytest.approx(stretches.null_variance(labels), rel=0.15)
