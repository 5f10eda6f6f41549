import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewp.common.errors import InputError
from rewp.streams.files import open_recording
from rewp.streams.files.text import reader, spool
from rewp.streams.files.text.stamps import GapFinder
from support.recordings import RATE, joined, jumps, marked, noise, read_all, write_muse, write_openbci

SAVED_AS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "german": lambda text: text.replace(",", ";").replace(".", ",").encode("cp1252"),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text).encode(),
    "title and empty rows": lambda text: ("Müller, day 2\n\n" + text.replace("\n", "\n,,,,,\n\n", 3)).encode("cp1252"),
    "a stray quote in the title": lambda text: ('"At the time of day 2 we had a lot to do\n' + text).encode(),
    "spaces in the header": lambda text: text.replace(",", " , ", 5).encode(),
    "a line of spaces": lambda text: text.replace("\n", "\n   \n", 2).encode(),
    "a row of units": lambda text: text.replace("\n", "\n,uV,uV,uV,uV,code\n", 1).encode(),
    "remarks": lambda text: text.replace("\n", ",fine\n").encode(),
    "upper case": lambda text: text.replace("timestamps", " TimeStamps ").replace("Marker", "MARKER").encode(),
    "pandas index": lambda text: "\n".join(f"{at or ''},{row}" for at, row in enumerate(text.splitlines())).encode(),
    "whole seconds": lambda text: re.sub(r"(?m)^(\d+)\.\d+", r"\1", text).encode(),
    "milliseconds": lambda text: re.sub(r"(?m)^(\d+)\.", r"\1", text).encode(),
    "cut by a crash": lambda text: (text + "17000").encode(),
    "cut inside a number": lambda text: (text + "1700000010.000,1,2,3,4").encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_muse_csv_however_it_was_saved(tmp_path, way):
    path = write_muse(tmp_path / "run.csv", noise(), [(500, 2)])
    path.write_bytes(SAVED_AS[way](path.read_text(encoding="utf-8")))
    whole = read_all(path)
    np.testing.assert_array_equal(whole.samples, noise())
    np.testing.assert_array_equal(whole.stamps, np.arange(2500) / RATE)
    assert marked(whole) == [(500, "2")]


def test_a_cell_that_is_no_number_is_named(tmp_path):
    eeg = noise().astype(object)
    eeg[700, 2] = "oops"
    with pytest.raises(InputError, match=r"run\.csv.*702: Cz is 'oops'"):
        read_all(write_muse(tmp_path / "run.csv", eeg))


def test_commas_as_both_decimal_marks_and_separators_are_refused(tmp_path):
    path = write_muse(tmp_path / "run.csv", noise())
    path.write_bytes(path.read_bytes().replace(b".", b","))
    with pytest.raises(InputError, match="Line 2 has more cells than the 6"):
        open_recording(path)


def test_a_held_marker_counts_once(tmp_path):
    events = [(10, 1.0), (11, 1.0), (12, 2), (20, "win"), (30, "None")]
    assert marked(read_all(write_muse(tmp_path / "a.csv", noise(), events))) == [
        (10, "1"),
        (12, "2"),
        (20, "win"),
        (30, "None"),
    ]


def test_lost_muse_packets_are_gaps(tmp_path):
    stamps = np.delete(1.7e9 + np.arange(2524) / RATE, [*range(600, 612), *range(1212, 1224)])
    found = jumps(read_all(write_muse(tmp_path / "run.csv", noise(), stamps=stamps)))
    assert found == pytest.approx({600: 0.048, 1200: 0.048}, abs=0.002)


def test_losses_under_smoothed_stamps_are_reported(tmp_path):
    names, stamps = ["TP9", "AF7", "AF8", "TP10"], 1.7e9 + np.arange(2500) / 250.9
    whole = read_all(write_muse(tmp_path / "run.csv", noise(), stamps=stamps, names=names))
    assert whole.stamps[256] == 1
    assert re.search(r"(1\.9|2\.0)% of the samples are missing", whole.notices[0].message)


