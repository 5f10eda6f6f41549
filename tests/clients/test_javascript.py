import numpy as np
import pytest
import pyxdf

from support.amplifier import CAP, noise


def test_the_javascript_client_pushes_eeg_and_subscribes(open_page, server, client):
    page = open_page(f"{server.url}/static/task.html")
    eeg = noise(8)
    script = """async ([channels, eeg]) => {
        const { Client } = await import("/static/rewp.js");
        const client = new Client();
        const session = client.session((await client.open({ eeg: { ingest: { rate: 250, channels } } })).id);
        const events = [];
        const listening = session.subscribe((event) => events.push(event));
        const sender = await session.sender();
        const start = performance.now() / 1000 - 8;
        sender.mark({ event: "feedback", reward: 1 }, start + 6);
        for (let at = 0; at < eeg.length; at += 125) {
            const chunk = eeg.slice(at, at + 125);
            sender.push(chunk, chunk.map((_, n) => start + (at + n) / 250));
        }
        await sender.close();
        await session.stop();
        await listening;
        return [session.id, events];
    }"""
    session, events = page.evaluate(script, [CAP, eeg.tolist()])
    (trial,) = [event for event in events if event["type"] == "trial"]
    assert trial["status"] == "ok" and trial["onset"] == pytest.approx(6, abs=0.01)
    assert [event["seq"] for event in events] == [event.seq for event in client.events(session)]
    streams, _ = pyxdf.load_xdf(next(server.data.rglob(f"{session}/*.xdf")))
    np.testing.assert_array_equal(next(s for s in streams if s["info"]["type"] == ["EEG"])["time_series"], eeg)
