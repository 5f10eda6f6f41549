"""Recordings written by other people's writers, or straight from the formats' specifications."""

import struct

import numpy as np

from rewp.streams.files import open_recording
from rewp.streams.source import Batch

NAMES = ["Fz", "FCz", "Cz", "Pz"]
RATE = 250


def noise(count=2500, width=4, seed=0):
    """Microvolts, in steps that every format holds exactly."""
    return np.random.default_rng(seed).integers(-200, 200, (count, width)) / 4


def joined(batches):
    batches = list(batches)
    return Batch(
        np.concatenate([batch.samples for batch in batches]),
        np.concatenate([batch.stamps for batch in batches]),
        [marker for batch in batches for marker in batch.markers],
        [notice for batch in batches for notice in batch.notices],
    )


def read_all(path, **options):
    return joined(open_recording(path, **options).batches())


def marked(batch):
    """Each marker's label, and the sample whose stamp is exactly the marker's."""
    return [(int(np.flatnonzero(batch.stamps == marker.stamp)[0]), marker.label) for marker in batch.markers]


def jumps(batch, rate=RATE):
    """The seconds missing before each sample that does not follow on."""
    missing = np.diff(batch.stamps) - 1 / rate
    return {int(at) + 1: round(float(missing[at]), 3) for at in np.flatnonzero(np.abs(missing) > 1e-6)}


def write_brainvision(path, eeg, events=(), names=NAMES, rate=RATE):
    import pybv

    pybv.write_brainvision(
        data=eeg.T / 1e6,
        sfreq=rate,
        ch_names=list(names),
        fname_base=path.stem,
        folder_out=path.parent,
        events=np.array(events) if len(events) else None,
        resolution=0.25,
    )
    return path


def write_edf(path, eeg, events=(), names=NAMES, rate=RATE):
    import edfio

    signals = [
        edfio.EdfSignal(column, rate, label=name, physical_dimension="uV", physical_range=(-8192, 8191.75))
        for name, column in zip(names, eeg.T, strict=True)
    ]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(at / rate, None, str(label)) for at, label in events]).write(
        path
    )
    return path


def mne_raw(eeg, events=(), names=NAMES, rate=RATE, first_samp=0):
    import mne

    raw = mne.io.RawArray(eeg.T / 1e6, mne.create_info(list(names), rate, "eeg"), first_samp, verbose="error")
    return raw.set_annotations(mne.Annotations([at / rate for at, _ in events], 0, [str(label) for _, label in events]))


def write_fif(path, eeg, events=()):
    mne_raw(eeg, events, first_samp=777).save(path, verbose="error")
    return path


def write_eeglab(path, eeg, events=(), **changes):
    from scipy.io import savemat

    fields = {
        "nbchan": float(eeg.shape[1]),
        "pnts": float(len(eeg)),
        "trials": 1.0,
        "srate": float(RATE),
        "data": eeg.T.astype("f4"),
        "chanlocs": np.array([(name,) for name in NAMES], [("labels", object)]),
        "event": np.array(
            [(label, at + 1.0, sum(rest, 0.0)) for at, label, *rest in events],
            [("type", object), ("latency", object), ("duration", object)],
        ),
    }
    savemat(path, {"EEG": fields | changes}, appendmat=False)
    return path


def write_muse(path, eeg, events=(), stamps=None, names=NAMES):
    stamps = 1.7e9 + np.arange(len(eeg)) / RATE if stamps is None else stamps
    labels = dict(events)
    rows = [
        ",".join([f"{stamp:.3f}", *map(str, row), str(labels.get(at, 0))])
        for at, (stamp, row) in enumerate(zip(stamps, eeg, strict=True))
    ]
    path.write_text("\n".join([",".join(["timestamps", *names, "Marker0"]), *rows, ""]), encoding="utf-8")
    return path


def write_openbci(path, eeg, events=(), counts=None):
    counts = np.arange(len(eeg)) % 256 if counts is None else counts
    labels, width = dict(events), eeg.shape[1]
    columns = ["Sample Index", *(f"EXG Channel {at}" for at in range(width)), "Other", "Timestamp", "Marker Channel"]
    lines = ["%OpenBCI Raw EXG Data", f"%Number of channels = {width}", f"%Sample Rate = {RATE} Hz", ", ".join(columns)]
    for at, row in enumerate(eeg):
        lines.append(
            ", ".join(map(str, [float(counts[at]), *row, 0.0, 1.7e9 + at // 10 / 25, float(labels.get(at, 0))]))
        )
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return path


def xdf_chunk(tag, stream, content):
    body = struct.pack("<H", tag) + (struct.pack("<I", stream) if stream else b"") + content
    return struct.pack("<BQ", 8, len(body)) + body


def xdf_header(stream, name, kind, rate=0, names=("",), form="string"):
    channels = "".join(f"<channel><label>{label}</label></channel>" for label in names)
    fields = {"name": name, "type": kind, "channel_count": len(names), "nominal_srate": rate, "channel_format": form}
    described = "".join(f"<{tag}>{value}</{tag}>" for tag, value in fields.items())
    return xdf_chunk(2, stream, f"<info>{described}<desc><channels>{channels}</channels></desc></info>".encode())


def xdf_samples(stream, rows, stamps):
    """A stamp of None is left out, as LabRecorder does for one that follows on."""
    content = struct.pack("<BI", 4, len(rows))
    for row, stamp in zip(rows, stamps, strict=True):
        content += b"\0" if stamp is None else struct.pack("<Bd", 8, stamp)
        content += bytes([1, len(row)]) + row.encode() if isinstance(row, str) else np.asarray(row, "<f4").tobytes()
    return xdf_chunk(3, stream, content)


def xdf_offset(stream, time, offset):
    return xdf_chunk(4, stream, struct.pack("<dd", time, offset))


def write_xdf_chunks(path, chunks):
    path.write_bytes(b"XDF:" + xdf_chunk(1, None, b"<info><version>1.0</version></info>") + b"".join(chunks))
    return path


def write_xdf(path, eeg, events=()):
    stamps = 100 + np.arange(len(eeg)) / RATE
    chunks = [xdf_header(1, "Task", "Markers"), xdf_header(2, "Amp", "EEG", RATE, NAMES, "float32")]
    chunks += [xdf_samples(2, eeg[at : at + 125], stamps[at : at + 125]) for at in range(0, len(eeg), 125)]
    chunks += [xdf_samples(1, [str(label)], [stamps[at]]) for at, label in events]
    return write_xdf_chunks(path, [*chunks, xdf_chunk(6, 2, b"<info/>")])


WRITERS = {
    "run.vhdr": write_brainvision,
    "run.edf": write_edf,
    "run_raw.fif": write_fif,
    "run.set": write_eeglab,
    "run.csv": write_muse,
    "run.txt": write_openbci,
    "run.xdf": write_xdf,
}
