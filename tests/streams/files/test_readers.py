"""What is particular to BrainVision, EDF, EEGLAB and FIF."""

import edfio
import h5py
import mne
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from rewp.common.errors import InputError
from rewp.schema.rigs import Rig
from rewp.streams.files import find_recordings, open_recording
from rewp.streams.runs import open_runs
from support.recordings import (
    NAMES,
    RATE,
    joined,
    jumps,
    marked,
    mne_raw,
    noise,
    read_all,
    write_brainvision,
    write_edf,
    write_eeglab,
)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def add_markers(header, lines):
    with header.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.write(lines)


@pytest.fixture
def header(tmp_path):
    return write_brainvision(tmp_path / "upload" / "run.vhdr", noise(), [(500, 31)])


def test_a_paused_brainvision_recording_keeps_its_pause(header):
    add_markers(
        header,
        "Mk2=New Segment,,1,1,0,20240101120000000000\n"
        "Mk3=New Segment,,1001,1,0,20240101120104000000\n"
        "Mk3=Stimulus,S 30,1001,1,0\n"
        "Mk4=New Segment,,2001,1,0\n"
        'Mk5=Comment,{"event": "feedback"\\1 "reward": 1},2100,1,0\n'
        "Mk6=Stimulus,S 31,24",
    )
    whole = read_all(header)
    assert jumps(whole) == {1000: 60, 2000: 1}
    assert marked(whole) == [
        (500, "Stimulus/S 31"),
        (1000, "Stimulus/S 30"),
        (2099, '{"event": "feedback", "reward": 1}'),
    ]


def test_renamed_brainvision_files_read_their_own_data(header):
    other = write_brainvision(header.parent / "other" / "run.vhdr", noise(seed=1), [(7, 30)])
    for part in list(other.parent.iterdir()):
        part.rename(header.with_name("second" + part.suffix.upper()))
    second = read_all(header.with_name("second.VHDR"))
    np.testing.assert_allclose(second.samples, noise(seed=1))
    assert marked(second) == [(7, "Stimulus/S 30")]


def test_a_crash_leaves_the_whole_samples(header):
    data = header.with_suffix(".eeg")
    data.write_bytes(data.read_bytes()[:-3])
    np.testing.assert_allclose(read_all(header).samples, noise()[:-1])
    edit(header, "NumberOfChannels", "DataPoints=2500\nNumberOfChannels")
    assert "2499 of its 2500" in read_all(header).notices[0].message
    data.write_bytes(data.read_bytes()[: 16 * 2499])
    edit(header, "Orientation=MULTIPLEXED", "Orientation=VECTORIZED")
    with pytest.raises(InputError, match="2499 of its 2500"):
        open_recording(header)


def test_brainvision_files_edited_by_hand(header):
    edit(header, "NumberOfChannels=4", 'NumberOfChannels = "4"')
    add_markers(header, 'Mk2=\nMk3="Stimulus,S 30,1001,1,0"\n')
    assert marked(read_all(header)) == [(500, "Stimulus/S 31"), (1000, "Stimulus/S 30")]


@pytest.mark.parametrize("by_channel", [False, True])
def test_brainvision_text_with_decimal_commas(header, by_channel):
    eeg = noise(5000)
    edit(header, "DataFormat=BINARY", "DataFormat=ASCII\nDecimalSymbol=,\nSkipLines=1\nSkipColumns=1")
    edit(header, "Orientation=MULTIPLEXED", "Orientation=" + ("VECTORIZED" if by_channel else "MULTIPLEXED"))
    lines = ["title", *("label " + " ".join(map(str, row)) for row in 4 * (eeg.T if by_channel else eeg))]
    header.with_suffix(".eeg").write_bytes("\r\n".join(lines).replace(".", ",").encode())
    np.testing.assert_allclose(read_all(header).samples, eeg)


@pytest.mark.parametrize("suffix", [".eeg", ".vmrk"])
@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_a_header_cannot_reach_outside_an_upload(header, tmp_path, suffix, way):
    outside = header.with_suffix(suffix).rename(tmp_path / f"private{suffix}")
    if way == "link":
        header.with_suffix(suffix).symlink_to(outside)
    else:
        edit(header, f"=run{suffix}", f"={outside if way == 'absolute' else '../' + outside.name}")
    with pytest.raises(InputError, match=r"outside|beside"):
        open_recording(header, within=header.parent)


