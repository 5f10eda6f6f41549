"""Listing, participants, saved set-ups and deletion, through the real server."""

import json
import uuid
from urllib.parse import quote

import pylsl
import pytest

from support.sender import INGEST, Experiment
from support.server import marker_map, until
from support.signals import MAP


@pytest.fixture
def code():
    """A participant's code that no other test uses, with signs that must survive an address."""
    return f"Paweł/{uuid.uuid4().hex[:6]} &?"


def participant_path(code):
    return f"/v1/participants/{quote(code, safe='')}"


def ids(listed):
    return [each["id"] for each in listed]


def stopped(server, **request):
    return server.act(server.open(loop="behaviour", **request), "stop")["id"]


def replayed(server, upload, **request):
    id = server.open(eeg={"recording": upload["id"], "speed": 1000}, **request)
    server.events(id)
    return server.act(id, "stop")["id"]


def test_sessions_are_filtered_and_paged_newest_first(server, code):
    made = [stopped(server, participant=f"{code}{number % 2}", marker_map=MAP) for number in range(5)]
    made.append(server.open(loop="behaviour", participant=f"{code}1", marker_map=MAP))

    def listed(**query):
        return server.call("GET", "/v1/sessions", params=query)

    assert ids(listed(search=code.upper())) == made[::-1]
    assert ids(listed(search=code, limit=2, offset=1)) == [made[4], made[3]]
    assert ids(listed(participant=f"{code}1")) == [made[5], made[3], made[1]]
    assert ids(listed(search=code, status=["running", "paused"])) == [made[5]]
    assert listed(participant=code) == listed(search=code, offset=6) == []
    assert listed(search=code)[1] == server.state(made[4]) | {"same_eeg": None}
    for state in listed(search=code, brief=True):
        assert "marker_map" not in state["request"]
        assert state["request"]["loop"] == "behaviour"
    server.act(made[5], "stop")


def test_a_setup_is_saved_exported_imported_and_opens_sessions(server, code):
    request = INGEST | {"rig": {"unit": "uV", "delay": 0.02}, "task": {"name": "reversal"}}
    saved = server.call("POST", "/v1/setups", {"name": code, "request": request})
    assert "already" in server.refusal(409, "POST", "/v1/setups", {"name": code.upper(), "request": request})
    assert "leave `participant` out" in server.refusal(
        422, "PUT", f"/v1/setups/{saved['id']}", {"name": code, "request": request | {"participant": "p01"}}
    )

    exported = server.api.get(f"/v1/setups/{saved['id']}/file")
    assert "Pawe%C5%82-" in exported.headers["content-disposition"]
    server.call("DELETE", f"/v1/setups/{saved['id']}")
    imported = server.call("POST", "/v1/setups", content=exported.content)
    assert imported["request"] == saved["request"] == request
    assert imported in server.call("GET", "/v1/setups")

    route = f"/v1/setups/{imported['id']}/sessions"
    state = server.call("POST", route, {"participant": "p02"})
    assert (state["participant"], state["request"]["rig"]["delay"]) == ("p02", 0.02)
    other = server.act(server.call("POST", route)["id"], "stop")
    assert other["request"]["task"]["seed"] != state["request"]["task"]["seed"]
    assert len(server.trials(Experiment(2).play(server, state["id"]))) == 2
    server.act(state["id"], "stop")
    assert "particpant" in server.refusal(422, "POST", route, {"particpant": "p03"})


def test_a_marker_file_is_read_into_a_request(server, simulated):
    read = server.upload(simulated / "markers.toml", route="/v1/marker_maps")
    assert read["marker_map"].keys() == marker_map(simulated / "markers.toml").keys()
    broken = {"files": ("my map.csv", b"label,event\n31,feedbck\n")}
    assert server.refusal(400, "POST", "/v1/marker_maps", files=broken).startswith("my map.csv, label '31'")


def test_a_word_list_is_read_into_a_tasks_items(server):
    saved_by_excel = {"files": ("words.txt", "Hund\tdog\r\nBär\tbear\r\n".encode("utf-16"))}
    assert server.call("POST", "/v1/word_lists", files=saved_by_excel) == {"items": {"Hund": "dog", "Bär": "bear"}}


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_an_upload_keeps_its_own_map_and_rig(server, simulated, tmp_path, suffix):
    feedback = {label: f for label, f in marker_map(simulated / "markers.toml").items() if f["event"] == "feedback"}
    rows = "".join(f"{label},feedback,{fields['reward']}\n" for label, fields in feedback.items())
    text = json.dumps(feedback) if suffix == ".json" else f"label,event,reward\n{rows}"
    (own_map := tmp_path / f"codes{suffix}").write_text(text, encoding="utf-8")
    upload = server.upload(*simulated.glob("run-1.*"), own_map)
    assert upload["marker_map"].keys() == feedback.keys()

    route = f"/v1/recordings/{upload['id']}"
    assert "preset" in server.refusal(400, "PATCH", route, {"rig": "no such rig"})
    server.call("PATCH", route, {"rig": {"rename": {"Cz": "Vertex"}}})
    upload = server.call("GET", route)
    assert "Vertex" in upload["runs"][0]["channels"]
    assert upload["marker_map"].keys() == feedback.keys()
    state = server.state(replayed(server, upload))
    assert (state["trials"], "Vertex" in state["channels"]) == (60, True)


