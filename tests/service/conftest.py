import pytest

from support.command import rewp
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, so a test must not count on being alone in it."""
    with Server(tmp_path_factory.mktemp("shared") / "data") as server:
        yield server


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Two runs whose effects are large enough for a short calibration, and `model.rewp` from the first."""
    folder = tmp_path_factory.mktemp("simulated")
    rewp("simulate", "-o", folder, "--runs", 2, "--trials", 60, "--channels", 16, "--effect", 3)
    rewp("calibrate", folder / "run-1.vhdr", "--markers", folder / "markers.toml", "-o", folder / "model.rewp")
    return folder
