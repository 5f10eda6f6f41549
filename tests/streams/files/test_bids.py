"""The tables of BIDS."""

import pytest

from rewp.common.errors import InputError
from rewp.engine.engine import Engine
from rewp.schema.logs import LogColumns
from rewp.schema.markers import MarkerFields
from rewp.streams.files import open_recording
from rewp.streams.files.summary import summarise
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from support.recordings import NAMES, RATE, jumps, marked, mne_raw, noise, read_all, write_edf

FEEDBACK = MarkerFields(event="feedback")


def with_events(folder, *rows, own=(), name="sub-1_task-x_events.tsv", below=""):
    (folder / below).mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("\n".join(rows).replace(" ", "\t"), encoding="utf-8")
    return write_edf(folder / below / "sub-1_task-x_eeg.edf", noise() / 4, own)


def trials_of(path, marker_map, **options):
    events = play(Engine(RATE, NAMES, marker_map), open_runs([path], **options))
    return [event for event in events if event.type == "trial"]


def test_bids_tables(tmp_path):
    path = write_edf(tmp_path / "sub-1_task-x_eeg.edf", noise(), [(5, "stale")])
    events = tmp_path / "sub-1_task-x_events.tsv"
    rows = [
        "onset duration trial_type value",
        "1 0 win 31",
        "2.004 n/a cue 11",
        "3 0 cue 12.0",
        "4 0 n/a 9",
        "5 0 10 2",
        "n/a 0 win 31",
    ]
    events.write_text("\n".join(rows).replace(" ", "\t"), encoding="utf-8")
    (tmp_path / "sub-1_task-x_channels.tsv").write_text("name\ttype\nFz\tVEOG\nCz\tn/a\n", encoding="utf-8")
    assert marked(read_all(path)) == [(250, "win/31"), (501, "cue/11"), (750, "cue/12"), (1000, "9"), (1250, "10")]
    for label in ("win", "31", "win/31"):
        engine = Engine(RATE, NAMES[1:], {label: MarkerFields(event="feedback")})
        assert [event.onset for event in play(engine, open_runs([path])) if event.type == "trial"] == [1]
    assert open_runs([path])[0].channels == NAMES[1:]
    events.write_text("onset\ttrial_type\n1000\twin\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"events\.tsv lie past the end"):
        open_recording(path)


def test_a_bare_events_table_belongs_only_to_a_lone_recording(tmp_path):
    path = write_edf(tmp_path / "a.edf", noise(), [(5, "own")])
    (tmp_path / "events.tsv").write_text("onset\tvalue\n1\t31\n", encoding="utf-8")
    assert marked(read_all(path)) == [(250, "31")]
    write_edf(tmp_path / "b.edf", noise())
    assert marked(read_all(path)) == [(5, "own")]


def test_a_stimulus_and_a_response_with_one_value_stay_apart(tmp_path):
    path = with_events(tmp_path, "onset trial_type value", "1 stimulus 1", "2 response 1", "3 stimulus 1")
    assert [trial.onset for trial in trials_of(path, {"stimulus/1": FEEDBACK})] == [1, 3]
    with pytest.raises(InputError, match=r"stimulus/1.*response/1"):
        trials_of(path, {"1": FEEDBACK})


def test_columns_count_as_those_of_a_log(tmp_path):
    rows = ["1 press n/a B 0.4 n/a n/a n/a", "2 fb 5 n/a n/a 7 happy 25", "4 fb -5 A n/a 3 sad 0"]
    path = with_events(tmp_path, "onset trial_type reward choice response_time valence Face points", *rows)
    marker_map = {"fb": FEEDBACK, "press": MarkerFields(event="choice")}
    first, second = trials_of(path, marker_map)
    assert (first.reward, first.choice, first.rt, second.reward, second.choice) == (5, "B", 0.4, -5, "A")
    assert first.metadata == {"valence": 7, "Face": "happy", "points": 25}
    assert [t.reward for t in trials_of(path, marker_map, columns=LogColumns(reward="points"))] == [25, 0]
    assert [marker["label"] for marker in summarise(open_recording(path))["markers"]] == ["press", "fb", "fb"]
    with pytest.raises(InputError, match=r"events\.tsv.*Line 3: Face is 'happy', which is not a number"):
        open_runs([path], columns=LogColumns(reward="face"))


def test_a_boundary_with_a_value_is_a_break(tmp_path):
    path = with_events(tmp_path, "onset duration trial_type value", "1 0 win 1", "4 0 boundary 2")
    assert jumps(read_all(path)) == {1000: 1}


@pytest.mark.parametrize("name", ["task-x_events.tsv", "events.tsv", "sub-1/sub-1_events.tsv"])
def test_tables_are_inherited_from_a_folder_above(tmp_path, name):
    (tmp_path / "task-y_events.tsv").write_text("onset\tvalue\n2\t99\n", encoding="utf-8")
    (tmp_path / "task-x_channels.tsv").write_text("name\ttype\nFz\tEOG\n", encoding="utf-8")
    path = with_events(tmp_path, "onset value", "1 31", own=[(5, "own")], name=name, below="sub-1/eeg")
    assert marked(read_all(path)) == [(250, "31")]
    assert open_runs([path])[0].channels == NAMES[1:]
    assert marked(read_all(path, within=path.parent)) == [(5, "own")]
    (path.parent / "sub-1_task-x_events.tsv").write_text("onset\tvalue\n3\t30\n", encoding="utf-8")
    assert marked(read_all(path)) == [(750, "30")]


def test_without_a_known_column_of_labels(tmp_path):
    rows = ["onset duration file outcome reward", "1 0 a.png win 1", "3 0 b.png loss 0", "5 0 c.png win 1"]
    assert [trial.reward for trial in trials_of(with_events(tmp_path, *rows), {"win": FEEDBACK})] == [1, 1]
    assert "by its column outcome" in read_all(with_events(tmp_path, *rows)).notices[0].message
    path = with_events(tmp_path, *rows, own=[(250, "fb"), (500, "cue"), (750, "fb"), (1250, "fb")])
    assert [trial.reward for trial in trials_of(path, {"fb": FEEDBACK})] == [1, 0, 1]
    assert marked(read_all(with_events(tmp_path, "onset duration", "1 0"))) == [(250, "event")]


def test_the_recordings_length_settles_a_comma_in_an_onset(tmp_path):
    path = with_events(tmp_path, "onset duration value", "3,000 1,000 31", "5,500 1,000 30")
    assert marked(read_all(path)) == [(750, "31"), (1375, "30")]


def test_the_columns_that_mne_bids_keeps_in_a_raw(tmp_path):
    raw = mne_raw(noise() / 4, [(250, "fb"), (500, "cue"), (750, "fb")])
    raw.annotations.extras = [{"reward": 5, "face": "sad"}, {}, {"reward": -1.5, "face": "n/a"}]
    assert [(t.reward, t.metadata) for t in trials_of(raw, {"fb": FEEDBACK})] == [(5, {"face": "sad"}), (-1.5, {})]
