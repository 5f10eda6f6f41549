import numpy as np
import pytest

from rewp.common.errors import InputError
from rewp.engine.engine import Engine
from rewp.schema.markers import MarkerFields
from rewp.schema.rigs import Rig
from rewp.streams.files.xdf.writer import XdfWriter
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from rewp.streams.source import Batch, Channel, Layout
from support.recordings import NAMES, RATE, joined, noise, write_brainvision, write_edf


def test_later_runs_follow_the_first_runs_channels(tmp_path):
    first = write_brainvision(tmp_path / "a.vhdr", noise())
    second = write_edf(tmp_path / "b.edf", noise()[:, ::-1], names=["EEG Pz-Ref", "CZ", "Fcz.", "Fz"])
    runs = open_runs([first, second])
    assert [(run.name, run.channels) for run in runs] == [("a", NAMES), ("b", NAMES)]
    np.testing.assert_allclose(joined(runs[1].batches()).samples, noise())


def test_runs_that_do_not_belong_together(tmp_path):
    first = write_edf(tmp_path / "a.edf", noise())
    with pytest.raises(InputError, match=r"b\.edf.*lacks Pz and adds Oz"):
        open_runs([first, write_edf(tmp_path / "b.edf", noise(), names=[*NAMES[:3], "Oz"])])
    with pytest.raises(InputError, match="given twice"):
        open_runs([first, first])
    with pytest.raises(InputError, match=r"c\.edf.*holds no EEG"):
        open_runs([write_edf(tmp_path / "c.edf", noise(width=1), names=["ECG"])])


def test_a_given_rig_overrides_the_recorded_one(tmp_path):
    writer = XdfWriter(tmp_path / "a.xdf", Layout(RATE, tuple(map(Channel, NAMES))), Rig(unit="mV"))
    writer.write(Batch(noise(), np.arange(2500) / RATE))
    writer.close()
    for rig, scale in [(None, 1000), (Rig(unit="uV"), 1)]:
        (run,) = open_runs([tmp_path / "a.xdf"], rig)
        np.testing.assert_allclose(joined(run.batches()).samples, noise() * scale)


def test_no_trial_is_taken_across_a_seam_or_past_the_end(tmp_path):
    path = write_brainvision(tmp_path / "a.vhdr", noise(5000) / 4, [(1000, 31), (2450, 31), (4500, 31), (4990, 31)])
    with path.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.write("Mk9=New Segment,,2501,1,0\n")
    engine = Engine(RATE, NAMES, {"S 31": MarkerFields(event="feedback", reward=1)})
    trials = [event for event in play(engine, open_runs([path])) if event.type == "trial"]
    assert [trial.status for trial in trials] == ["ok", "rejected", "ok", "rejected"]
    assert trials[0].onset == 4
