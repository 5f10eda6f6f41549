"""`rewp.calibrate`, and `rewp calibrate` on a study."""

import json
import shutil

import mne
import pytest

import rewp as package
from rewp.calibration.summary import describe
from rewp.common.errors import InputError
from rewp.decoders.model_file import Model
from rewp.streams.simulator.files import write_simulation
from support.command import rewp


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two people, and a third whose folder is empty."""
    folder = tmp_path_factory.mktemp("study")
    for seed in (1, 2):
        write_simulation(folder / f"sub-0{seed}", seed=seed, runs=1, trials=50, channels=8, rate=128, effect=4)
    (folder / "sub-03").mkdir()
    return folder


def test_the_command_writes_a_model_for_each_person_and_names_who_failed(study, tmp_path):
    done = rewp("calibrate", study, "-o", tmp_path / "models", "--jobs", 2, "--json", check=False)
    assert done.returncode == 1
    assert "sub-03 has no model: sub-03 holds no recording" in done.stderr
    printed = json.loads(done.stdout)
    assert list(printed) == ["sub-01", "sub-02"] == sorted(path.stem for path in (tmp_path / "models").iterdir())

    with pytest.warns(UserWarning, match="sub-03 has no model"):
        models = package.calibrate(study)
    for name, model in models.items():
        saved = Model.load(tmp_path / "models" / f"{name}.rewp").quality
        assert saved.valence.auc == pytest.approx(model.quality.valence.auc) == printed[name]["valence"]["auc"]
        assert "cued" in saved.eyes


def test_a_study_is_not_pooled_into_one_model(study, tmp_path):
    done = rewp("calibrate", *study.glob("sub-*/run-1.vhdr"), "-o", tmp_path / "all.rewp", check=False)
    assert "Give -o a folder" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_raw_gives_the_model_of_its_file_and_a_prior_may_be_a_path_or_a_model(study, tmp_path):
    run, markers = study / "sub-01" / "run-1.vhdr", study / "sub-01" / "markers.toml"
    from_file = package.calibrate(str(run), markers=markers)
    from_raw = package.calibrate(mne.io.read_raw(run, verbose="error"), markers=markers)
    assert from_raw.quality.valence.auc == pytest.approx(from_file.quality.valence.auc, abs=0.01)
    from_file.save(tmp_path / "first.rewp")
    assert package.calibrate(study / "sub-02", priors=[from_raw, tmp_path / "first.rewp"]).quality.priors == 2


def test_an_eye_run_of_no_use_is_passed_over_unless_it_was_asked_for(study, tmp_path):
    folder = shutil.copytree(study / "sub-01", tmp_path / "sub-01")
    with (folder / "eyes.eeg").open("r+b") as file:
        file.truncate(8 * 4 * 128 * 2)
    assert "The eye run in the folder was not used" in package.calibrate(folder).quality.warnings[-1]
    with pytest.raises(InputError, match="The eye run"):
        package.calibrate(folder, eyes=folder / "eyes.vhdr")


def test_the_summary_gives_what_a_later_horizon_really_gives(study):
    now, later = (package.calibrate(study / "sub-01", horizon=horizon).quality for horizon in (0.26, 0.6))
    assert (now.later.horizon, now.later.valence) == (0.6, pytest.approx(later.valence.auc, abs=0.01))
    assert now.later.valence > now.valence.auc + 0.05
    assert f"--horizon 0.6 would give valence an AUC of {now.later.valence:.2f}" in describe(now)
    assert package.calibrate(study / "sub-01", horizon=0.9).quality.later is None


def test_the_users_own_labels_are_what_is_learned(study, tmp_path):
    run = study / "sub-01" / "run-1.vhdr"
    plain = package.calibrate(run, study / "sub-01" / "markers.toml")
    labels = '"S 31" = { event = "feedback", valence = 1 }\n"S 30" = { event = "feedback", valence = -1 }'
    (tmp_path / "labels.toml").write_text(f"[markers]\n{labels}\n", encoding="utf-8")
    labelled = package.calibrate(run, tmp_path / "labels.toml").quality
    assert (labelled.base_rate, labelled.weak) == (plain.quality.base_rate, False)
