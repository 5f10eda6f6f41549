"""Exports and a report's tables, through the client and REST."""

import zipfile

import mne
import pandas as pd
import pytest

from rewp.clients import ServiceError
from support.sender import INGEST, Experiment


@pytest.fixture(scope="module")
def sessions(server):
    """Two of one participant, in different tasks, and one of another whose code differs only in its signs."""
    plan = [("e 1", "reversal"), ("e 1", "words"), ("E-1", "reversal")]
    ids = [server.open(**INGEST, participant=code, task={"name": task}) for code, task in plan]
    return [server.act(Experiment(24, seed).play(server, id), "stop")["id"] for seed, id in enumerate(ids)]


def test_epochs_hold_each_sessions_live_estimates_and_leave_no_copy(server, client, sessions, tmp_path):
    before = set(server.data.glob("exports/*"))
    own = {"sessions": sessions[:2], "task": ["reversal", "words"]}
    epochs = mne.read_epochs(client.export(tmp_path / "e-epo.fif", **own), verbose="error")
    live = pd.concat([client.trials(id)[:-1] for id in sessions[:2]])  # The last epoch reaches past the EEG.
    assert epochs.metadata["reward"].tolist() == live["reward"].tolist()
    assert epochs.metadata["rewp_uv"].tolist() == pytest.approx(live["rewp_uv"].tolist(), abs=1e-4, nan_ok=True)
    assert set(server.data.glob("exports/*")) == before
    with pytest.raises(ServiceError, match="one person"):
        client.export(tmp_path / "e-epo.fif", sessions=sessions[::2])


def test_bids_keeps_people_sessions_and_tasks_apart_and_goes_with_its_session(server, sessions, tmp_path):
    job = server.finished("exports", server.call("POST", "/v1/exports", {"sessions": sessions, "format": "bids"}))
    assert job["error"] is None
    (tmp_path / "bids.zip").write_bytes(server.api.get(f"/v1/exports/{job['id']}/file").content)
    with zipfile.ZipFile(tmp_path / "bids.zip") as archive:
        assert sorted(name.rpartition("/")[2] for name in archive.namelist() if name.endswith(".vhdr")) == [
            "sub-E1x_task-reversal_run-1_eeg.vhdr",
            "sub-e1_ses-1_task-reversal_run-1_eeg.vhdr",
            "sub-e1_ses-2_task-words_run-1_eeg.vhdr",
        ]
    upload = server.upload(tmp_path / "bids.zip")
    assert (len(upload["runs"]), upload["logs"], upload["marker_map"]) == (3, [], None)

    server.call("DELETE", f"/v1/sessions/{sessions[2]}")
    server.refusal(404, "GET", f"/v1/exports/{job['id']}")
    assert not list(server.data.rglob(job["id"]))


def test_a_report_comes_with_its_tables(client, sessions, tmp_path):
    client.report(tmp_path / "day 1.html", all_files=True, sessions=sessions[:1], report={"analyses": ["erp"]})
    assert len(pd.read_csv(tmp_path / "day 1-trials.csv")) == 24
    assert (tmp_path / "day 1.json").exists()
