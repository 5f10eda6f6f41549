import errno
import gzip
import os
import re
import stat
from datetime import UTC, datetime

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from rewp.common.errors import InputError
from rewp.engine.engine import Engine
from rewp.engine.marker import Marker
from rewp.schema.events import settled_trials
from rewp.schema.markers import MarkerFields
from rewp.schema.rigs import Rig
from rewp.streams.files import open_recording
from rewp.streams.files.xdf import writer as xdf_writer
from rewp.streams.files.xdf.chunks import BOUNDARY
from rewp.streams.files.xdf.writer import XdfWriter, append
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from rewp.streams.source import Batch, Channel, Layout
from support.recordings import (
    NAMES,
    RATE,
    joined,
    noise,
    read_all,
    write_xdf,
    write_xdf_chunks,
    xdf_chunk,
    xdf_header,
    xdf_offset,
    xdf_samples,
)

LAYOUT = Layout(250.5, (Channel("F<z>&\x01", "EEG", "µV"), Channel(""), Channel(" Trig ")), 'Amp "1"', "", True)


def eeg_stream(number, name="Amp", start=0, kind="EEG"):
    stamps = start + np.arange(500) / RATE
    return [
        xdf_header(number, name, kind, RATE, NAMES, "float32"),
        xdf_samples(number, noise(500, seed=number), stamps),
    ]


def test_clocks_are_joined_through_drift_outliers_and_a_reset(tmp_path):
    chunks = [xdf_header(1, "Amp", "EEG", RATE, NAMES, "float32"), xdf_header(2, "Task", "Markers")]
    for second in [*range(40), *range(60, 100)]:
        # After a restart, the amplifier's clock passes through the same values again.
        def own(time, zero=0 if second < 40 else 55):
            return (time - zero) * 1.0001

        if second % 5 == 2:
            error = {12: 0.05, 82: 3}.get(second, 0)
            chunks += [xdf_offset(1, own(second), second - own(second) + error), xdf_offset(2, second + 900, -900)]
        chunks.append(xdf_samples(1, noise(RATE), [own(second), *[None] * (RATE - 1)]))
        chunks.append(xdf_samples(2, [f"at {second}"], [second + 900.5]))
    batches = list(open_recording(write_xdf_chunks(tmp_path / "run.xdf", chunks)).batches())
    whole = joined(batches)
    np.testing.assert_allclose(whole.stamps, np.r_[0 : 40 * RATE, 60 * RATE : 100 * RATE] / RATE, atol=2e-4)
    assert [marker.stamp for marker in whole.markers] == [second + 0.5 for second in [*range(40), *range(60, 100)]]
    assert all(marker.stamp >= batch.stamps[0] for batch in batches for marker in batch.markers)


@pytest.mark.parametrize("name", ["switch_example.xdf", "clock_resets.xdf"])
def test_public_samples_match_pyxdf(shared_data, name):
    path = shared_data / "formats" / "xdf" / name
    (stream,) = [s for s in pyxdf.load_xdf(path, dejitter_timestamps=False)[0] if s["info"]["type"] == ["EEG"]]
    whole = read_all(path)
    np.testing.assert_array_equal(whole.samples, stream["time_series"])
    np.testing.assert_allclose(whole.stamps, stream["time_stamps"], atol=5e-4, rtol=0)


def test_several_eeg_streams_need_a_choice(tmp_path):
    path = write_xdf_chunks(tmp_path / "run.xdf", eeg_stream(1, "Left") + eeg_stream(2, "Right"))
    with pytest.raises(InputError, match=r"#1 Left.*#2 Right"):
        open_recording(path)
    for choice in ("Right", "2"):
        np.testing.assert_array_equal(read_all(f"{path}#{choice}").samples, noise(500, seed=2))


def test_a_restarted_amplifier_goes_on(tmp_path):
    chunks = eeg_stream(1) + eeg_stream(2, start=10) + eeg_stream(3, "Gaze", kind="Gaze")
    whole = read_all(write_xdf_chunks(tmp_path / "run.xdf", chunks))
    assert (len(whole.stamps), whole.stamps[500]) == (1000, 10)