def test_edf_with_pauses(tmp_path):
    path = write_edf(tmp_path / "run.edf", noise(), [(100, "before"), (9.5 * RATE, "last")])
    data = path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+9.5\x14", b"+9.1\x14")
    # The last record but one now starts at 8.5 s, so that the last overlaps it.
    data = data.replace(b"+8\x14\x14\0\0\0", b"+8.5\x14\x14\0")
    path.write_bytes(data)
    whole = read_all(path)
    assert jumps(whole) == {2000: 0.5, 2250: 1}
    assert marked(whole) == [(100, "before"), (2275, "last")]


def test_edf_padding_does_not_follow_on(tmp_path):
    eeg = noise()
    eeg[-100:] = 0
    assert jumps(read_all(write_edf(tmp_path / "run.edf", eeg))) == {2400: 1}


def test_edf_cut_short(tmp_path):
    path = write_edf(tmp_path / "run.edf", noise())
    data = path.read_bytes()[:-5]
    path.write_bytes(data)
    whole = read_all(path)
    np.testing.assert_allclose(whole.samples, noise()[:2250])
    assert "9 of its 10 records" in whole.notices[0].message
    path.write_bytes(data[:236] + b"-1      " + data[244:])
    np.testing.assert_allclose(read_all(path).samples, noise()[:2250])


def test_bdf_status_and_other_rates(tmp_path):
    status = np.full(2500, -0x7D0000)
    status[1000:1005] += 31
    whole_range = (-(2**23), 2**23 - 1)
    signals = [
        edfio.BdfSignal(noise()[:, at] * 4e4, RATE, label=name, physical_dimension="nV", physical_range=whole_range)
        for at, name in enumerate(NAMES)
    ]
    signals += [
        edfio.BdfSignal(np.arange(10.0), 1, label="Slow", physical_range=whole_range),
        edfio.BdfSignal(status * 1.0, RATE, label="Status", physical_range=whole_range),
    ]
    edfio.Bdf(signals).write(tmp_path / "run.bdf")
    (run,) = open_runs([tmp_path / "run.bdf"])
    whole = joined(run.batches())
    assert run.channels == NAMES
    np.testing.assert_allclose(whole.samples, noise() * 40)
    assert marked(whole) == [(1000, "31")]


def test_a_trigger_that_an_exporter_scaled(tmp_path):
    codes = np.where(np.arange(2500) == 700, 31.0, 0)
    signals = [edfio.BdfSignal(noise()[:, 0], RATE, label="Cz"), edfio.BdfSignal(codes, RATE, label="Status")]
    edfio.Bdf(signals).write(tmp_path / "run.bdf")
    assert marked(joined(open_runs([tmp_path / "run.bdf"])[0].batches())) == [(700, "31")]


def test_markers_past_the_end_are_reported(header):
    header.with_suffix(".eeg").write_bytes(header.with_suffix(".eeg").read_bytes()[:1600])
    whole = read_all(header)
    assert len(whole.markers) == 1
    assert "past the end" in whole.notices[0].message


def test_eeglab_boundaries_and_data_file(tmp_path):
    noise().astype("<f4").tofile(tmp_path / "run.fdt")
    path = write_eeglab(tmp_path / "run.set", noise(), [(999.5, "boundary", 500), (1000, 31.0)], data="old name.fdt")
    whole = read_all(path)
    np.testing.assert_allclose(whole.samples, noise())
    assert jumps(whole) == {1000: 2}
    assert (whole.markers[1].label, whole.markers[1].stamp) == ("31", whole.stamps[1000])
    noise()[1:].astype("<f4").tofile(tmp_path / "run.fdt")
    with pytest.raises(InputError, match="cut short"):
        open_recording(path)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("in_a_struct", [False, True])
def test_eeglab_in_one_file(tmp_path, compressed, in_a_struct):
    eeg = noise(30_000)
    saved = loadmat(write_eeglab(tmp_path / "run.set", eeg, [(10, "gewönnen")], etc={"a": [1, 2]}))["EEG"]
    fields = {"EEG": saved} if in_a_struct else {name: saved[0, 0][name] for name in saved.dtype.names}
    savemat(tmp_path / "run.set", fields, do_compression=compressed)
    whole = read_all(tmp_path / "run.set")
    np.testing.assert_allclose(whole.samples, eeg)
    assert marked(whole) == [(10, "gewönnen")]


def test_eeglab_refusals(tmp_path):
    (tmp_path / "upload").mkdir()
    noise().astype("<f4").tofile(tmp_path / "private.fdt")
    path = write_eeglab(tmp_path / "upload" / "run.set", noise(), data="../private.fdt")
    with pytest.raises(InputError, match="beside"):
        open_recording(path, within=path.parent)
    with pytest.raises(InputError, match="epochs"):
        open_recording(write_eeglab(path, noise(), trials=5.0))


