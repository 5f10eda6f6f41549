"""What earlier releases stored still opens, whole.

`stored/format-1.tar.xz` was written by release 0.1.0 (commit 5cd27d3) from simulated EEG. It holds a model file and
a data folder as that release left it when it was killed: an upload, two models, a replay with a note, and a word task
after 6 of its 12 trials. `served.json` has that release's answers, by route.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from rewp import decode
from rewp.schema.jobs import Output
from rewp.service.storage.folder import DataFolder
from rewp.service.storage.migrations import migrate
from rewp.service.storage.store import FORMAT_VERSION, Store
from support.server import Server
from support.signals import of_type

ARCHIVE = Path(__file__).parent / "stored" / "format-1.tar.xz"
REPLAY, WORDS, UPLOAD = "c6915c40cc58", "d4e1395f70e6", "10e81b757d84"
LEFTOVERS = ["rewp-scratch/spool", *(f"{kind}/0123456789ab" for kind in ("sessions", "recordings", "reports"))]
"""As that release left them after a kill in mid-upload, or a deletion that failed in silence."""


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    data = unpack(tmp_path_factory.mktemp("released")) / "data"
    for folder in (*LEFTOVERS, "recordings/my own"):
        (data / folder).mkdir(parents=True)
        (data / folder / "left.eeg").write_bytes(b"EEG")
    with Server(data) as server:
        server.served = json.loads((server.data.parent / "served.json").read_text(encoding="utf-8"))
        yield server


def only_old_fields(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_old_fields(new[key], value) for key, value in old.items() if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(only_old_fields, new, old))
    return new


def probabilities(trials):
    return [trial["valence"] and trial["valence"]["p_positive"] for trial in trials]


def test_all_that_the_release_served_is_served_again(released):
    for route, old in released.served.items():
        assert only_old_fields(released.call("GET", f"/v1/{route}"), old) == old, route
    listed = [(state["id"], state["status"], state["trials"]) for state in released.call("GET", "/v1/sessions")]
    assert listed == [(WORDS, "interrupted", 6), (REPLAY, "stopped", 32)]
    assert released.call("GET", f"/v1/sessions/{REPLAY}/log")[-1]["message"] == "Gel added at FCz."


def test_its_leftovers_are_cleared_but_not_the_users_own_files(released):
    assert [path.parent.name for path in released.data.rglob("left.eeg")] == ["my own"]


def test_its_word_task_goes_on_where_it_was(released):
    released.act(WORDS, "continue")
    item = released.act(WORDS, "next")
    assert (item["after_trial"], item["stimulus"], item["options"]) == (6, "Baum", ["chair", "dog", "cloud", "tree"])


def test_its_recording_and_model_give_the_same_estimates(released):
    folder, expected = released.data, probabilities(released.served[f"sessions/{REPLAY}/trials"])
    assert len(set(expected)) > 20
    again = released.events(released.act(REPLAY, "decode")["id"])
    assert probabilities(of_type(again, "trial")) == pytest.approx(expected, abs=1e-4)

    markers, model = folder / "recordings" / UPLOAD / "markers.toml", folder.parent / "p01.rewp"
    events = decode(folder / "sessions" / REPLAY / "run-01.xdf", markers, model=model)
    from_files = of_type([event.model_dump() for event in events], "trial")
    assert probabilities(from_files) == pytest.approx(expected, abs=1e-4)


def test_the_migration_fills_in_what_format_1_lacked(released):
    state = released.state(REPLAY)
    assert (state["origin"], state["same_eeg"]["recordings"], state["verdict"]["level"]) == (UPLOAD, [UPLOAD], "ended")
    assert [model["participant"] for model in released.call("GET", "/v1/models")] == ["p01", None]
    data = released.call("GET", "/v1/participants/p01")
    assert (len(data["models"]), data["recordings"][0]["id"]) == (2, UPLOAD)
    with closing(sqlite3.connect(released.data / "rewp.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)


def test_a_report_of_format_1_keeps_its_files(tmp_path):
    """The archive has no report, which would be most of its size. One is added here as that release stored it."""
    data, id = unpack(tmp_path) / "data", "0123456789ab"
    (data / "reports" / id).mkdir(parents=True)
    for name in ("report.html", "report.json", "report.csv"):
        (data / "reports" / id / name).write_text("{}", encoding="utf-8")
    job = {"id": id, "status": "done", "progress": 1, "step": "Done", "error": None, "sources": [REPLAY]}
    with closing(sqlite3.connect(data / "rewp.sqlite")) as database, database:
        database.execute("INSERT INTO documents VALUES ('report', ?, ?)", (id, json.dumps(job)))

    with closing(Store(data / "rewp.sqlite")) as store:
        migrate(store, DataFolder(data))
        report = store.get("report", id, Output)
    assert (report.files, report.participants) == (["report.html", "report.csv", "report.json"], ["p01"])