def test_numeric_marker_streams(tmp_path):
    chunks = [
        *eeg_stream(1),
        xdf_header(2, "Port", "Trigger", 100, form="float32"),
        # The port's lines switch unevenly, so that it shows 15 for one sample on its way to 31.
        xdf_samples(2, np.repeat([0, 15, 31, 0, 31, 0], [100, 1, 5, 14, 5, 75])[:, None], np.arange(200) / 100),
        xdf_header(3, "PsychoPy", "Markers", 100, form="float32"),
        xdf_samples(3, [[7], [7]], [0.5, 0.7]),
        xdf_header(4, "Mouse", "Position", form="float32"),
        xdf_samples(4, [[640]], [0.6]),
    ]
    markers = read_all(write_xdf_chunks(tmp_path / "run.xdf", chunks)).markers
    assert markers == [Marker("7", 0.5), Marker("7", 0.7), Marker("31", 1.01), Marker("31", 1.2)]


def test_markers_on_an_unrelated_clock_are_reported(tmp_path):
    chunks = [*eeg_stream(1, start=1.7e9), xdf_header(2, "Task", "Markers"), xdf_samples(2, ["win"], [500])]
    unfinished, clocks = read_all(write_xdf_chunks(tmp_path / "run.xdf", chunks)).notices
    assert "cut short" in unfinished.message
    assert "different clocks" in clocks.message


@pytest.mark.parametrize("markers_too", [True, False])
def test_after_a_clock_steps_back_no_trial_gets_the_eeg_of_another(tmp_path, markers_too):
    times, onsets = np.arange(40 * RATE) / RATE, np.arange(1.1, 39, 2)
    path = write_xdf_chunks(
        tmp_path / "run.xdf",
        [
            xdf_header(1, "Amp", "EEG", RATE, NAMES, "float32"),
            xdf_header(2, "Task", "Markers"),
            xdf_samples(1, noise(len(times)), 100 + times - 9 * (times >= 17.8)),
            xdf_samples(2, ["31"] * len(onsets), 100 + onsets - 9 * markers_too * (onsets >= 17.8)),
        ],
    )
    engine = Engine(RATE, NAMES, {"31": MarkerFields(event="feedback")})
    trials = settled_trials(play(engine, open_runs([path])))
    expected = onsets if markers_too else onsets[onsets < 17.8]
    assert [trial.sample / RATE for trial in trials if trial.status == "ok"] == pytest.approx(expected, abs=0.005)
    assert len(trials) == len(onsets)


def test_reading_goes_on_after_damage(tmp_path):
    header, samples = eeg_stream(1)
    chunks = [header, samples, b"\0" * 99, xdf_chunk(5, None, BOUNDARY), eeg_stream(1, start=9)[1], samples[:-1]]
    assert read_all(write_xdf_chunks(tmp_path / "run.xdf", chunks)).stamps[[0, 500, -1]].tolist() == [0, 9, 10.996]


def test_compressed(tmp_path):
    (tmp_path / "run.xdfz").write_bytes(gzip.compress(write_xdf(tmp_path / "run.xdf", noise()).read_bytes()))
    np.testing.assert_array_equal(read_all(tmp_path / "run.xdfz").samples, noise())


@st.composite
def batches(draw):
    stamps = np.array(draw(st.lists(st.floats(), max_size=5)), float)
    dtype = draw(st.sampled_from(["f4", "f8", "i4"]))
    samples = (np.random.default_rng(len(stamps)).normal(0, 1e6, (len(stamps), 3))).astype(dtype)
    markers = st.builds(Marker, st.text(), st.floats(), st.none() | st.integers(0, 2**40))
    return Batch(samples, stamps, draw(st.lists(markers, max_size=2)))


def arrivals(batches):
    """Each marker, bit for bit, with the number of samples that came before its batch."""
    before = np.cumsum([0, *(len(batch.stamps) for batch in batches)])
    return [
        (count, marker.label, np.float64(marker.stamp).tobytes(), marker.sample)
        for count, batch in zip(before, batches, strict=False)
        for marker in batch.markers
    ]


@pytest.mark.filterwarnings("ignore::RuntimeWarning:pyxdf")
@given(written=st.lists(st.tuples(batches(), st.booleans()), min_size=1, max_size=8))
def test_a_session_comes_back_exactly(tmp_path_factory, written):
    path, rig = tmp_path_factory.mktemp("session") / "run.xdf", Rig(unit="mV", delay=0.02, triggers=[])
    writer = XdfWriter(path, LAYOUT, rig)
    for batch, flush in written:
        writer.write(batch)
        if flush:
            writer.flush()
    writer.close()
    recording, sent = open_recording(path), [batch for batch, _ in written]
    read = [Batch(np.empty((0, 3)), np.empty(0)), *recording.batches()]
    assert (recording.layout, recording.rig) == (LAYOUT, rig)
    assert recording.sample_count == len(joined(sent).stamps)
    np.testing.assert_array_equal(joined(read).samples, joined(sent).samples)
    assert joined(read).stamps.tobytes() == joined(sent).stamps.tobytes()
    assert arrivals(read) == arrivals(sent)
    assert pyxdf.load_xdf(path, dejitter_timestamps=False)[0]


