import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from rewp.common.errors import InputError, NotFoundError
from rewp.engine.engine import Engine
from rewp.schema.markers import MarkerFields
from rewp.streams.files import find_recordings, open_recording
from rewp.streams.files.summary import summarise
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from support.command import rewp
from support.recordings import RATE, WRITERS, jumps, marked, noise, read_all, write_brainvision, write_muse

EVENTS = [(1, 7), (999, 31), (1000, 30), (2499, 31)]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_eeg_and_markers(tmp_path, name):
    (run,) = open_runs([WRITERS[name](tmp_path / name, noise(), EVENTS)])
    assert (run.rate, run.sample_count, run.simulated) == (RATE, 2500, False)
    batches = list(run.batches())
    np.testing.assert_allclose(np.concatenate([batch.samples for batch in batches]), noise(), atol=1e-4)
    whole = read_all(run.path)
    assert [(at, int(re.sub(r"\D", "", label))) for at, label in marked(whole)] == EVENTS
    assert (jumps(whole), whole.notices) == ({}, [])
    assert len(batches) > 1
    assert all(marker.stamp >= batch.stamps[0] for batch in batches for marker in batch.markers)


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_data_or_a_message_and_nothing_else(tmp_path, name):
    WRITERS[name](tmp_path / name, noise(250), [(9, 31)])
    random, refused = np.random.default_rng(0), 0
    for file in list(tmp_path.iterdir()):
        sound = file.read_bytes()
        for attempt in range(4 if name == "run.set" else 24):  # Each .set starts a process.
            damaged = bytearray(sound[: random.integers(len(sound) // (1 + attempt % 4))] if attempt % 2 else sound)
            for at in [] if attempt % 2 else random.integers(min(len(sound), 1500), size=3):
                damaged[at] = random.integers(256)
            file.write_bytes(damaged)
            try:
                recording = open_recording(tmp_path / name)
                assert sum(len(batch.stamps) for batch in recording.batches()) == recording.sample_count
            except InputError as error:
                assert "run" in str(error)
                refused += 1
        file.write_bytes(sound)
    assert refused


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.edf", b"", "is empty"),
        ("a.edf", b"hello", "EDF or BDF header"),
        ("a.xdf", b"hello", "XDF"),
        ("a.vhdr", b"hello", "no DataFile"),
        ("a.eeg", b"hello", r"Give the \.vhdr"),
        ("a.docx", b"hello", "known kind"),
        ("a.csv", b"options,choice,reward\nA|B,A,1\n", "holds no EEG"),
        ("a.csv", b"timestamps,TP9\n", "no samples"),
    ],
)
def test_what_is_no_recording_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_recording(tmp_path / name)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(NotFoundError, match="no file"):
        open_recording(tmp_path / "absent.edf")
    with pytest.raises(InputError, match="folder"):
        open_recording(tmp_path)


@pytest.mark.parametrize("name", ["run.vhdr", "run.edf", "run.xdf", "run_raw.fif"])
def test_a_file_that_shrinks_while_open_is_reported(tmp_path, name):
    recording = open_recording(WRITERS[name](tmp_path / name, noise()))
    data = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    data.write_bytes(data.read_bytes()[:9000])
    with pytest.raises(InputError, match="run"):
        list(recording.batches())


def test_finding_recordings(tmp_path):
    for number in (10, 2):
        write_brainvision(tmp_path / "sub" / f"run-{number}.vhdr", noise(10))
    write_muse(tmp_path / "muse.csv", noise(10))
    (tmp_path / "choices.csv").write_text("time,options,choice,reward\n1,A|B,A,1\n", encoding="utf-8")
    for name in ("sub/run-2_events.tsv", "truth.csv", "notes.txt", "._muse.edf", "a-epo.fif"):
        (tmp_path / name).write_text("onset\tduration\n", encoding="utf-8")
    assert [path.name for path in find_recordings(tmp_path)] == ["muse.csv", "run-2.vhdr", "run-10.vhdr"]


def test_public_samples_read_as_other_readers_do(shared_data):
    folder = shared_data / "formats"
    for name, expected in json.loads((folder / "expected.json").read_bytes())["files"].items():
        if name == "xdf/empty_streams.xdf":
            with pytest.raises(InputError, match="holds no EEG"):
                open_recording(folder / name)
            continue
        found = summarise(open_recording(folder / name))
        sds = {channel["name"]: channel["sd_uv"] for channel in found["channels"]}
        assert (found["rate"], found["samples"]) == (expected["rate"], expected["samples"]), name
        assert list(sds) == expected["channels"], name
        assert expected["markers"] in (None, len(found["markers"])), name
        for channel, sd in expected.get("sd_uv", {}).items():
            assert sds[channel] == pytest.approx(sd, abs=2e-3), name
        for onset, label in expected["first_markers"]:
            assert {"onset": pytest.approx(onset, abs=1e-3), "label": label} in found["markers"], name


def test_each_marker_of_a_public_sample_becomes_a_trial_where_inspect_shows_it(shared_data):
    folder = shared_data / "formats"
    for name in json.loads((folder / "expected.json").read_bytes())["files"].keys() - {"xdf/empty_streams.xdf"}:
        (run,) = open_runs([folder / name])
        markers = summarise(run.recording)["markers"]
        commonest = Counter(marker["label"] for marker in markers if marker["label"] != "ping").most_common(1)
        marker_map = {label: MarkerFields(event="feedback") for label, _ in commonest}
        onsets = [marker["onset"] for marker in markers if marker["label"] in marker_map]
        trials = [event for event in play(Engine(run.rate, run.channels, marker_map), [run]) if event.type == "trial"]
        assert len(trials) == len(onsets), name
        if name != "xdf/clock_resets.xdf":  # Its stamps belie its rate, and trials count samples.
            assert sorted(trial.onset for trial in trials) == pytest.approx(onsets, abs=0.02), name


def test_inspect_command(tmp_path):
    path = write_muse(tmp_path / "run.csv", noise(), [(500, "win\x1b[2J")])
    rig = tmp_path / "rig.toml"
    rig.write_text('unit = "mV"\nkinds = { Pz = "eog" }', encoding="utf-8")
    found = json.loads(rewp("inspect", path, "--json", "--rig", rig).stdout)
    assert found["markers"] == [{"onset": 2, "label": "win\x1b[2J"}]
    assert found["channels"][3] == {"name": "Pz", "kind": "eog", "sd_uv": pytest.approx(1000 * noise()[:, 3].std())}
    text = rewp("inspect", path).stdout
    assert "2,500 samples at 250 Hz" in text
    assert "win?[2J" in text
    failed = rewp("inspect", shutil.copy(rig, tmp_path / "rig.edf"), check=False)
    assert failed.returncode == 1
    assert "rig.edf" in failed.stderr
