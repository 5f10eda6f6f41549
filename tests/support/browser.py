"""Real Chromium, the system's or Playwright's, with no way out to the internet."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        if not shutil.which("chromium") and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("no Chromium: install the system's, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, "--disable-gpu"])
        yield browser
        browser.close()


def visit(browser, address, **options):
    """A 1280x800 page. Its `errors` collects console errors and exceptions, and `requests` each address asked for."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"} | options)
    page.set_default_timeout(60_000)
    page.errors, page.requests = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(f"{error}\n{error.stack}"))
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("websocket", lambda socket: page.requests.append(socket.url.replace("ws", "http", 1)))
    page.goto(address)
    return page


def front(page):
    """The dialog on top, or else the page."""
    return page.get_by_role("dialog").last if page.get_by_role("dialog").count() else page


def click(page, name, role="button"):
    front(page).get_by_role(role, name=name, exact=role == "button").first.click()


def box(page, label):
    """The control with this label that is on show."""
    control = front(page).get_by_label(re.compile(f"^{re.escape(label)}"))
    return control.and_(page.locator("input:visible, select:visible, textarea:visible"))


def pick(page, label, text):
    """Choose the option of a select that contains `text`, once it is on offer."""
    control = box(page, label)
    control.select_option(control.locator("option", has_text=text).first.get_attribute("value"))


def unfold(page, title):
    front(page).locator("summary:visible", has_text=title).click()


def start_afresh(page, participant, source):
    """Fill in the first page's form, without the set-up that it offers."""
    box(page, "Set-up").select_option("")
    box(page, "Participant").fill(participant)
    click(page, source, "radio")


def text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def mean(page, label, meaning):
    page.get_by_role("group", name=f"Meaning of {label}", exact=True).get_by_role("button", name=meaning).click()


def download(page, name):
    """The file behind a link, under the name that the browser would give it."""
    with page.expect_download() as started:
        click(page, name, "link")
    saved = started.value.path()
    return saved.rename(saved.with_name(started.value.suggested_filename))


def verdict(page):
    return expect(page.locator(".health .verdict"))


def trials(page):
    return expect(page.get_by_role("group", name="Trials").locator("strong"))


def session_id(page):
    page.wait_for_url(re.compile("#session="))
    return page.url.rpartition("=")[2]
