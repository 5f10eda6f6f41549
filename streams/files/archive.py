"""Unpacking an uploaded zip file."""

import io
import os
import re
import shutil
import stat
import zipfile
from pathlib import Path, PureWindowsPath

from ...common.errors import InputError
from ...schema.limits import MAX_UPLOAD_FILES
from .guards import confine, reading

_MAX_DEPTH = 16
_MAX_LIST_BYTES = 2 << 20
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class _ShortReads(io.BufferedReader):
    """zipfile takes in an archive's whole list of files with one read, before they can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_LIST_BYTES:
            raise InputError(f"It lists far more files than the limit of {MAX_UPLOAD_FILES}. Upload fewer.")
        return super().read(size)


def unpack(zip_path: Path, folder: Path, limit_bytes: int) -> list[Path]:
    """Unpack into a folder, private to its owner. Nothing is written unless the whole archive is acceptable."""
    written: list[Path] = []
    with reading(zip_path), _ShortReads(io.FileIO(zip_path)) as file, zipfile.ZipFile(file) as archive:
        members = [
            each for each in archive.infolist() if not each.is_dir() and not each.filename.startswith("__MACOSX")
        ]
        if len(members) > MAX_UPLOAD_FILES:
            raise InputError(f"It holds {len(members)} files, and the limit is {MAX_UPLOAD_FILES}. Upload fewer.")
        # zipfile never gives more of a member than its declared size.
        if (size := sum(member.file_size for member in members)) > limit_bytes:
            raise InputError(f"It unpacks to {size:,} bytes, and the limit is {limit_bytes:,}. Upload fewer runs.")
        targets = [confine(folder.joinpath(*_parts(member)), folder) for member in members]
        try:
            for member, target in zip(members, targets, strict=True):
                for parent in reversed(target.relative_to(folder).parents):
                    (folder / parent).mkdir(0o700, parents=True, exist_ok=True)
                if target.exists():
                    raise InputError(f"{target.name} is given twice. Upload each file once.")
                with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
                    written.append(target)
                    with archive.open(member) as source:
                        shutil.copyfileobj(source, copy)
        except BaseException:
            for target in written:
                target.unlink()
            raise
    return written


def _parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    name, shown = PureWindowsPath(member.filename), repr(member.filename[:100])
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        raise InputError(f"{shown} is a link, not a file. Zip the files themselves.")
    if member.flag_bits & 1:
        raise InputError(f"{shown} is encrypted. Zip the files without a password.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile inflates the other methods without a bound on memory.
        raise InputError(f"{shown} is compressed in an unusual way. Zip the files with the usual method, Deflate.")
    unsafe = any(":" in part or not part.strip(". ") or _DEVICE.fullmatch(part) for part in name.parts)
    if name.anchor or unsafe or not 0 < len(name.parts) <= _MAX_DEPTH:
        raise InputError(f"{shown} is not a plain name inside the archive. Zip the recording's folder itself.")
    return name.parts
