"""The fields of a MATLAB struct, from either generation of MAT file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_LARGEST_SMALL_ARRAY = 1 << 16


def read_matlab(path: Path, struct: str, fields: Sequence[str]) -> dict[str, Any]:
    """The fields, which may also stand at the top of the file.

    A struct array comes as a list of dicts, and a matrix transposed, so that its columns are taken by slicing.
    """
    from scipy.io import loadmat
    from scipy.io.matlab import matfile_version

    if matfile_version(path)[0] == 2:
        return _read_hdf5(path, struct, fields)
    found = loadmat(path, variable_names=[struct, *fields], simplify_cells=True)
    found = found.get(struct, found)
    return {
        name: found[name].T if isinstance(found[name], np.ndarray) else found[name] for name in fields if name in found
    }


@dataclass(frozen=True)
class _Matrix:
    """One that stays on disk."""

    path: Path
    name: str
    size: int

    def __getitem__(self, columns: slice) -> np.ndarray:
        import h5py

        with h5py.File(self.path) as file:
            dataset: Any = file[self.name]
            return dataset[columns]


def _read_hdf5(path: Path, struct: str, fields: Sequence[str]) -> dict[str, Any]:
    import h5py

    def member(group: Any, name: str) -> Any:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError("it links to other files")
        return group[name]

    def stored(node: Any) -> Any:
        if node.is_virtual or node.external:
            raise ValueError("it links to other files")
        return node

    def simple(node: Any) -> Any:
        if isinstance(node, h5py.Group) or node.attrs.get("MATLAB_empty") or h5py.check_ref_dtype(node.dtype):
            return None
        if stored(node).size > _LARGEST_SMALL_ARRAY:
            return _Matrix(path, node.name, node.size)
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return node[()].astype("<u2").tobytes().decode("utf-16-le", "replace")
        return node[()].item() if node.size == 1 else node[()]

    def column(node: Any) -> list[Any]:
        if isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype):
            return [simple(node.file[reference]) for reference in stored(node)[()].ravel()]
        return [simple(node)]

    def value(node: Any) -> Any:
        if not isinstance(node, h5py.Group):
            return simple(node)
        columns = {str(name): column(member(node, str(name))) for name in node}
        return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=False)]

    with h5py.File(path) as file:
        top: Any = member(file, struct) if struct in list(file) else file
        return {name: value(member(top, name)) for name in fields if name in list(top)}
