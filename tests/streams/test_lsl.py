import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pylsl
import pytest

from rewp.common.errors import InputError
from rewp.schema.rigs import LslQuery
from rewp.streams.lsl import connection
from rewp.streams.lsl.config import LOOPBACK, settings
from rewp.streams.lsl.feed import LslFeed
from rewp.streams.lsl.inlet import Inlet, find
from rewp.streams.lsl.outlet import EventOutlet
from rewp.streams.runs import open_runs
from support.amplifier import CAP, marker_outlet, noise, outlet, unique
from support.command import REWP, rewp
from support.server import until


class Reader:
    """A feed, and all that it has given."""

    def __init__(self, eeg=None, markers=None):
        self.feed = LslFeed(eeg and LslQuery(lsl=eeg), markers and LslQuery(lsl=markers))
        self.close = self.feed.close
        self.batches, self.markers, self.codes, self.count = [], [], [], 0

    def read(self, enough, wanted=None):
        def step():
            self.batches.append(batch := self.feed.pull(wanted, 0.05))
            self.markers += batch.markers
            self.codes += [notice.code for notice in batch.notices]
            self.count += len(batch.stamps)
            return enough()

        until(step)

    def joined(self, field):
        return np.concatenate([getattr(batch, field) for batch in self.batches])


@pytest.fixture
def name():
    return unique('it\'s "EEG" ü')


@pytest.mark.parametrize("wanted", [None, 7])
def test_samples_and_stamps_arrive_untouched(name, wanted):
    eeg, source = noise(4), outlet(name)
    stamps = pylsl.local_clock() + np.arange(1000) / 250
    with closing(Reader(name)) as reader:
        for at in range(0, 1000, 250):
            source.push_chunk(eeg[at : at + 250], list(stamps[at : at + 250]))
            reader.read(lambda at=at: reader.count == at + 250, wanted)
    np.testing.assert_array_equal(reader.joined("samples"), eeg)
    np.testing.assert_array_equal(reader.joined("stamps"), stamps)
    assert [channel.name for channel in reader.feed.layout.channels] == CAP
    until(lambda: source.push_chunk(eeg) or not source.have_consumers())


@pytest.mark.parametrize(
    ("options", "sent", "labels"),
    [
        ({}, [["S 31"], [b"\xff\xfe"], [""], ["S 31"]], ["S 31", "\ufffd\ufffd", "S 31"]),
        ({"format": "int16"}, [[31], [31]], ["31", "31"]),
        ({"format": "float32", "labels": ["time", "value"]}, [[0.5, 31]], ["31"]),
        ({"format": "float32", "rate": 250}, [[0]] * 99 + [[31]] * 99 + [[0]], ["0", "31", "0"]),
    ],
)
def test_markers_alone(name, options, sent, labels):
    source, now = marker_outlet(name, **options), pylsl.local_clock()
    with closing(Reader(markers=name)) as reader:
        for values in sent:
            source.push_sample(values, now)
        reader.read(lambda: len(reader.markers) == len(labels))
    assert [(marker.label, marker.stamp) for marker in reader.markers] == [(label, now) for label in labels]
    assert reader.feed.layout.channels == ()


def test_int64_markers_are_read_where_pylsl_cannot_pull_them(name, monkeypatch):
    def as_on_windows(*_):
        raise NotImplementedError

    monkeypatch.setattr(pylsl.inlet, "fmt2pull_sample", [*pylsl.inlet.fmt2pull_sample[: pylsl.cf_int64], as_on_windows])
    source = marker_outlet(name, format="int64")
    with closing(Reader(markers=name)) as reader:
        source.push_sample([2**40 + 1])
        reader.read(lambda: reader.markers)
    assert reader.markers[0].label == str(2**40 + 1)


@pytest.mark.parametrize(
    ("parent", "format", "fields", "unit"),
    [
        pytest.param("channels", "int16", {"unit": "INT_16", "scalingfactor": "0.1"}, "0.1 uV", id="BrainAmp"),
        pytest.param("channels", "int16", {"unit": "microvolts", "scaling_factor": "0,5"}, "0.5 uV", id="comma"),
        pytest.param("channels", "int32", {"unit": "counts", "conversion": "0.000093"}, "9.3e-05 uV", id="EGI"),
        pytest.param("channels", "float32", {"unit": "uV", "scaling_factor": "0.51"}, "uV", id="already scaled"),
        pytest.param(None, "float32", {"unit": "nV"}, "nV", id="NIC"),
    ],
)
def test_channels_as_connectors_describe_them(name, parent, format, fields, unit):
    info = pylsl.StreamInfo(name, "EEG", 2, 250, format, name)
    channels = info.desc().append_child(parent) if parent else info.desc()
    for label in ("Fz", "Cz"):
        channel = channels.append_child("channel")
        for field, text in (fields | {"name": label}).items():
            channel.append_child_value(field, text)
    _source = pylsl.StreamOutlet(info)
    layout = Inlet(find(LslQuery(lsl=name), "eeg", 10), 10).layout
    assert [(channel.name, channel.unit) for channel in layout.channels] == [("Fz", unit), ("Cz", unit)]