def record(path, seconds=3, count=2):
    writer = XdfWriter(path, LAYOUT, None)
    for second in range(seconds):
        stamps = second + np.arange(count) / count
        writer.write(Batch(noise(count, 3, second).astype("f4"), stamps, [Marker("wïn", second, second or None)]))
        writer.flush()
    return writer


def test_pyxdf_reads_a_session(tmp_path):
    record(tmp_path / "run.xdf").close()
    labels, eeg, triggers = pyxdf.load_xdf(tmp_path / "run.xdf", dejitter_timestamps=False)[0]
    np.testing.assert_array_equal(eeg["time_series"][:2], noise(2, 3))
    assert eeg["time_series"].dtype == read_all(tmp_path / "run.xdf").samples.dtype == np.float32
    assert eeg["time_stamps"].tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    assert (labels["time_series"], triggers["time_series"]) == ([["wïn"]], [["wïn", "1"], ["wïn", "2"]])


def test_a_session_cut_at_any_byte_opens(tmp_path):
    path = tmp_path / "run.xdf"
    XdfWriter(tmp_path / "empty.xdf", LAYOUT, None).close()
    assert len(pyxdf.load_xdf(tmp_path / "empty.xdf")[0]) == 1
    record(path).close()
    data, counts = path.read_bytes(), []
    for size in range(data.index(b"</info>") + 7, len(data) + 1):
        path.write_bytes(data[:size])
        counts.append(sum(len(batch.stamps) for batch in open_recording(path).batches()))
        append(path, [])
        eeg = [stream for stream in pyxdf.load_xdf(path)[0] if stream["info"]["type"] == ["EEG"]]
        assert sum(len(stream["time_stamps"]) for stream in eeg) == counts[-1]
    assert counts == sorted(counts)
    assert set(counts) == {0, 2, 4, 6}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_the_file_is_private_and_never_overwritten(tmp_path):
    record(tmp_path / "run.xdf").close()
    assert stat.S_IMODE((tmp_path / "run.xdf").stat().st_mode) == 0o600
    with pytest.raises(FileExistsError):
        XdfWriter(tmp_path / "run.xdf", LAYOUT, None)


def test_a_full_disk_leaves_a_whole_file_and_a_bounded_queue(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(xdf_writer, "MAX_BACKLOG_BYTES", 40_000)
    path = tmp_path / "run.xdf"
    writer = record(path)
    sound, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(sound) + 100, limits[1]))
    try:
        for second in range(3, 43):
            writer.write(Batch(noise(100, 3).astype("f4"), second + np.arange(100) / 100, [Marker("win", second)]))
            with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
                writer.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == sound
    writer.close()
    whole = read_all(path)
    assert (len(whole.stamps), writer.lost_samples, len(whole.markers)) == (1906, 2100, 43)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("rewp.streams.files.xdf.encoder.VERSION", 99)
    record(tmp_path / "run.xdf").close()
    with pytest.raises(InputError, match="newer rewp"):
        open_recording(tmp_path / "run.xdf")


def two_marker_streams(path, task, buttons, names=("Task", "Buttons")):
    chunks = [*eeg_stream(1), xdf_header(2, names[0], "Markers"), xdf_header(3, names[1], "Markers")]
    for number, sent in ((2, task), (3, buttons)):
        chunks += [xdf_samples(number, [label], [stamp]) for stamp, label in sent]
    return write_xdf_chunks(path, chunks)


def test_two_streams_that_share_a_code_need_a_choice(tmp_path):
    path = two_marker_streams(tmp_path / "run.xdf", [(0.5, "1"), (1.5, "2")], [(0.2, "1")])
    with pytest.raises(InputError, match=r"Task \(#2\) and Buttons \(#3\) both send '1'.*run\.xdf#Task"):
        open_runs([path], marker_map={"1": MarkerFields(event="feedback")})
    assert open_runs([path], marker_map={"2": MarkerFields(event="feedback")})
    for source, rig in [(f"{path}#Task", None), (f"{path}#Amp#2", None), (path, Rig(marker_streams=["Task"]))]:
        assert joined(open_runs([source], rig)[0].batches()).markers == [Marker("1", 0.5), Marker("2", 1.5)]
    with pytest.raises(InputError, match="no stream 'Tusk'"):
        open_recording(f"{path}#Tusk")


