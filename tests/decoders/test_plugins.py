"""Decoding methods from outside the package."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rewp.calibration.summary import describe
from rewp.common.errors import InputError
from rewp.decoders.decoder import Decoder
from rewp.decoders.methods import METHODS
from rewp.decoders.methods.protocol import Method, Scorer
from rewp.decoders.model_file import Model
from rewp.streams.simulator.files import write_simulation
from support.command import install_plugin, rewp
from support.heads import auc, chances, fit, session, trials
from support.server import Server

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins" / "xdawn.py"
CHANNELS = ["Fz", "FCz", "Cz"]


def test_the_pyriemann_example_is_calibrated_by_the_command_and_over_rest_and_runs_live(tmp_path):
    installed = install_plugin(tmp_path / "site", "rewp.decoders", "xdawn", EXAMPLE, "PIPELINE")
    write_simulation(tmp_path, runs=2, trials=60, channels=32, rate=128, effect=5)
    options = "--markers", "markers.toml", "--method", "xdawn", "-o", "xdawn.rewp", "--json"
    quality = json.loads(rewp("calibrate", "run-1.vhdr", *options, cwd=tmp_path, env=os.environ | installed).stdout)
    assert (quality["method"], quality["weak"]) == ("xdawn", False)
    assert [each["method"] for each in quality["compared"] if each["valence"] > 0.7] == ["default", "paper"]
    with np.load(tmp_path / "xdawn.rewp", allow_pickle=False) as members:
        assert {members[name].dtype.kind for name in members if name != "model.json"} == {"f"}

    with Server(tmp_path / "data", env=installed) as server:
        first, second = (server.upload(tmp_path / "markers.toml", *tmp_path.glob(f"run-{n}.*"))["id"] for n in (1, 2))
        job = server.call("POST", "/v1/calibrations", {"recordings": [first], "method": "xdawn"})
        done = server.finished("calibrations", job)
        assert done["quality"]["valence"]["auc"] == pytest.approx(quality["valence"]["auc"])
        live = server.events(server.open(eeg={"recording": second, "speed": 1000}, model=done["model"]))
        read = [event for event in live if event["type"] == "trial" and event["status"] == "ok"]
        assert len(read) > 50
        assert roc_auc_score([t["reward"] for t in read], [t["valence"]["evidence"] for t in read]) > 0.7
        assert read[0]["magnitude"]
        assert any(event["type"] == "early" and event["valence"] for event in live)

        answer = server.api.post("/v1/calibrations", json={"recordings": [first], "method": "xdawn:PIPELINE"})
        assert answer.is_client_error
        assert "default, paper, xdawn" in answer.json()["detail"]
        job = server.call("POST", "/v1/calibrations", {"recordings": [second], "priors": [done["model"]]})
        assert server.finished("calibrations", job)["quality"]["priors"] == 1

    with pytest.raises(InputError, match=r"no decoding method 'xdawn'.*install the plug-in"):
        Model.load(tmp_path / "xdawn.rewp")


@pytest.fixture
def register(monkeypatch):
    """Make an object the plug-in `mine` in this process."""
    find = type(METHODS).__getitem__

    def add(plug_in):
        monkeypatch.setattr(
            type(METHODS), "__getitem__", lambda self, name: plug_in if name == "mine" else find(self, name)
        )

    return add


def at_fcz(channels):
    pick = FunctionTransformer(lambda epochs: epochs[:, channels.index("FCz"), -12:-4])
    return make_pipeline(pick, LogisticRegression())


@pytest.mark.parametrize(
    "plug_in",
    [make_pipeline(StandardScaler(), LogisticRegression(C=0.01)), ExtraTreesClassifier(10), at_fcz],
    ids=["takes rows", "random, with probabilities only", "made from the channels' names"],
)
def test_a_scikit_learn_classifier_decodes_alike_at_every_load(register, plug_in):
    register(plug_in)
    model = fit(trials(100, channels=CHANNELS, effect=25), CHANNELS, method="mine")
    unseen = trials(40, seed=1, channels=CHANNELS, effect=25)
    loaded = Model.from_bytes(model.to_bytes())
    first, second = ([*map(Decoder(CHANNELS, each).read, (t.epoch for t in unseen))] for each in (model, loaded))
    assert auc(unseen, first) > 0.8
    assert first == second
    assert first[0].magnitude is None
    assert "default, AUC" in describe(model.quality)


def test_a_pipeline_adapts_and_saves_what_it_has_learned(register):
    register(at_fcz)
    decoder = Decoder(CHANNELS, fit(trials(30, channels=CHANNELS, effect=-8), CHANNELS, method="mine"), adapt=True)
    later = trials(160, seed=1, channels=CHANNELS, effect=25)
    readings, _ = session(decoder, later)
    assert auc(later[:15], readings[:15]) < 0.5 < 0.85 < auc(later[-50:], readings[-50:])
    with np.load(io.BytesIO(decoder.to_model().to_bytes())) as members:
        assert len(members["method/epochs"]) == 190


class Loudness(Method, Scorer):
    """A method of its own that is not linear: the log variance of FCz, less its mean."""

    def __init__(self, usual=0.0):
        self.usual = usual

    def shapes(self, channels, bins):
        return {"usual": ()}

    def fit(self, state, trials):
        return Loudness(np.log(trials.epochs[:, :, 1].var(axis=1)).mean())

    def restore(self, state, arrays):
        return Loudness(float(arrays["usual"]))

    def scores(self, epoch):
        return self.early_score(epoch), None

    def early_score(self, epoch):
        return float(np.log(epoch[:, 1].var()) - self.usual)

    def to_arrays(self):
        return {"usual": np.array(self.usual)}


def test_a_method_need_not_be_linear_or_a_pipeline(register):
    register(Loudness)
    made = trials(160, channels=CHANNELS, effect=0)
    for trial in made:
        trial.epoch[:] *= 1.6 if trial.positive else 1
    model = Model.from_bytes(fit(made[:100], CHANNELS, method="mine").to_bytes())
    readings = [Decoder(CHANNELS, model).read(trial.epoch) for trial in made[100:]]
    assert auc(made[100:], readings) > 0.8
    assert chances(readings).max() > 0.8


class NotANumber(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize("plug_in", ["text", StandardScaler(), NotANumber(), LogisticRegression(C=-1)], ids=repr)
def test_a_faulty_plug_in_is_named(register, plug_in):
    register(plug_in)
    with pytest.raises(InputError, match="The decoding method 'mine' failed with"):
        fit(trials(40, channels=CHANNELS), CHANNELS, method="mine")
