"""Uploads, calibrations and reports over REST."""

import json
import re
import zipfile

import pytest
from sklearn.metrics import roc_auc_score

from support.command import decode
from support.sender import INGEST, Experiment, same_trials
from support.server import marker_map
from support.signals import MAP, of_type


def test_an_upload_calibrates_as_the_command_does_and_replays(server, simulated, tmp_path):
    markers = simulated / "markers.toml"
    job = server.upload(
        *simulated.glob("run-1.*"), route="/v1/calibrations", marker_map=json.dumps(marker_map(markers))
    )
    assert job["status"] == "running"
    with zipfile.ZipFile(tmp_path / "second.zip", "w") as archive:
        for path in [markers, *simulated.glob("run-2.*")]:
            archive.write(path, f"day one/{path.name}")
    upload = server.upload(tmp_path / "second.zip")
    done = server.finished("calibrations", job)

    assert (done["status"], done["progress"], done["quality"]["weak"]) == ("done", 1, False)
    id = server.open(eeg={"recording": upload["id"], "speed": 200}, model=done["model"])
    expected = decode(simulated / "run-2.vhdr", "--markers", markers, "--model", simulated / "model.rewp")
    same_trials(of_type(server.events(id), "trial"), expected)
    assert server.state(id)["simulated"]
    assert server.api.get(f"/v1/models/{done['model']}/figure").content.startswith(b"\x89PNG")

    server.call("DELETE", f"/v1/recordings/{upload['id']}")
    assert not list(server.data.rglob(upload["id"]))


def test_a_session_is_calibrated_on_and_goes_on_with_the_new_model(server):
    experiment, id = Experiment(100), server.open(**INGEST)
    experiment.play(server, id, 70)
    server.act(id, "stop")
    done = server.finished("calibrations", server.call("POST", "/v1/calibrations", {"sessions": [id]}))
    assert done["quality"]["valence"]["low"] > 0.7

    server.act(id, "continue", {"model": done["model"]})
    experiment.play(server, id)
    server.act(id, "stop")

    later = [trial for trial in server.trials(id)[70:] if trial["valence"]]
    assert len(later) > 25
    assert roc_auc_score([trial["reward"] for trial in later], [t["valence"]["p_positive"] for t in later]) > 0.8
    assert not any(trial["weak"] for trial in later)


def test_one_class_only_fails_the_job_with_its_cause(server):
    id = Experiment(20).play(server, server.open(**INGEST))
    only_wins = MAP | {"30": MAP["31"]}
    job = server.call("POST", "/v1/calibrations", {"sessions": [id], "marker_map": only_wins})
    done = server.finished("calibrations", job)

    assert (done["status"], done["model"]) == ("failed", None)
    assert "marker map" in done["error"]
    assert server.act(id, "stop")["status"] == "stopped"


def test_a_report_of_a_session_is_inert_and_goes_when_the_session_does(server):
    id = Experiment(24).play(server, server.open(**INGEST, participant="<script>x</script>"))
    server.act(id, "stop")
    done = server.finished("reports", server.call("POST", "/v1/reports", {"sessions": [id]}))
    assert done["status"] == "done", done["error"]

    page = server.api.get(f"/v1/reports/{done['id']}/file")
    assert "&lt;script&gt;x" in page.text
    assert "sandbox" in page.headers["content-security-policy"]
    assert "peaks" in server.call("GET", f"/v1/reports/{done['id']}/numbers")
    server.call("DELETE", f"/v1/sessions/{id}")
    server.refusal(404, "GET", f"/v1/reports/{done['id']}")
    assert not list(server.data.rglob(done["id"]))


@pytest.mark.parametrize(("kept", "says"), [(["run-1.vhdr"], "run-1.eeg"), (["markers.toml"], "No recording")])
def test_an_incomplete_upload_is_refused_without_the_servers_paths(server, simulated, kept, says):
    files = [("files", (name, (simulated / name).read_bytes())) for name in kept]
    message = server.refusal(400, "POST", "/v1/recordings", files=files)
    assert says in message
    assert str(server.data) not in message


def test_two_participants_are_a_group_and_two_tasks_are_not_pooled_unasked(server):
    codes, tasks = ["../p 1", "P/1", "../p 1"], [{"name": "reversal"}, {"name": "reversal"}, {"name": "words"}]
    ids = [server.open(**INGEST, participant=code, task=task) for code, task in zip(codes, tasks, strict=True)]
    for seed, id in enumerate(ids):
        server.act(Experiment(24, seed).play(server, id), "stop")
    assert "2 tasks: reversal, words" in server.refusal(400, "POST", "/v1/reports", {"sessions": ids})
    assert "2 participants" in server.refusal(400, "POST", "/v1/calibrations", {"sessions": ids[:2]})

    request = {"sessions": ids, "task": "reversal", "report": {"analyses": ["erp"], "low_pass": 20}}
    done = server.finished("reports", server.call("POST", "/v1/reports", request))
    assert (done["error"], done["participants"]) == (None, codes[:2])
    assert re.fullmatch(r"report-2-participants-\d{4}-\d\d-\d\d\.html", done["files"][0])
    route = f"/v1/reports/{done['id']}"
    assert len(server.call("GET", f"{route}/numbers")["people"]) == 2
    page = server.api.get(f"{route}/file")
    assert done["files"][0] in page.headers["content-disposition"]
    assert "20 Hz" in page.text
    table = next(name for name in done["files"] if name.endswith("-trials.csv"))
    assert len(server.api.get(f"{route}/files/{table}").text.splitlines()) == 1 + 2 * 24
    server.refusal(404, "GET", f"{route}/files/..%2f..%2frewp.sqlite")
    assert [report["id"] for report in server.call("GET", f"/v1/reports?source={ids[1]}")] == [done["id"]]
