"""The formats that come with MNE. Each file is written by its maker's library, or from the format's layout."""

import struct
from datetime import UTC, datetime, timedelta

import mne
import numpy as np
import pytest

from rewp.common.errors import InputError
from rewp.streams.files import find_recordings, open_recording
from rewp.streams.files.mne import vendors
from rewp.streams.runs import open_runs
from support.recordings import NAMES, RATE, joined, marked, noise, write_brainvision

EVENTS = [(500, 31), (1503, 30)]


def write_egi(path, eeg):
    codes = np.zeros((len(eeg), len(EVENTS)))
    codes[[at for at, _ in EVENTS], range(len(EVENTS))] = 1
    header = struct.pack(">i6hi5hih", 4, 2024, 1, 1, 10, 0, 0, 0, RATE, eeg.shape[1], 1, 0, 0, len(eeg), len(EVENTS))
    path.write_bytes(header + b"DI31DI30" + np.c_[eeg, codes].astype(">f4").tobytes())


def write_mff(path, eeg):
    mffpy = pytest.importorskip("mffpy")
    from mffpy.bin_writer import BinWriter

    start, writer, samples = datetime(2024, 1, 1, 10, tzinfo=UTC), mffpy.Writer(str(path)), BinWriter(RATE)
    samples.add_block(np.pad(eeg.T, [(0, 33 - eeg.shape[1]), (0, 0)]).astype("f4"))
    writer.addxml("fileInfo", recordTime=start)
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    writer.addbin(samples)
    events = [
        {"beginTime": start + timedelta(seconds=at / RATE), "duration": 0, "code": f"DI{code}"} for at, code in EVENTS
    ]
    writer.addxml("eventTrack", filename="Events_DIN.xml", name="DIN", trackType="STIM", events=events)
    writer.write()


