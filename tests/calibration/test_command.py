"""`rewp calibrate` on simulated recordings."""

import json

import pytest
from sklearn.metrics import roc_auc_score

from rewp.calibration.calibrate import calibrate
from rewp.decoders.decoder import Decoder
from rewp.engine.engine import Engine
from rewp.learning.participant import ParticipantModel
from rewp.streams.marker_file import read_setup
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from rewp.streams.simulator.files import write_simulation
from support.command import decode, rewp


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_simulation(folder := tmp_path_factory.mktemp("runs"), runs=2, trials=100, effect=2)
    rewp("calibrate", "run-1.vhdr", "--markers", "markers.toml", "-o", "first.rewp", cwd=folder)
    return folder


def calibrate_second(folder, *options, **settings):
    return rewp("calibrate", "run-2.vhdr", "--markers", "markers.toml", *options, cwd=folder, **settings)


def test_priors_eyes_horizon_and_figure(folder):
    (folder / "second").write_bytes((folder / "first.rewp").read_bytes())
    options = "--prior", "first.rewp", "second", "--eyes", "eyes.vhdr", "--horizon", 0.5, "--figure", "summary.png"
    quality = json.loads(calibrate_second(folder, *options, "--json", "-o", "long.rewp").stdout)
    assert (quality["priors"], quality["horizon"], quality["weak"], quality["simulated"]) == (2, 0.5, False, True)
    assert "cued" in quality["eyes"]
    assert (folder / "summary.png").read_bytes().startswith(b"\x89PNG")
    trials = decode(folder / "run-1.vhdr", "--markers", folder / "markers.toml", "--model", folder / "long.rewp")
    assert sum(trial["magnitude"] is not None for trial in trials) > 90


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "run-1.eeg"], "is not a model, so it is not overwritten"),
        (["-o", "absent/m.rewp"], "no folder absent"),
        (["-o", "m.rewp", "--figure", "summary.doc"], "must end in .png"),
        (["-o", "m.png", "--figure", "m.png"], "would overwrite the model"),
        (["-o", "m.rewp", "--horizon", 380], "For 380 ms, give 0.38"),
        (["-o", "m.rewp", "--prior", "markers.toml"], "not a rewp model"),
    ],
)
def test_bad_options_name_their_cause_and_change_nothing(folder, options, message):
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    done = calibrate_second(folder, *options, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == before


def test_labels_that_the_map_lacks_are_named(folder, tmp_path):
    lines = ['"S 31" = { event = "feedback", reward = 1 }', '"S 30" = { event = "feedback", reward = 0 }']
    for count, stream, label in ((1, "stderr", "S 30"), (2, "stdout", "S 20")):
        (path := tmp_path / "map.toml").write_text("\n".join(["[markers]", *lines[:count]]), encoding="utf-8")
        done = rewp("calibrate", folder / "run-1.vhdr", "--markers", path, "-o", tmp_path / "m.rewp", check=False)
        assert f"'Stimulus/{label}'" in " ".join(getattr(done, stream).split())


def unseen_auc(folder, cued=False, learns=False, **person):
    """The AUC on the last two of four runs, and the model from the first two."""
    runs = open_runs(write_simulation(folder, runs=4, trials=150, rate=128, **person))
    marker_map = read_setup(folder / "markers.toml").marker_map
    model = calibrate(runs[:2], marker_map, eyes=open_runs([folder / "eyes.vhdr"])[0] if cued else None)
    decoder = Decoder(runs[0].channels, None if learns else model)
    engine = Engine(128, runs[0].channels, marker_map, decoder=decoder, participant=ParticipantModel(rewards=[0, 1]))
    trials = [event for event in play(engine, runs[2:]) if event.type == "trial" and event.valence]
    assert len(trials) > 270
    return roc_auc_score([t.reward > 0 for t in trials], [t.valence.p_positive for t in trials]), model.quality


LOPSIDED = {"blinks_after_win": 0.05, "blinks_after_loss": 0.8}


@pytest.mark.parametrize("how", [{}, {"cued": True}, {"learns": True}], ids=str)
def test_blinks_after_losses_create_no_effect(tmp_path, how):
    auc, quality = unseen_auc(tmp_path, effect=0, **how, **LOPSIDED)
    assert auc == pytest.approx(0.5, abs=0.08)
    assert quality.weak
    assert any("Blinks follow" in warning for warning in quality.warnings)


def test_blinks_after_losses_hide_no_effect(tmp_path):
    clean, _ = unseen_auc(tmp_path / "clean", blinks_after_win=0, blinks_after_loss=0)
    blinking, _ = unseen_auc(tmp_path / "blinking", **LOPSIDED)
    assert clean > 0.62
    assert blinking - 0.5 > 0.75 * (clean - 0.5)
