import stat
import struct
import zipfile

import pytest

from rewp.common.errors import InputError
from rewp.streams.files.archive import unpack


def zipped(tmp_path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return tmp_path / "runs.zip"


def link():
    info = zipfile.ZipInfo("run.eeg")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def test_files_come_out_private(tmp_path):
    members = [("day/", ""), ("day\\a.vhdr", "header"), ("b.edf", "data"), ("__MACOSX/._b.edf", "")]
    files = unpack(zipped(tmp_path, members), tmp_path / "out", 100)
    assert [(file.relative_to(tmp_path).as_posix(), file.read_bytes()) for file in files] == [
        ("out/day/a.vhdr", b"header"),
        ("out/b.edf", b"data"),
    ]
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "out").rglob("*"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        *(
            ([(name, "x")], "not a plain name")
            for name in ["../a", "a/../../b", "..\\a", "C:a", "d/NUL.edf", "//h/s/a"]
        ),
        ([(link(), "target")], "is a link"),
        ([("a", "0" * 10**6)], "limit is 1,000"),
        ([(str(number), "") for number in range(500)], "501 files"),
        ([(f"{number:9000}", "") for number in range(300)], "far more files"),
        ([("./first", "again")], "given twice"),
    ],
)
def test_a_refused_archive_leaves_nothing(tmp_path, members, message):
    with pytest.raises(InputError, match=message):
        unpack(zipped(tmp_path, [("first", "x"), *members]), tmp_path / "out", 1000)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["runs.zip"]


def test_a_false_size_gets_no_further_than_it_claims(tmp_path):
    path = zipped(tmp_path, [("a", "0" * 10**6)])
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 10**6), struct.pack("<I", 10)))
    with pytest.raises(InputError, match="damaged"):
        unpack(path, tmp_path / "out", 1000)
    assert not list((tmp_path / "out").iterdir())
