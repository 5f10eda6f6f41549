import json
import math

import pytest

from rewp.common.errors import InputError
from rewp.engine.marker import Marker, label_key
from rewp.schema.markers import MarkerFields
from support.signals import MAP, START, codes, drive, make_engine, noise, of_type, regular

EEG = noise(12)


def read(*markers, marker_map=MAP, engine=None):
    sent = [Marker(label if isinstance(label, str) else json.dumps(label), START + at) for at, label in markers]
    return drive(engine or make_engine(marker_map=marker_map, decode=False), EEG, regular(EEG), sent)


def trials(*markers, **options):
    return of_type(read(*markers, **options), "trial")


@pytest.mark.parametrize(
    "label", ["S 31", "S  31", "Stimulus/S 31", "mk7=S 31", "s31", " S 31\n", "feedback/S 31", "S 31/7"]
)
def test_spellings_of_a_label(label):
    assert trials((2, label), marker_map={"S 31": MAP["31"]})[0]["reward"] == 1


def test_accents_meet_however_they_are_composed():
    assert label_key("r\u00e9ussi") == label_key("re\u0301ussi")


def test_numbers_meet_but_other_labels_stay_apart():
    assert label_key("31.0") == label_key("31") == label_key("031")
    assert len({label_key(label) for label in ("31", "31.5", "-31", "S 31", "R 31", "left/win", "right/win")}) == 7


def test_one_label_cannot_have_two_meanings():
    with pytest.raises(InputError, match="two meanings"):
        make_engine(marker_map={"31": MAP["31"], "31.0": MAP["30"]})


def test_a_trial_is_joined_from_its_markers():
    (trial,) = trials(
        (1, {"event": "trial", "options": ["x", "y"], "stimulus": "s", "id": 7}),
        (1.42, {"event": "choice", "position": 1}),
        (2, {"event": "feedback", "reward": 1}),
    )
    expected = {"id": 7, "stimulus": "s", "choice": "y", "rt": 0.42, "reward": 1, "onset": 2, "stamp": START + 2}
    assert {field: trial[field] for field in expected} == expected
    assert trial["learner"]["rpe"] == pytest.approx(1 - trial["learner"]["expected"])


@pytest.mark.parametrize("between", [{"event": "cancel"}, "11", "31"])
def test_a_choice_does_not_outlive_its_trial(between):
    assert trials((1, "11"), (1.4, "20"), (2, between), (3, "30"))[-1]["choice"] is None


def test_a_choice_with_another_trials_id_is_not_used():
    chosen = {"event": "choice", "options": ["A", "B"], "choice": "A", "id": 1}
    assert trials((1, chosen), (2, {"event": "feedback", "id": 2}))[0]["choice"] is None


def test_blocks_count_from_one_and_only_when_used():
    block = {"event": "block"}
    assert [trial["block"] for trial in trials((1, block), (2, "31"), (3, block), (3.5, block), (4, "30"))] == [1, 2]


def test_a_held_trigger_and_its_reset_are_one_feedback():
    held = [(2 + 0.04 * repeat, "31") for repeat in range(10)]
    events = read(*held, (2.39, "0"), (2.4, "31"), (4, "31"))
    assert [trial["onset"] for trial in of_type(events, "trial")] == [2, 4]
    assert [(status["code"], status["level"]) for status in of_type(events, "status")] == [("markers_left_out", "info")]


def test_unknown_labels_are_counted_and_told_once():
    engine = make_engine(decode=False)
    events = read((1, "S 77"), (2, "S  77"), (3, "31.0"), (4, "eyes/blink"), engine=engine)
    assert codes(events) == ["unknown_marker"]
    assert engine.translator.labels() == {"S 77": 2, "31": 1, "eyes/blink": 1}
    assert engine.translator.unmapped() == ["S 77"]


@pytest.mark.parametrize("text", ['{"event": "feedback"', '{"event": "lunch"}', '{"a":' * 2000, "{}", "x" * 20_000])
def test_a_malformed_marker_is_told_and_harms_no_other(text):
    events = read((1, text), (2, "31"))
    assert codes(events) == ["bad_marker", "markers_left_out"]
    assert [trial["status"] for trial in of_type(events, "trial")] == ["ok"]


@pytest.mark.parametrize("fault", [{"reward": "lots"}, {"reward": math.nan}, {"points": 3}, {"position": 4}])
def test_a_feedback_with_a_faulty_field_is_still_decoded(fault):
    events = read((2, {"event": "feedback", "id": "a"} | fault))
    (trial,) = of_type(events, "trial")
    assert (trial["status"], trial["id"], trial["reward"], codes(events)[0]) == ("ok", "a", None, "bad_marker")


def test_feedback_in_a_pause_is_rejected():
    found = trials((1, {"event": "pause"}), (2, "31"), (3, {"event": "resume"}), (4, "31"))
    assert [trial["reason"] for trial in found] == ["the session was paused", None]


def test_a_new_map_holds_for_the_markers_that_arrive_after_it():
    engine = make_engine(marker_map={}, decode=False)
    engine.receive(EEG[:0], regular(EEG)[:0], [Marker("win", START + 2)])
    engine.use_map({"win": MarkerFields(event="feedback", reward=1)})
    assert [trial["onset"] for trial in trials((4, "win"), engine=engine)] == [4]


def test_a_flood_of_markers_is_cut_off_and_told():
    flood = [(2 + at / 5000, ("11", "20")[at % 2]) for at in range(3000)]
    events = read(*flood, (5, "31"))
    assert (codes(events), len(of_type(events, "trial"))) == (["no_feedback", "marker_flood", "markers_left_out"], 1)


def test_without_eeg_each_feedback_is_answered_at_once():
    engine = make_engine(channels=[], decode=False)
    engine.receive(EEG[:0, :0], regular(EEG)[:0], [Marker("11", 5), Marker("21", 5.001), Marker("31", 5.002)])
    (trial,) = engine.events()
    assert (trial.choice, trial.onset, trial.reason) == ("B", None, "this session has no EEG")
