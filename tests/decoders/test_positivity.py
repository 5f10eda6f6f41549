"""The reward positivity of single trials: its settings, and that they hold for a whole session."""

import numpy as np
import pytest

from rewp import decode
from rewp.calibration.summary import describe
from rewp.common.errors import InputError
from rewp.decoders.decoder import Decoder
from rewp.schema.neural import RewpSettings
from rewp.streams.marker_file import read_setup
from rewp.streams.simulator.files import write_simulation
from support.heads import CAP, fit, session, trials

OWN = RewpSettings(sites=["Fz", "Cz"], window=(0.24, 0.34), reference=["Oz"])


def by_hand(epoch, sites, reference, start_ms, end_ms, names=CAP):
    wave = epoch[:, [names.index(site) for site in sites]].mean(axis=1)
    wave = wave - (epoch[:, [names.index(site) for site in reference]].mean(axis=1) if reference else 0)
    each_ms = np.repeat(wave, 10)
    return pytest.approx(each_ms[200 + start_ms : 200 + end_ms].mean() - each_ms[:200].mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("last_two", "reference"),
    [(["TP9", "TP10"], ["TP9", "TP10"]), (["LM", "RM"], ["LM", "RM"]), (["TP9", "T8"], [])],
)
def test_by_default_it_is_fcz_against_a_whole_pair_of_mastoids(last_two, reference):
    names, epoch = CAP[:-2] + last_two, trials(1)[0].epoch
    assert Decoder(names).read(epoch).rewp_uv == by_hand(epoch, ["FCz"], reference, 275, 325, names)


def test_the_window_does_not_follow_the_effect():
    decoder, made = Decoder(CAP), trials(60, effect=15, latency=0.25)
    before = decoder.state().rewp
    readings, _ = session(decoder, made)
    assert decoder.state().rewp == before == fit(made).quality.rewp
    assert readings[-1].rewp_uv == by_hand(made[-1].epoch, ["FCz"], ["TP9", "TP10"], 275, 325)


def test_a_model_records_its_settings_and_a_session_may_overrule_them():
    model, epoch = fit(trials(40), rewp=OWN), trials(1, seed=1)[0].epoch
    assert "Fz and Cz, 240 to 340 ms, against Oz" in describe(model.quality)
    assert Decoder(CAP, model).read(epoch).rewp_uv == by_hand(epoch, ["Fz", "Cz"], ["Oz"], 240, 340)
    average = Decoder(CAP, model, rewp=RewpSettings(reference="average"))
    assert average.read(epoch).rewp_uv == by_hand(epoch, ["FCz"], CAP, 275, 325)
    assert Decoder(CAP, model, rewp=Decoder(CAP).rewp_settings).state().rewp == Decoder(CAP).state().rewp


@pytest.mark.parametrize(("dead", "measured"), [("TP9", False), ("FCz", False), ("C3", True)])
def test_it_is_not_taken_from_a_channel_that_was_filled_in(dead, measured):
    epoch = trials(1)[0].epoch
    epoch[:, CAP.index(dead)] = np.nan
    reading = Decoder(CAP).read(epoch)
    assert (reading.interpolated, reading.rewp_uv is not None) == ([dead], measured)


def test_a_window_past_the_horizon_is_explained():
    readings, events = session(Decoder(CAP, rewp=RewpSettings(window=(0.3, 0.45))), trials(3))
    assert readings[0].rewp_uv is None
    assert [(event.code, "later horizon" in event.message) for event in events] == [("no_rewp", True)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('sites = "CPz"', "names 'CPz', which is not among"),
        ('reference = "FCz"', "same channels"),
        ("window = [250, 350]", r"give \[0.25, 0.35\]"),
        ("window = [0.35, 0.25]", "a start and an end"),
        ('site = "FCz"', "site"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(tmp_path, table, message):
    (path := tmp_path / "markers.toml").write_text(f"[rewp]\n{table}", encoding="utf-8")
    with pytest.raises(InputError, match=message):
        Decoder(CAP, rewp=read_setup(path).rewp)


def test_decoding_a_recording_takes_the_marker_files_settings(tmp_path):
    runs, markers = write_simulation(tmp_path, runs=1, trials=4, channels=4, rate=128), tmp_path / "markers.toml"
    text, found = markers.read_text(encoding="utf-8"), []
    for site, reference in (("Fz", "Pz"), ("Pz", "Fz")):
        markers.write_text(f'{text}\n[rewp]\nsites = "{site}"\nreference = "{reference}"', encoding="utf-8")
        found.append([event.rewp_uv for event in decode(runs, markers) if event.type == "trial"])
    assert found[0] == pytest.approx(-np.array(found[1]))
    assert np.abs(found[0]).min() > 0