@given(
    seed=st.integers(0, 99),
    burst=st.sampled_from([1, 12, 32]),
    jitter=st.sampled_from([0, 0.003, 0.02]),
    drift=st.floats(-1e-3, 1e-3),
    piece=st.sampled_from([2000, 3333, 20_000]),
    lost=st.sampled_from([0, 0.25, 30]),
)
def test_lateness_is_no_gap_and_a_loss_is(seed, burst, jitter, drift, piece, lost):
    random, at = np.random.default_rng(seed), 96 * (20 + seed)
    sent = (np.arange(19_200 // burst) + 1) * burst / RATE * (1 + drift)
    stamps = np.repeat(np.maximum.accumulate(sent + random.exponential(jitter, len(sent))), burst)
    stamps[at:] += lost
    finder = GapFinder(RATE)
    for start in range(0, len(stamps), piece):
        finder.add(stamps[start : start + piece])
    assert sum(finder.gaps.values()) == pytest.approx(lost, abs=0.02)
    assert all(abs(found - at) <= 3 * burst + 8 * jitter * RATE for found in finder.gaps)


@pytest.mark.parametrize(
    ("counts", "lost"),
    [
        (np.arange(3000) % 256, range(254, 258)),
        (np.arange(3000) * 2 % 256, range(500, 504)),
        (np.r_[0, 101 + np.arange(2999) // 2 % 100], range(601, 605)),
    ],
    ids=["cyton", "daisy", "ganglion"],
)
def test_openbci_counter_shows_lost_packets(tmp_path, counts, lost):
    assert jumps(read_all(write_openbci(tmp_path / "a.txt", noise(), counts=counts))) == {}
    path = write_openbci(tmp_path / "b.txt", noise(), counts=np.delete(counts, lost))
    assert jumps(read_all(path)) == {lost[0]: 0.016}


def test_old_openbci_layout(tmp_path):
    rows = [", ".join(map(str, [at % 256, *row, 0.1, 0, 0, "12:00:53.329"])) for at, row in enumerate(noise(300, 8))]
    path = tmp_path / "old.txt"
    path.write_text("\r\n".join(["%OpenBCI Raw EEG Data", "%", "%Sample Rate = 250.0 Hz", *rows]), encoding="utf-8")
    assert [channel.type for channel in open_recording(path).layout.channels] == ["EEG"] * 8 + ["AUX"] * 3
    np.testing.assert_array_equal(read_all(path).samples[:, :8], noise(300, 8))


def test_openbci_columns_go_by_name(tmp_path):
    path = write_openbci(tmp_path / "a.txt", noise())
    lines = path.read_text(encoding="utf-8").splitlines()
    path.write_text("\n".join(",".join(line.split(",")[::-1]) for line in lines), encoding="utf-8")
    whole = read_all(path)
    np.testing.assert_array_equal(whole.samples[:, :4], noise())
    assert jumps(whole) == {}
    path.write_text("\n".join(line for line in lines if not line[0].isdigit()), encoding="utf-8")
    with pytest.raises(InputError, match="no samples"):
        open_recording(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_label_far_into_a_long_file_keeps_its_accents(tmp_path, encoding):
    path = write_muse(tmp_path / "run.csv", noise(), [(2400, "gagné")])
    path.write_bytes(path.read_text(encoding="utf-8").encode(encoding))
    assert path.stat().st_size > 1 << 16
    assert marked(read_all(path)) == [(2400, "gagné")]


def test_a_file_longer_than_one_piece_and_than_what_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(spool, "MOST_IN_MEMORY", 20_000)
    recording = open_recording(write_muse(tmp_path / "run.csv", noise(), [(at, 7) for at in range(100, 400)]))
    for whole in (joined(recording.batches()), joined(recording.batches())):
        np.testing.assert_array_equal(whole.samples, noise())
        assert marked(whole) == [(100, "7")]


@pytest.mark.parametrize("first", [3, 1500])
@pytest.mark.parametrize("columns", [1, 2])
def test_the_marker_column_that_muselsl_adds_later_has_no_name(tmp_path, first, columns):
    path = write_muse(tmp_path / "run.csv", noise(), [(first + 5, 2), (2000, 1)])
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = [line.rpartition(",")[0] if at <= first else line + ",0" * (columns - 1) for at, line in enumerate(lines)]
    path.write_text("\n".join([*rows, ""]), encoding="utf-8")
    whole = read_all(path)
    np.testing.assert_array_equal(whole.samples, noise())
    assert marked(whole) == [(first + 5, "2"), (2000, "1")]


def test_a_stray_cell_is_no_marker(tmp_path):
    path = write_muse(tmp_path / "run.csv", noise())
    lines = path.read_text(encoding="utf-8").splitlines()
    lines[2000] = lines[2000].replace(",", ",,", 1)
    path.write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match="Line 2001 has more cells"):
        open_recording(path)


def test_stamps_overrule_a_wrong_rate_in_the_header(tmp_path):
    path = write_openbci(tmp_path / "a.txt", noise(), [(500, 31)])
    path.write_bytes(path.read_bytes().replace(b"= 250 Hz", b"= 125 Hz"))
    whole = read_all(path)
    assert whole.markers[0].stamp == 2
    assert "125 Hz, but its stamps show 250 Hz" in whole.notices[0].message


def test_lost_packets_are_no_other_rate(tmp_path):
    kept = np.flatnonzero(np.arange(2500) % 5)
    path = write_openbci(tmp_path / "a.txt", noise())
    lines = path.read_text(encoding="utf-8").splitlines()
    path.write_text("\n".join([*lines[:4], *(lines[4 + at] for at in kept), ""]), encoding="utf-8")
    assert open_recording(path).layout.rate == 250


def test_old_openbci_files_with_decimal_commas(tmp_path):
    rows = [
        ", ".join([str(at % 256), *(f"{v:.2f}".replace(".", ",") for v in [*row, 0, 0, 0])])
        for at, row in enumerate(noise(300, 8))
    ]
    path = tmp_path / "old.txt"
    path.write_text("\n".join(["%OpenBCI Raw EEG Data", "%Sample Rate = 250,0 Hz", *rows]), encoding="utf-8")
    np.testing.assert_array_equal(read_all(path).samples, np.pad(noise(300, 8), [(0, 0), (0, 3)]))
    path.write_bytes(path.read_bytes().replace(b", ", b","))
    with pytest.raises(InputError, match="commas both as decimal marks"):
        open_recording(path)


@pytest.mark.parametrize("rate", ["128", "eeg_128;mot_32"])
def test_emotivpro(tmp_path, rate):
    names = "Timestamp,OriginalTimestamp,EEG.Counter,EEG.Interpolated,EEG.AF3,EEG.T7,EEG.Pz,EEG.T8,EEG.RawCq"
    rows = [f"title:a, start timestamp:1700000000.0, headset type:INSIGHT, sampling rate:{rate}, version:2.1"]
    rows.append(f"{names},MarkerIndex,MarkerType,MarkerValueInt,EEG.MarkerHardware,CQ.AF3,POW.AF3.Theta")
    for at, row in enumerate(noise(600) + 4200):
        cells = [1.7e9 + at / 128] * 2 + [at % 128, int(at == 50), *row, 500, *([1, 1, 31] if at == 300 else [""] * 3)]
        rows.append(",".join(map(str, [*cells, 0, 4, ""])))
    (tmp_path / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    recording, eeg = open_recording(tmp_path / "a.csv"), noise(600) + 4200
    eeg[50] = np.nan
    assert [channel.name for channel in recording.layout.channels] == ["AF3", "T7", "Pz", "T8"]
    np.testing.assert_array_equal(joined(recording.batches()).samples, eeg)
    assert (recording.layout.rate, marked(joined(recording.batches()))) == (128, [(300, "31")])


def mind_monitor(path, period):
    rows = ["TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,RAW_AF8,RAW_TP10,AUX_RIGHT,HSI_TP9,Battery,Elements"]
    for at, row in enumerate(noise(1500) + 800):
        stamp = f"{datetime(2024, 1, 1, 23, 59, 58) + timedelta(seconds=at * period):%Y-%m-%d %H:%M:%S.%f}"[:-3]
        rows += [f"{stamp},,,,,,,,,/muse/event/connected"] * (at == 0)
        rows += [f"{stamp},0.5,{','.join(map(str, row))},800,1,80", *[f"{stamp},,,,,,,,,/Marker/1"] * (at == 700)]
    path.write_text("\n".join([*rows, ""]), encoding="utf-8")
    return path


def test_mind_monitor(tmp_path):
    recording = open_recording(mind_monitor(tmp_path / "a.csv", 1 / 256))
    whole = joined(recording.batches())
    assert [channel.name for channel in recording.layout.channels] == ["TP9", "AF7", "AF8", "TP10"]
    np.testing.assert_array_equal(whole.samples, noise(1500) + 800)
    assert (marked(whole), jumps(whole, 256)) == ([(0, "/muse/event/connected"), (700, "/Marker/1")], {})
    with pytest.raises(InputError, match="interval to Constant"):
        open_recording(mind_monitor(tmp_path / "b.csv", 1))


def test_text_late_in_a_long_column_changes_none_of_its_numbers(tmp_path):
    eeg = np.tile(noise(), (60, 1))
    rows = [f"{at / RATE:.3f};{a:.3f};{b:.3f};0".replace(".", ",") for at, (a, b) in enumerate(eeg[:, :2].tolist())]
    rows[-2] = rows[-2].split(";")[0] + ";n/a;n/a;win"
    (tmp_path / "a.csv").write_text("\n".join(["timestamps;Fz;Cz;Marker", *rows, ""]), encoding="utf-8")
    whole, eeg[-2] = read_all(tmp_path / "a.csv"), np.nan
    np.testing.assert_array_equal(whole.samples, eeg[:, :2])
    assert marked(whole) == [(len(eeg) - 2, "win")]
