"""Compose's `replay` profile: a simulated recording, over LSL, into the service that shares this network."""

import os
import secrets
import tempfile
from pathlib import Path

from rewp.clients import Client
from rewp.streams.lsl.config import configure
from rewp.streams.lsl.replay import Replay
from rewp.streams.marker_file import read_setup
from rewp.streams.runs import open_runs
from rewp.streams.simulator.files import write_simulation

configure(loopback=True)
token = os.environ.get("REWP_TOKEN") or Path(os.environ["REWP_DATA"], "token").read_text(encoding="utf-8").strip()
name = f"simulated-{secrets.token_hex(2)}"

with tempfile.TemporaryDirectory() as folder, Client(f"http://127.0.0.1:{os.environ['REWP_PORT']}", token) as client:
    replay = Replay(open_runs(write_simulation(Path(folder), "reversal", 0, runs=1)), name)
    session = client.open(
        participant="simulated",
        eeg={"lsl": name},
        markers={"lsl": f"{name}-markers"},
        marker_map=read_setup(Path(folder, "markers.toml")).marker_map,
    )
    print(f"Replaying into session {session.id}. The dashboard shows it.")
    try:
        replay.play(float(os.environ.get("REPLAY_SPEED", 1)))
    finally:
        print(f"{client.stop(session).trials} trials were decoded.")