def test_a_busy_reader_loses_nothing_when_the_outlets_close(name):
    source, markers = outlet(name), EventOutlet(f"{name}-markers")
    with closing(Reader(name, f"{name}-markers")) as reader:
        source.push_chunk(noise(100))
        markers.push("last")
        time.sleep(1.5)
        del source
        markers.close()
        reader.read(lambda: {"stream_lost", "markers_lost"} <= set(reader.codes))
    assert (reader.count, [marker.label for marker in reader.markers]) == (25_000, ["last"])


def test_what_a_backlog_cannot_hold_is_counted(name, monkeypatch):
    monkeypatch.setattr(connection, "MAX_BACKLOG_BYTES", 1)
    source = outlet(name)
    with closing(Reader(name)) as reader:
        for _ in range(3):
            source.push_chunk(noise(1))
            time.sleep(0.5)
        reader.read(lambda: "stream_overflow" in reader.codes)
    (notice,) = reader.batches[-1].notices
    assert f" {750 - reader.count} samples" in notice.message


def test_a_stream_that_returns_is_taken_up_only_if_it_is_the_same(name):
    source = outlet(name)
    with closing(Reader(name)) as reader:
        del source
        source = outlet(name, labels=CAP[::-1])
        reader.read(lambda: "stream_changed" in reader.codes)
        assert not source.have_consumers()
        del source
        source = outlet(name, source_id="restarted")
        reader.read(lambda: "stream_back" in reader.codes)
        source.push_chunk(noise(1))
        reader.read(lambda: reader.count == 250)
    assert reader.codes[0] == "stream_lost"


def test_a_second_rig_does_not_stand_in_for_a_lost_one(name):
    ours = outlet(name, source_id="ours")
    with closing(Reader(name)) as reader:
        theirs = outlet(name, source_id="theirs")
        time.sleep(0.1)
        ours.push_chunk(noise(1))
        reader.read(lambda: reader.count == 250)
        del ours
        reader.read(lambda: "stream_changed" in reader.codes)
        assert not theirs.have_consumers()


def test_a_missing_stream_is_named_beside_those_in_reach(name):
    _source = outlet("!" + name)
    with pytest.raises(InputError, match=f'no LSL stream "absent".*In reach.*{name}'):
        LslFeed(LslQuery(lsl="absent"), None, timeout=0.5)


def test_swapped_streams_are_refused(name):
    _sources = outlet(name), marker_outlet(f"{name}-markers")
    with pytest.raises(InputError, match="holds text"):
        LslFeed(LslQuery(lsl=f"{name}-markers"), None)
    with pytest.raises(InputError, match="holds EEG"):
        LslFeed(None, LslQuery(lsl=name))


def test_peers_are_added_to_the_labs_settings():
    text = settings(["amp-pc, 10.0.0.7", "amp-pc"], LOOPBACK)
    assert "KnownPeers = {127.0.0.1, amp-pc, 10.0.0.7}" in text
    assert "ResolveScope = machine" in text
    with pytest.raises(InputError, match="no port"):
        settings(["amp-pc:16571"], LOOPBACK)


def test_streams_says_what_looks_wrong(name):
    eeg = noise(0.1) * 1e-6
    eeg[:, 0] = 0
    volts, _silent = outlet(name), [outlet(f"{name}-twin", labels=4) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        command = pool.submit(rewp, "streams", "--json")
        while not command.done():
            volts.push_chunk(eeg, time.time())
            time.sleep(0.1)
    found = {stream["name"]: " ".join(stream["problems"]) for stream in json.loads(command.result().stdout)}
    assert all(word in found[name] for word in ("volts", "Unix time", "Flat: Fz."))
    assert all(word in found[f"{name}-twin"] for word in ("Another stream", "numbers", "sends nothing"))


def test_replay_sends_every_sample_and_marker_of_every_run(name, tmp_path):
    rewp("simulate", "--task", "reversal", "--seed", 1, "-o", tmp_path)
    paths = sorted(tmp_path.glob("run-*.vhdr"))[:2]
    with (
        subprocess.Popen([REWP, "replay", *paths, "--lsl", name, "--speed", "1000"]) as replay,
        closing(Reader(name, f"{name}-markers")) as reader,
    ):
        reader.read(lambda: {"stream_lost", "markers_lost"} <= set(reader.codes))
    assert (replay.returncode, len(reader.codes), reader.feed.layout.simulated) == (0, 2, True)

    samples, stamps, markers = reader.joined("samples"), reader.joined("stamps"), iter(reader.markers)
    for run in open_runs(paths):
        batches, shift = list(run.batches()), None
        for batch in batches:
            count = len(batch.stamps)
            shift = stamps[0] - batch.stamps[0] if shift is None else shift
            np.testing.assert_allclose(samples[:count], batch.samples, rtol=1e-6)
            np.testing.assert_allclose(stamps[:count], batch.stamps + shift, rtol=0, atol=1e-6)
            samples, stamps = samples[count:], stamps[count:]
            for marker in batch.markers:
                got = next(markers)
                assert (got.label, got.stamp) == (marker.label, pytest.approx(marker.stamp + shift, abs=1e-6))
    assert (len(stamps), list(markers)) == (0, [])


@pytest.mark.parametrize(("speed", "cause"), [("0", "--speed"), ("nan", "--speed"), ("1", "no file")])
def test_replay_refuses_bad_input(speed, cause):
    done = rewp("replay", "absent.edf", "--lsl", "x", "--speed", speed, check=False)
    assert done.returncode == 1
    assert cause in done.stderr
