"""The examples in docs/clients.md, as they stand there."""

import re
from functools import partial
from pathlib import Path

from rewp import clients

MANUAL = (Path(__file__).parents[2] / "docs" / "clients.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_python(server, client, monkeypatch, capsys):
    subscriber, sender = examples("python")
    monkeypatch.setattr(clients, "Client", partial(clients.Client, server.url))
    client.open(eeg={"simulated": {"speed": 100}}, task={"name": "reversal", "trials": 5})
    exec(subscriber, {})
    assert re.search(r"^5 0\.\d+ True$", capsys.readouterr().out, re.MULTILINE)
    exec(sender, {})
    assert re.search(r"1 +ok +0\.\d+", capsys.readouterr().out)


def test_javascript(open_page, server, client):
    (example,) = examples("js")
    page = open_page(f"{server.url}/static/task.html")
    page.route("**/example.js", lambda route: route.fulfill(body=example, content_type="text/javascript"))
    with page.expect_console_message() as logged:
        page.evaluate("import('/example.js').then(() => null)")
    assert logged.value.text.startswith("1 ")
    assert (client.sessions()[0].status, client.sessions()[0].trials) == ("stopped", 1)


def test_every_call_of_the_python_clients_is_listed():
    calls = {name for name in dir(clients.AsyncClient) if not name.startswith("_")}
    assert calls == {name for name in dir(clients.Client) if not name.startswith("_")}
    assert [name for name in calls if f"`{name}(" not in MANUAL] == []
