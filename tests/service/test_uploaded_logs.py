"""A task's log among an upload's files, when every feedback has the same trigger meaning."""

import zipfile
from json import dumps

import pytest

from rewp import decode
from support.server import marker_map
from support.signals import of_type

COLUMNS = {"onset": "fb.started", "reward": "coins"}


@pytest.fixture(scope="module")
def task(simulated, tmp_path_factory):
    """A map without rewards, and for each run its trials and a log that has the rewards on the task's own clock."""
    folder, runs = tmp_path_factory.mktemp("logs"), {}
    for run in ("run-1", "run-2"):
        events = decode(simulated / f"{run}.vhdr", simulated / "markers.toml", model=simulated / "model.rewp")
        trials = of_type([event.model_dump() for event in events], "trial")
        rows = [f"{t['onset'] + 81.5:.4f},{t['reward']:g},{'ab'[t['trial'] % 2]}\n" for t in trials]
        (log := folder / f"{run}.csv").write_text("".join(["fb.started,coins,colour\n", *rows]), encoding="utf-8")
        runs[run] = trials, log
    meanings = marker_map(simulated / "markers.toml")
    return {label: {"event": "feedback"} for label in meanings if meanings[label]["event"] == "feedback"}, runs


def test_a_log_waits_for_its_columns_and_then_reaches_replays_and_calibration(server, simulated, task):
    feedback, runs = task
    expected, log = runs["run-1"]
    upload = server.upload(*simulated.glob("run-1.*"), log, simulated / "truth.csv")
    assert (upload["logs"], upload["unused"]) == (["run-1.csv"], ["truth.csv"])
    assert upload["log_columns"] == ["fb.started", "coins", "colour"]

    route = f"/v1/recordings/{upload['id']}"
    server.call("PATCH", route, {"marker_map": feedback})
    refusal = server.refusal(400, "PATCH", route, {"log": COLUMNS | {"reward": "cents"}})
    assert "cents" in refusal and str(server.data) not in refusal
    assert "60 feedbacks" in server.call("PATCH", route, {"log": COLUMNS})["log_joins"][0]

    trials = of_type(server.events(server.open(eeg={"recording": upload["id"], "speed": 1000})), "trial")
    assert [trial["reward"] for trial in trials] == [trial["reward"] for trial in expected]
    assert [trial["metadata"]["colour"] for trial in trials[:2]] == ["b", "a"]
    done = server.finished("calibrations", server.call("POST", "/v1/calibrations", {"recordings": [upload["id"]]}))
    assert done["quality"]["valence"]["auc"] > 0.7


def test_a_log_of_another_run_is_refused_unless_the_markers_need_none(server, simulated, task):
    feedback, runs = task
    upload = server.upload(*simulated.glob("run-1.*"), runs["run-2"][1], marker_map=dumps(feedback), log=dumps(COLUMNS))
    replay = {"eeg": {"recording": upload["id"], "speed": 1000}}
    assert server.refusal(400, "POST", "/v1/sessions", replay) == upload["log_problem"]

    (stray := runs["run-1"][1].with_name("ratings.csv")).write_text("item,score\na,1\nb,2\n", encoding="utf-8")
    upload = server.upload(*simulated.glob("run-1.*"), simulated / "markers.toml", stray)
    id = server.open(eeg={"recording": upload["id"], "speed": 1000})
    assert len(of_type(server.events(id), "trial")) == 60


def test_a_study_with_a_log_for_each_person_is_a_group(server, simulated, task, tmp_path):
    feedback, runs = task
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for person, (run, (_, log)) in zip(("sub-01", "sub-02"), runs.items(), strict=True):
            for path in (*simulated.glob(f"{run}.*"), log):
                archive.write(path, f"study/{person}/{path.name}")
    upload = server.upload(tmp_path / "study.zip", marker_map=dumps(feedback), log=dumps(COLUMNS))
    assert (upload["log_problem"], len(upload["log_joins"])) == (None, 2)
    assert "2 people" in server.refusal(400, "POST", "/v1/sessions", {"eeg": {"recording": upload["id"]}})

    request = {"recordings": [upload["id"]], "by": "colour", "report": {"analyses": ["erp"], "ica": False}}
    done = server.finished("reports", server.call("POST", "/v1/reports", request))
    assert (done["error"], done["participants"]) == (None, ["sub-01", "sub-02"])
    contrasts = next(name for name in done["files"] if name.endswith("-contrasts.csv"))
    assert len(server.api.get(f"/v1/reports/{done['id']}/files/{contrasts}").text.splitlines()) > 1