def test_a_second_route_and_a_restarted_task_share_no_codes(tmp_path):
    assert open_runs([two_marker_streams(tmp_path / "a.xdf", [(0.5, "1")], [(0.51, "1")])])
    assert open_runs([two_marker_streams(tmp_path / "b.xdf", [(0.5, "1")], [(1.5, "1")], ("Task", "Task"))])


@pytest.mark.parametrize("around", ["<channels>{}</channels>", "{}"], ids=["brainamp", "nic"])
def test_counts_are_scaled_wherever_the_channels_stand(tmp_path, around):
    channel = "<channel><name>{}</name><unit>INT_16</unit><scalingfactor>0.25</scalingfactor></channel>"
    fields = "<type>EEG</type><channel_count>4</channel_count><nominal_srate>250</nominal_srate>"
    desc = around.format("".join(map(channel.format, NAMES)))
    header = xdf_chunk(
        2, 1, f"<info>{fields}<channel_format>float32</channel_format><desc>{desc}</desc></info>".encode()
    )
    path = write_xdf_chunks(tmp_path / "run.xdf", [header, xdf_samples(1, 4 * noise(500), np.arange(500) / RATE)])
    (run,) = open_runs([path])
    assert run.channels == NAMES
    np.testing.assert_array_equal(joined(run.batches()).samples, noise(500))


def test_stamps_overrule_a_wrong_rate(tmp_path):
    chunks = [xdf_header(1, "Amp", "EEG", 125, NAMES, "float32"), eeg_stream(1)[1], xdf_chunk(6, 1, b"<info/>")]
    recording = open_recording(write_xdf_chunks(tmp_path / "run.xdf", chunks))
    assert recording.layout.rate == 250
    assert "125 Hz, but its stamps show 250 Hz" in next(recording.batches()).notices[0].message


@pytest.mark.parametrize(
    ("declared", "size", "rig", "written"),
    [
        ("microvolts", 1e-6, None, "volts"),
        ("V", 1, None, "microvolts"),
        ("", 1, None, "microvolts"),
        ("uV", 1e-3, Rig(unit="mV"), "millivolts"),
    ],
)
def test_a_session_declares_true_units(tmp_path, declared, size, rig, written):
    layout = Layout(RATE, (*(Channel(name, unit=declared) for name in NAMES), Channel("Status")), "Amp", "Data")
    eeg = np.r_[np.zeros((500, 4)), noise(500)]
    writer = XdfWriter(tmp_path / "run.xdf", layout, rig)
    # The stream is declared while the signal is still flat.
    for part in np.array_split(np.arange(1000), 20):
        writer.write(Batch(np.pad(eeg[part] * size, [(0, 0), (0, 1)]), part / RATE))
        writer.flush()
    writer.close()
    (stream,), header = pyxdf.load_xdf(tmp_path / "run.xdf")
    channels = stream["info"]["desc"][0]["channels"][0]["channel"]
    assert (stream["info"]["type"], channels[0]["type"], channels[0]["unit"]) == (["EEG"], ["EEG"], [written])
    assert channels[-1]["type"] == ["Stim"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+0000", header["info"]["datetime"][0])
    (run,) = open_runs([tmp_path / "run.xdf"])
    np.testing.assert_allclose(joined(run.batches()).samples, eeg[: len(joined(run.batches()).stamps)])
    assert abs(datetime.now(UTC) - run.started).total_seconds() < 600


def test_a_session_that_was_cut_short_says_so(tmp_path):
    path = tmp_path / "run.xdf"
    record(path).close()
    data = path.read_bytes()
    assert read_all(path).notices == []
    for size in (len(data) - 7, len(data) // 2):
        path.write_bytes(data[:size])
        assert "cut short" in read_all(path).notices[0].message


def test_a_footer_that_the_disk_refused_is_written_later(tmp_path):
    resource = pytest.importorskip("resource")
    writer, limits = record(tmp_path / "run.xdf"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (writer.path.stat().st_size + 20, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            writer.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    writer.flush()
    writer.close()
    whole = read_all(writer.path)
    assert (len(whole.stamps), len(whole.markers), whole.notices) == (6, 3, [])
    assert writer.path.read_bytes().count(b"<sample_count>") == 3
