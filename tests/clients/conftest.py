import os
from pathlib import Path

import pytest

from rewp.clients import Client
from support.browser import chromium, visit
from support.command import rewp
from support.server import Server

FITS = "document.body.scrollWidth <= innerWidth && document.body.scrollHeight <= innerHeight"


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("clients") / "data") as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client
        for session in client.sessions():
            client.stop(session)


@pytest.fixture(scope="package")
def recording(tmp_path_factory):
    """A folder with one simulated run, whose effects are large enough for a short calibration."""
    folder = tmp_path_factory.mktemp("recording")
    rewp("simulate", "-o", folder, "--runs", 1, "--trials", 100, "--channels", 16, "--effect", 3)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens pages, and checks afterwards that none logged an error or reached outside its service.

    Chromium itself logs each request that fails, so a test that provokes some says so with `refusals`.
    `page.snap(name)` checks that the page fits its window, and if REWP_SCREENSHOTS names a folder, it saves a
    light and a dark picture there.
    """
    opened = []

    def open_page(address, refusals=False, **options):
        page = visit(browser, address, **options)

        def snap(name):
            assert page.evaluate(FITS), name
            for scheme in ("dark", "light") if (folder := os.environ.get("REWP_SCREENSHOTS")) else ():
                page.emulate_media(color_scheme=scheme)
                page.wait_for_timeout(300)
                page.screenshot(path=Path(folder, f"{name}-{scheme}.png"))

        page.snap = snap
        opened.append((page, "/".join(address.split("/")[:3]), refusals))
        return page

    yield open_page
    for page, _, _ in opened:
        page.close()
    for page, origin, refusals in opened:
        own = ("Failed to load resource", "WebSocket connection to") if refusals else ()
        assert [error for error in page.errors if not error.startswith(own)] == []
        assert [address for address in page.requests if not address.startswith(f"{origin}/")] == []
