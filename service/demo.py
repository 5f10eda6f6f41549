"""A service of its own with a simulated participant in it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..calibration.calibrate import calibrate
from ..calibration.summary import describe
from ..common.progress import Progress
from ..schema.learner import TaskSettings
from ..schema.sessions import SessionRequest, Simulated, SimulatorSettings
from ..streams.lsl.config import configure
from ..streams.marker_file import read_setup
from ..streams.runs import open_runs
from ..streams.simulator.files import write_simulation
from .server import Server, open_server
from .service import Service
from .settings import Settings


@contextmanager
def serving(port: int) -> Iterator[Server]:
    configure(loopback=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="rewp-demo-", ignore_cleanup_errors=True) as data:
        # Built without the environment, so that a lab's REWP_HOST or REWP_DATA cannot reach the demo.
        settings = Settings.model_construct(port=port, data=Path(data), log_level="error")
        with open_server(settings) as server:
            thread = threading.Thread(target=server.serve_until_stopped, name="server")
            thread.start()
            try:
                yield server
            finally:
                server.should_exit = True
                thread.join()


def start_participant(service: Service, task: TaskSettings, seed: int, speed: float, progress: Progress) -> str:
    """Record calibration runs, fit a model and open a session with it. Returns the session's id."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paths = write_simulation(folder, seed=seed, progress=lambda done, step: progress(done / 2, step))
        marker_map = read_setup(folder / "markers.toml").marker_map
        model = calibrate(open_runs(paths), marker_map, progress=lambda done, step: progress((1 + done) / 2, step))
    print(describe(model.quality), end="\n\n", file=sys.stderr)
    request = SessionRequest(
        participant="simulated",
        eeg=Simulated(simulated=SimulatorSettings(seed=seed, speed=speed)),
        model=service.library.add_model(model.to_bytes(), "simulated").id,
        task=task,
    )
    return service.sessions.open(request).id
