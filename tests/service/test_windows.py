"""What Windows needs, as far as it can be tried on another system."""

import asyncio
import os
import shutil

import uvicorn

from rewp.service.server import WINDOWS_UVICORN
from support.command import rewp


def test_uvicorn_takes_the_selector_loop():
    loop = uvicorn.Config("unused:app", log_config=None, **WINDOWS_UVICORN).get_loop_factory()()
    loop.close()
    assert isinstance(loop, asyncio.SelectorEventLoop)


def test_redirected_output_holds_any_name_whatever_the_code_page(simulated, tmp_path):
    for path in simulated.glob("run-1.*"):
        shutil.copy(path, tmp_path)
    recording = (tmp_path / "run-1.vhdr").rename(tmp_path / "Paweł.vhdr")
    assert "Paweł" in rewp("inspect", recording, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