def write_neuroscan(path, eeg, dtype="<i2", declared=None):
    width, data = eeg.shape[1], (eeg * 4).astype(dtype).tobytes()
    header = bytearray(900 + 75 * width)
    struct.pack_into("<H4xH", header, 370, width, RATE)
    struct.pack_into("<i18xi", header, 864, declared or len(eeg), len(header) + len(data))
    for at, name in enumerate(NAMES):
        struct.pack_into("<10s9xff32xf8xf", header, 900 + 75 * at, name.encode(), at % 2 * 9, at * 7, 51.2, 1)
    # An event's offset is that of the end of its sample.
    offsets = [len(header) + (at + 1) * len(data) // len(eeg) for at, _ in EVENTS]
    events = b"".join(
        struct.pack("<HBBl", code, 0, 0, offset) for (_, code), offset in zip(EVENTS, offsets, strict=True)
    )
    path.write_bytes(header + data + struct.pack("<Bll", 1, len(events), 0) + events)


def write_gdf(path, eeg):
    width = eeg.shape[1]
    header = (
        b"GDF 1.25" + b" " * 160 + b"2024010110000000" + struct.pack("<q44xqIII", 256 * (width + 1), 10, 1, 1, width)
    )
    header += b"".join(name.encode().ljust(16) for name in NAMES) + b" " * 80 * width + b"uV      " * width
    header += np.repeat([-8192.0, 8191.75], width).tobytes() + np.repeat([-32768, 32767], width).astype("<i8").tobytes()
    header += b" " * 80 * width + np.repeat([RATE, 3], width).astype("<i4").tobytes() + bytes(32 * width)
    records = (eeg * 4).astype("<i2").reshape(10, RATE, width).transpose(0, 2, 1)
    places, codes = np.transpose(EVENTS)
    events = (
        struct.pack("<BHxI", 1, RATE, len(EVENTS))
        + (places + 1).astype("<u4").tobytes()
        + codes.astype("<u2").tobytes()
    )
    path.write_bytes(header + records.tobytes() + events)


def write_nedf(path, eeg):
    pytest.importorskip("defusedxml")
    montage = "".join(f"<Channel>{name}</Channel>" for name in NAMES)
    header = (
        f"<nedf><NEDFversion>1.4</NEDFversion>"
        f"<NumberOfChannelsOfAccelerometer>3</NumberOfChannelsOfAccelerometer><EEGSettings>"
        f"<TotalNumberOfChannels>4</TotalNumberOfChannels>"
        f"<EEGSamplingRate>{RATE}</EEGSamplingRate><NumberOfRecordsOfEEG>{len(eeg)}</NumberOfRecordsOfEEG>"
        f"<EEGMontage>{montage}</EEGMontage></EEGSettings></nedf>"
    )
    counts = np.rint(eeg * 1e-6 * 6 * 8388607 / 2.4).astype(">i4").view("u1").reshape(len(eeg), 4, 4)[:, :, 1:]
    codes = np.zeros((len(eeg), 1), ">i4")
    for at, code in EVENTS:
        codes[at] = code
    records = np.c_[counts.reshape(-1, 12), codes.view("u1")].reshape(-1, 5 * 16)
    path.write_bytes(header.encode().ljust(10240, b"\0") + np.pad(records, [(0, 0), (6, 0)]).tobytes())


def write_curry(path, eeg):
    pytest.importorskip("curryreader")

    def listed(name, lines):
        return f"\n{name} START\n{name} END\n\n{name} START_LIST\n" + "\n".join(lines) + f"\n{name} END_LIST\n"

    settings = {"FileVersion": 804, "NumSamples": len(eeg), "NumChannels": 4, "NumTrials": 1, "SampleFreqHz": RATE}
    settings |= {"SampleTimeUsec": 4000, "DataByteOrder": "INTEL", "DataSampOrder": "SAMP", "AmplifierInfo": "A"}
    settings |= {f"Start{part}": 1 for part in ("Year", "Month", "Day", "Hour", "Min", "Sec", "Millisec")}
    header = "".join(f"{key} = {value}\n" for key, value in settings.items())
    header += "DEVICE_PARAMETERS START\nDataUnit = uV\nNumChanThisGroup = 4\nDEVICE_PARAMETERS END\n"
    header += listed("LABELS", NAMES) + listed("SENSORS", ["0 -60 60", "0 -30 80", "5 0 90", "0 60 60"])
    header += listed("IMPEDANCE_VALUES", ["5 5 5 5"])
    path.write_bytes(eeg.astype("<f4").tobytes())
    path.with_suffix(".cdt.dpa").write_text(header, encoding="utf-8")
    events = listed("NUMBER_LIST", [f"{at} 0 {code} -1 {at} {at} 0 0 0 0 0" for at, code in EVENTS])
    path.with_suffix(".cdt.cef").write_text(events + listed("REMARK_LIST", ["31", "30"]), encoding="utf-8")


def write_ahdr(path, eeg):
    header = write_brainvision(path.with_suffix(".vhdr"), eeg, EVENTS).rename(path)
    header.write_bytes(header.read_bytes().replace(b".vmrk", b".amrk"))
    path.with_suffix(".vmrk").rename(path.with_suffix(".amrk"))
    np.pad(eeg * 4, [(0, 0), (0, 1)]).astype("<f4").tofile(path.with_suffix(".eeg"))


WRITERS = {
    "egi.raw": write_egi,
    "egi.mff": write_mff,
    "16 bits.cnt": write_neuroscan,
    "16 bits, miscounted.cnt": lambda path, eeg: write_neuroscan(path, eeg, declared=77),
    "32 bits, miscounted.cnt": lambda path, eeg: write_neuroscan(path, eeg, "<i4", declared=77),
    "run.gdf": write_gdf,
    "run.nedf": write_nedf,
    "run.cdt": write_curry,
    "run.ahdr": write_ahdr,
}


@pytest.mark.parametrize("name", WRITERS)
def test_eeg_in_microvolts_and_each_marker_once(tmp_path, name):
    WRITERS[name](tmp_path / name, noise())
    (run,) = open_runs(find_recordings(tmp_path), within=tmp_path)
    whole = joined(run.batches())
    assert (run.path.name, run.rate) == (name, RATE)
    np.testing.assert_allclose(whole.samples[:, :4], noise(), atol=0.03)
    assert [(at, int(label[-2:])) for at, label in marked(whole)] == EVENTS
    assert set(run.files) == {path for path in tmp_path.rglob("*") if path.is_file()}


def test_ant_is_told_from_neuroscan(tmp_path):
    pyeep = pytest.importorskip("antio.libeep").pyeep
    channels = pyeep.create_channel_info()
    for name in NAMES:
        pyeep.add_channel(channels, name, "CPz", "uV")
    file = pyeep.write_cnt(str(tmp_path / "run.cnt"), RATE, channels, 0)
    pyeep.add_samples(file, noise().ravel().tolist(), len(NAMES))
    pyeep.close(file)
    # Without the participant's date of birth, which ANT's recorder always writes, its library crashes.
    with pytest.raises(InputError, match="damaged or incomplete"):
        open_recording(tmp_path / "run.cnt")
    info = b"[StartDate]\n45000\n[StartFraction]\n0\n[SubjectDateOfBirth]\n0 0 0 1 1 90 4 31 0\n\n"
    body = (tmp_path / "run.cnt").read_bytes()[8:] + b"info" + struct.pack("<I", len(info)) + info
    (tmp_path / "run.cnt").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    (run,) = open_runs([tmp_path / "run.cnt"])
    np.testing.assert_allclose(joined(run.batches()).samples, noise(), atol=0.01)


def test_a_missing_package_is_named_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(vendors, "find_spec", lambda name: None)
    (tmp_path / "run.cnt").write_bytes(b"RIFF....")
    with pytest.raises(InputError, match=r"pip install antio.*extra \[ant\]"):
        open_recording(tmp_path / "run.cnt")


def test_an_mne_raw_is_a_run(tmp_path):
    raw = mne.io.read_raw(write_brainvision(tmp_path / "a.vhdr", noise(), EVENTS), verbose="error")
    first, second = open_runs([raw.copy().crop(1, 4), raw.copy().crop(4)])
    np.testing.assert_allclose(joined(first.batches()).samples, noise()[250:1001])
    assert marked(joined(first.batches())) == [(250, "Stimulus/S 31")]
    assert marked(joined(second.batches())) == [(503, "Stimulus/S 30")]
    with pytest.raises(InputError, match="given twice"):
        open_runs([raw, raw])
    with pytest.raises(InputError, match="not Epochs"):
        open_runs([mne.Epochs(raw, verbose="error")])
