import json
import math

import pytest

from rewp.common.errors import InputError
from rewp.engine.marker import Marker, label_key
from rewp.schema.limits import MAX_METADATA_COLUMNS, MAX_OPTIONS
from rewp.schema.markers import MarkerFields
from support.signals import MAP, START, codes, drive, make_engine, noise, of_type, regular

EEG = noise(12)


def read(*markers, marker_map=MAP, engine=None):
    sent = [Marker(label if isinstance(label, str) else json.dumps(label), START + at) for at, label in markers]
    return drive(engine or make_engine(marker_map=marker_map, decode=False), EEG, regular(EEG), sent)


def trials(*markers, **options):
    return of_type(read(*markers, **options), "trial")


@pytest.mark.parametrize(
    "label", ["S 31", "S  31", "Stimulus/S 31", "mk7=S 31", "s31", " S 31\n", "feedback/S 31", "S 31/7", "Comment,S 31"]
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
    flood = [(2 + at / 5000, {"event": "ignore"}) for at in range(3000)]
    events = read(*flood, (5, "31"))
    assert (codes(events), len(of_type(events, "trial"))) == (["marker_flood", "markers_left_out"], 1)


def test_without_eeg_each_feedback_is_answered_at_once():
    engine = make_engine(channels=[], decode=False)
    engine.receive(EEG[:0, :0], regular(EEG)[:0], [Marker("11", 5), Marker("21", 5.001), Marker("31", 5.002)])
    (trial,) = engine.events()
    assert (trial.choice, trial.onset, trial.reason) == ("B", None, "this session has no EEG")


def statuses(events):
    return {status["code"]: status["message"] for status in of_type(events, "status")}


@pytest.mark.parametrize(
    ("label", "onsets"), [("stimulus/1", [2, 4]), ("Response/01", [1.5, 3.5]), ("*/1", [1.5, 2, 3.5, 4])]
)
def test_labels_that_differ_in_the_source_stay_different(label, onsets):
    markers = [(1.5, "response/1"), (2, "stimulus/1"), (3.5, "response/1"), (4, "stimulus/1")]
    found = trials(*markers, marker_map={label: MAP["31"]})
    assert [(trial["onset"], trial["status"]) for trial in found] == [(onset, "ok") for onset in onsets]


@pytest.mark.parametrize(
    ("mapped", "sent"), [("1", "response/1"), ("Stimulus/1", "1"), ("1", "12/1"), ("a/b", "Event/a/b")]
)
def test_a_part_is_enough_where_the_map_can_only_mean_one_label(mapped, sent):
    assert [trial["status"] for trial in trials((2, sent), (4, sent), marker_map={mapped: MAP["31"]})] == ["ok", "ok"]


@pytest.mark.parametrize("other", ["stimulus/31", "31"])
def test_an_entry_that_fits_two_labels_is_refused_in_a_file_and_rejects_live(other):
    with pytest.raises(InputError, match=f"'response/31', '{other}'"):
        make_engine(decode=False).translator.check(["response/31", "11", other])
    found = trials((2, other), (3, "response/31"), (4, other))
    assert [trial["status"] for trial in found] == ["ok", "rejected", "rejected"]
    assert "'*/31'" in found[1]["reason"]


@pytest.mark.parametrize("loss", ["0", "-1"])
def test_zero_and_minus_one_are_labels(loss):
    markers, engine = [(2, "31"), (3, loss), (3.98, "20"), (4, loss)], make_engine(decode=False)
    assert f"'{loss}'" in statuses(read(*markers, engine=engine))["unknown_marker"]
    assert (engine.translator.labels()[loss], engine.translator.unmapped()) == (2, [loss])
    assert [trial["reward"] for trial in trials(*markers, marker_map=MAP | {loss: MAP["30"]})] == [1, 0, 0]


def test_a_reset_is_no_loss_even_where_zero_is_mapped_as_one():
    events = read((2, "31"), (2.01, "0"), (3, "20"), (3.01, "0"), (4, "0"), marker_map=MAP | {"0": MAP["30"]})
    assert [trial["onset"] for trial in of_type(events, "trial")] == [2, 4]
    assert "resets of the trigger port (2)" in statuses(events)["markers_left_out"]


def test_feedback_80_ms_apart_is_kept_or_counted():
    labels = ["31", "31", "31", "30", "30", "31", "31", "31"]
    events = read(*((2 + 0.08 * number, label) for number, label in enumerate(labels)))
    assert [trial["reward"] for trial in of_type(events, "trial")] == [1, 0, 0, 1, 1, 1]
    assert "within 100 ms (2)" in statuses(events)["markers_left_out"]
    triggers = [Marker("31", START + sample / 250, sample) for sample in range(500, 700, 20)]
    assert len(of_type(drive(make_engine(decode=False), EEG, regular(EEG), triggers), "trial")) == 10


@pytest.mark.parametrize(
    "markers",
    [
        [(1.996, "S 30"), (2, "S 31")],
        [(2, "S 31"), (2.02, "S 30")],
        [(1.996, "S 30"), (2, "S 31"), (2.2, "S 30"), (2.204, "0")],
    ],
    ids=["on the way up", "on the way down", "after a long pulse"],
)
def test_a_code_that_a_recorder_noted_while_its_port_settled_is_no_feedback(markers):
    events = read(*markers, (4, "S 30"), (4.004, "0"), marker_map={"S 30": MAP["30"], "S 31": MAP["31"]})
    assert [(trial["onset"], trial["reward"]) for trial in of_type(events, "trial")] == [(2, 1), (4, 0)]
    assert "passed through" in statuses(events)["markers_left_out"]


def test_a_held_trigger_counts_once_whatever_comes_between_its_repeats():
    assert len(trials((2, "31"), (2.01, "256"), (2.015, "20"), (2.02, "31"))) == 1


def test_many_unknown_labels_silence_no_other_notice():
    events = read(*((1 + number / 100, f"word {number}") for number in range(80)), (3, "{oops"), (11.6, "late"))
    assert codes(events) == ["unknown_marker"] * 50 + ["bad_marker", "unknown_marker", "markers_left_out"]


def test_a_feedback_may_have_the_most_options_with_the_longest_names():
    options = [f"{number:0200}" for number in range(MAX_OPTIONS)]
    (trial,) = trials((2, {"event": "feedback", "options": options, "position": 999, "reward": 1}))
    assert (trial["status"], trial["choice"]) == ("ok", options[-1])


SECOND = {"options": ["C", "D"], "stimulus": "deep"}


@pytest.mark.parametrize(
    ("between", "second", "options", "rt"),
    [
        ({"event": "stage"} | SECOND, {"position": 0}, ["C", "D"], 0.25),
        ({"event": "trial", "id": 1} | SECOND, {"choice": "C"}, ["C", "D"], 0.25),
        ({"event": "ignore"}, {"choice": "C"} | SECOND, ["C", "D"], 1.25),
        ({"event": "ignore"}, {"choice": "C"}, None, 1.25),
    ],
)
def test_a_trial_with_two_stages_keeps_both_choices(between, second, options, rt):
    first = {"event": "trial", "options": ["A", "B"], "id": 1}
    (trial,) = trials((1, first), (1.5, "21"), (2, between), (2.25, {"event": "choice"} | second), (3, "31"))
    stages = [(stage["options"], stage["choice"], stage["rt"]) for stage in trial["stages"]]
    assert stages == [(["A", "B"], "B", 0.5), (options, "C", rt)]
    assert (trial["choice"], trial["options"]) == ("C", options)


def test_a_feedback_that_names_the_choice_again_adds_no_stage():
    (trial,) = trials((1, "11"), (1.5, "21"), (2, {"event": "feedback", "choice": "B"}))
    assert (trial["stages"], trial["rt"]) == (None, 0.5)


def test_a_choice_without_feedback_is_counted():
    told = statuses(read((1, "11"), (1.5, "21"), (2, "11"), (2.5, "20"), (3, "31")))
    assert ('"stage"' in told["no_feedback"], "followed (1)" in told["markers_left_out"]) == (True, True)


def test_metadata_and_labels_reach_the_event():
    events = read(
        (0.5, {"event": "block", "metadata": {"condition": "gain", "colour": "none"}}),
        (1, {"event": "trial", "expected": 0.25, "metadata": {"colour": "red", "gone": None, "list": [1], "rt": 3}}),
        (2, {"label": "31", "valence": -1, "metadata": {"catch": False, "code": "007"}}),
        (4, "30"),
    )
    first, second = of_type(events, "trial")
    assert first["metadata"] == {"condition": "gain", "colour": "red", "rt": 3, "catch": False, "code": "007"}
    assert (first["reward"], first["labels"]) == (1, {"valence": -1, "expected": 0.25, "rpe": None})
    assert (second["metadata"], second["labels"]) == ({"condition": "gain", "colour": "none"}, None)
    assert ("metadata.list" in statuses(events)["bad_marker"], "metadata_rt" in statuses(events)["metadata_clash"]) == (
        True,
        True,
    )


def test_a_session_keeps_a_bounded_number_of_columns():
    feedbacks = [{"event": "feedback", "metadata": {f"{at} {n}": n for n in range(300)}} for at in (2, 3)]
    events = read(*zip((2, 3), feedbacks, strict=True))
    assert [len(trial["metadata"]) for trial in of_type(events, "trial")] == [300, MAX_METADATA_COLUMNS - 300]
    assert codes(events) == ["bad_marker"]


def test_a_task_can_reject_its_own_trial():
    (trial,) = trials((2, {"event": "feedback", "reward": 1, "reject": "dropped frame"}))
    assert (trial["status"], trial["reason"], trial["reward"]) == ("rejected", "dropped frame", 1)


@pytest.mark.parametrize("stray", [{"id": "never shown"}, {"id": "paid"}, {}])
def test_an_outcome_that_no_feedback_waits_for_is_counted(stray):
    events = read((2, {"event": "feedback", "reward": 1, "id": "paid"}), (3, {"event": "outcome", "reward": 0} | stray))
    assert (of_type(events, "outcome"), codes(events)) == ([], ["bad_marker", "markers_left_out"])