def write_matlab_73(path, eeg):
    with h5py.File(path, "w", userblock_size=512) as file:

        def put(group, name, value):
            is_text = isinstance(value, str)
            node = group.create_dataset(name, data=np.array([[ord(c)] for c in value], "u2") if is_text else value)
            node.attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
            return node.ref

        for name, value in {"nbchan": [[4.0]], "pnts": [[float(len(eeg))]], "srate": [[250.0]], "data": eeg}.items():
            put(file, name, value)
        columns = {"chanlocs/labels": NAMES, "event/type": ["win", [[30.0]]], "event/latency": [[[11.0]], [[21.0]]]}
        for name, values in columns.items():
            references = [[put(file, f"#refs#/{name}{at}", value)] for at, value in enumerate(values)]
            file.create_dataset(name, data=references, dtype=h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def test_eeglab_saved_as_hdf5(tmp_path):
    eeg = noise(20_000)
    path = write_matlab_73(tmp_path / "run.set", eeg)
    whole = read_all(path)
    np.testing.assert_allclose(whole.samples, eeg)
    assert marked(whole) == [(10, "win"), (20, "30")]
    assert [channel.name for channel in open_recording(path).layout.channels] == NAMES


@pytest.mark.parametrize("way", ["link", "storage"])
def test_hdf5_cannot_reach_other_files(tmp_path, way):
    private, path = (write_matlab_73(tmp_path / name, noise()) for name in ("private.set", "run.set"))
    with h5py.File(path, "r+") as file:
        del file["data"]
        if way == "link":
            file["data"] = h5py.ExternalLink(private, "data")
        else:
            file.create_dataset("data", (2500, 4), "f4", external=[(private, 0, 40_000)])
    with pytest.raises(InputError, match="links to other files"):
        open_recording(path)


def test_fif_joins_and_skips(tmp_path):
    raw = mne.concatenate_raws([mne_raw(noise()), mne_raw(noise(), [(100, "win")])])
    raw.annotations.append(1, 0.4, "BAD_ACQ_SKIP")
    raw.save(tmp_path / "run_raw.fif.gz", verbose="error")
    whole = read_all(tmp_path / "run_raw.fif.gz")
    assert jumps(whole) == {2500: 1}
    assert (2600, "win") in marked(whole)
    assert np.flatnonzero(np.isnan(whole.samples[:, 0])).tolist() == list(range(250, 350))


def test_split_fif_is_one_recording_inside_its_folder(tmp_path):
    folder, eeg = tmp_path / "upload", noise(100_000)
    folder.mkdir()
    mne_raw(eeg).save(folder / "run_raw.fif", split_size="2MB", verbose="error")
    (path,) = find_recordings(folder)
    np.testing.assert_allclose(read_all(path, within=folder).samples * 1e6, eeg, atol=1e-4)
    (folder / "run_raw-1.fif").rename(tmp_path / "secret.fif")
    path.write_bytes(path.read_bytes().replace(b"run_raw-1.fif", b"../secret.fif"))
    assert open_recording(path).sample_count == len(eeg)
    with pytest.raises(InputError, match="outside"):
        open_recording(path, within=folder)


def test_erplabs_boundary_code_is_a_break(tmp_path):
    assert jumps(read_all(write_eeglab(tmp_path / "run.set", noise(), [(999.5, -99.0), (1200, 31.0)]))) == {1000: 1}


def test_a_rigs_unit_speaks_of_the_files_own_numbers(tmp_path, header):
    for path in (header, write_edf(tmp_path / "run.edf", noise())):
        (run,) = open_runs([path], Rig(unit="mV"))
        np.testing.assert_allclose(joined(run.batches()).samples, noise() * 1000)


def test_a_faster_signal_does_not_resample_the_eeg(tmp_path):
    signals = [edfio.EdfSignal(noise()[:, at], RATE, label=name) for at, name in enumerate(NAMES)]
    edfio.Edf([*signals, edfio.EdfSignal(noise(10_000)[:, 0], 1000, label="Audio")]).write(tmp_path / "run.edf")
    np.testing.assert_allclose(read_all(tmp_path / "run.edf").samples, noise(), atol=2e-3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_brainvision_text_in_each_encoding(header, encoding):
    add_markers(header, "Mk2=Comment,gagné,1001,1,0\n")
    edit(header, "[Comment]", "[Coordinates]\nCh1=0,0,0\n[Comment]\nChannels\n#  Name\n1  Old name\n")
    for path in (header, header.with_suffix(".vmrk")):
        path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    (run,) = open_runs([header])
    assert (run.channels, marked(joined(run.batches()))[1]) == (NAMES, (1000, "Comment/gagné"))
