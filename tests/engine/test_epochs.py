import numpy as np
import pytest
from scipy import signal

from rewp.decoders.epoch import STEP, bin_times
from rewp.engine.buffer import binned_signal
from rewp.engine.filters import sections
from rewp.engine.marker import Marker
from support.signals import START, drive, make_engine, noise, of_type, regular, task_markers


def evidence_of(eeg, rate, onsets):
    seen = []
    names = [f"E{i}" for i in range(eeg.shape[1])]
    engine = make_engine(rate, names, decode=False, observer=lambda _, evidence: seen.append(evidence))
    drive(engine, eeg, regular(eeg, rate), [Marker("31", START + onset) for onset in onsets])
    return seen


def gain(rate, frequency):
    _, response = signal.freqz_sos(sections(rate), [frequency], fs=rate)
    return abs(response[0] * (1 - np.exp(-2j * np.pi * frequency / rate)) ** 2)


@pytest.mark.parametrize("rate", [128, 250, 1000, 4096])
def test_the_filter_keeps_the_band_and_removes_drift_and_both_mains(rate):
    assert all(0.95 < gain(rate, frequency) < 1.01 for frequency in (2, 5, 12))
    assert gain(rate, 0.02) < 0.02
    assert max(gain(rate, 50), gain(rate, 60)) < 1e-6


@pytest.mark.parametrize("rate", [128, 160, 256, 500.5, 1000, 4096])
def test_a_wave_lands_in_the_same_bins_at_any_rate_and_offset(rate):
    times, onset = np.arange(round(30 * rate)) / rate, round(25 * rate) / rate
    wave = 20 * np.exp(-0.5 * ((times - onset - 0.25) / 0.03) ** 2)
    hum = 2 * np.sin(2 * np.pi * 50 * times)
    (evidence,) = evidence_of((4200 + wave + hum + 0.01 * noise(30, rate, 1)[:, 0])[:, None], rate, [onset])
    assert evidence.epoch.shape == (58, 1)
    assert bin_times(0.38)[evidence.epoch.argmax()] == pytest.approx(0.255)
    assert evidence.epoch.max() == pytest.approx(17.6, abs=0.6)
    assert np.abs(evidence.epoch[:30]).max() < 0.4


def test_nothing_after_the_horizon_reaches_an_epoch():
    eeg = noise(6)
    changed = eeg.copy()
    changed[round(3.38 * 250) + 1 :] += 500
    assert np.array_equal(evidence_of(eeg, 250, [3])[0].epoch, evidence_of(changed, 250, [3])[0].epoch)


def test_backgrounds_join_into_the_continuous_signal():
    eeg = noise(30, 256)
    seen = evidence_of(eeg, 256, [1, 2.3, 2.9, 6, 20])
    joined = np.concatenate([evidence.background for evidence in seen[:4]])
    assert len(joined) == pytest.approx(6.38 / STEP, abs=1)
    np.testing.assert_allclose(joined, binned_signal(256, [eeg])[: len(joined)], atol=1e-3)


@pytest.mark.parametrize(("channels", "rate"), [(1, 128), (2, 250), (256, 4096)])
def test_from_one_channel_to_the_most(channels, rate):
    eeg = noise(5, rate, channels)
    names = ["FCz", *(f"E{i}" for i in range(1, channels))]
    events = drive(make_engine(rate, names), eeg, regular(eeg, rate), task_markers([2, 3, 4]), [rate])
    assert [0 < trial["valence"]["p_positive"] < 1 for trial in of_type(events, "trial")] == [True] * 3


def test_events_come_with_the_very_sample_that_completes_them():
    eeg, engine, counts = noise(3, 1000), make_engine(1000), {}
    stamps = regular(eeg, 1000)
    engine.receive(eeg[:0], stamps[:0], [Marker("31", START + 2)])
    for at in range(len(eeg)):
        engine.receive(eeg[at : at + 1], stamps[at : at + 1])
        counts |= {event.type: at for event in engine.events()}
    assert (counts["early"], counts["trial"]) == (2260, 2380)
