import numpy as np
import pytest
import pyxdf

from support.amplifier import CAP, noise


def test_messages_name_what_the_forms_show(open_page, server):
    sent = {"loop": "behaviour", "rig": {"trigger_mask": 0}, "task": {"name": "words", "mastery": 5}}
    messages = {
        server.refusal(422, "POST", "/v1/sessions", sent): (
            "Trigger mask: Input should be greater than or equal to 1; "
            "Mastery level: Input should be less than or equal to 0.99."
        ),
        "Set the rig's `delay` to 0.020 to have it.": "Set “Display delay (ms)” to 20 ms to have it.",
        "Add -0.03 s to the rig's `delay`.": "Add -30 ms to “Display delay (ms)”.",
        "Give `onset` in [log], or --by.": "Give “Time of the feedback” in “Task log”, or “Contrast by”.",
        "run.edf: it has no `constructor`": "run.edf: it has no “constructor”",
    }
    script = "async (all) => all.map((await import('/static/dashboard/common/messages.js')).inFormWords)"
    assert open_page(f"{server.url}/static/task.html").evaluate(script, list(messages)) == list(messages.values())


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