def test_a_session_names_what_else_holds_its_eeg_and_deleting_it_leaves_those(server, simulated):
    upload = server.upload(*simulated.glob("run-1.*"), simulated / "markers.toml")
    first = replayed(server, upload)
    server.events(second := server.act(first, "decode")["id"])
    server.act(second, "stop")
    server.events(third := server.act(second, "decode")["id"])
    assert server.state(first)["same_eeg"] == {"sessions": [third, second], "recordings": [upload["id"]]}
    assert server.call("GET", f"/v1/recordings/{upload['id']}")["same_eeg"]["sessions"] == [third, second, first]

    server.call("DELETE", f"/v1/sessions/{second}")
    server.call("DELETE", f"/v1/recordings/{upload['id']}")
    assert server.state(third)["same_eeg"] == {"sessions": [first], "recordings": []}


def test_a_participant_is_shown_whole_and_deleted_whole(server, simulated, code):
    upload = server.upload(*simulated.glob("run-1.*"), simulated / "markers.toml")
    replay = replayed(server, upload, participant=code)
    jobs = [server.call("POST", "/v1/calibrations", {"sessions": [replay]}) for _ in range(2)]
    models = [server.finished("calibrations", job)["model"] for job in jobs]
    words = server.open(loop="behaviour", participant=code, task={"name": "words"})
    item = server.act(words, "next")
    answer = {"stimulus": item["stimulus"], "options": item["options"], "choice": item["options"][0], "reward": 1}
    server.act(words, "markers", {"marker": {"event": "feedback", **answer}})
    server.act(words, "next", {"after_trial": 1})
    other = stopped(server, participant=f"{code}2")

    summary = server.call("GET", "/v1/participants", params={"search": code})[1]
    assert (summary["name"], summary["sessions"], summary["models"]) == (code, 2, 2)
    assert "Stop it first" in server.refusal(409, "DELETE", participant_path(code))
    server.act(words, "stop")
    data = server.call("GET", participant_path(code))
    assert (ids(data["sessions"]), ids(data["recordings"])) == ([words, replay], [upload["id"]])
    assert sorted((model["name"], model["participant"]) for model in data["models"]) == [
        (code, code),
        (f"{code} (2)", code),
    ]
    assert [(each["session"], each["knowledge"]["items"]) for each in data["knowledge"]] == [(words, 1)]

    server.call("DELETE", participant_path(code))
    server.refusal(404, "GET", participant_path(code))
    for id in (upload["id"], replay, words):
        assert not list(server.data.rglob(id))
    for id in models:
        server.refusal(404, "GET", f"/v1/models/{id}/file")
    server.refusal(404, "GET", f"/v1/calibrations/{jobs[0]['id']}")
    assert server.state(other)["participant"] == f"{code}2"


def test_the_registries_are_listed(server):
    names = server.call("GET", "/v1/plugins")
    assert {"default", "paper"} <= set(names["methods"])
    assert "williams" in names["learners"]
    assert [task["name"] for task in names["task_info"]] == names["tasks"]
    assert "paper" in server.refusal(422, "POST", "/v1/calibrations", {"sessions": ["x"], "method": "os:system"})
    for wrong in ({"learner": "none"}, {"task": {"name": "none"}}):
        request = {"loop": "behaviour"} | wrong
        assert "Choose one of" in server.refusal(422, "POST", "/v1/sessions", request)
        assert "Choose one of" in server.refusal(422, "POST", "/v1/setups", {"name": "wrong", "request": request})


def test_a_stream_that_a_session_records_is_shown_as_busy(server, code):
    name = f"busy-{uuid.uuid4().hex[:8]}"
    outlets = [pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, "string", f"{name}-{n}")) for n in "ab"]
    id = server.open(loop="behaviour", participant=code, markers={"lsl": name, "source_id": f"{name}-a"})

    def users():
        found = {
            each["source_id"]: each["used_by"] for each in server.call("GET", "/v1/streams") if each["name"] == name
        }
        return len(found) == len(outlets) and found

    assert until(users) == {f"{name}-a": [{"session": id, "participant": code}], f"{name}-b": []}
    server.act(id, "stop")
