"""The API reference, on a service that needs a token."""

from playwright.sync_api import expect

from support.server import Server


def test_it_takes_the_token_from_its_link_or_asks_and_can_try_a_route(open_page, tmp_path):
    with Server(tmp_path / "data", token="secret") as server:
        page = open_page(f"{server.url}/docs#token=secret", refusals=True)
        page.get_by_text("/v1/clock", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table .response-col_status").last).to_have_text("200")
        assert "secret" not in page.url

        page.evaluate("sessionStorage.clear()")
        page.once("dialog", lambda dialog: dialog.accept("secret"))
        page.reload()
        expect(page.get_by_text("/v1/clock", exact=True)).to_be_visible()
