"""The fields of a MATLAB struct, from a file of version 7.3, which is HDF5."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .matlab import LONGEST_TEXT, MOST_RECORDS, Matrix


def read_hdf5(path: Path, name: str, fields: Collection[str]) -> dict[str, Any]:
    def members(group: Any) -> dict[str, Any]:
        return {field: _member(group, field) for field in group if field in fields}

    def value(node: Any) -> Any:
        if not isinstance(node, h5py.Group):
            return _simple(path, node)
        columns = {field: _column(path, member) for field, member in members(node).items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    with h5py.File(path) as file:
        return {
            field: value(node) for field, node in members(_member(file, name) if name in list(file) else file).items()
        }


def _member(group: Any, name: str) -> Any:
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError("it links to other files")
    return _own(group[name])


def _own(node: Any) -> Any:
    if isinstance(node, h5py.Dataset) and (node.is_virtual or node.external):
        raise ValueError("it links to other files")
    return node


def _column(path: Path, node: Any) -> list[Any]:
    """A struct array keeps each field as references to the values."""
    if isinstance(node, h5py.Group) or not h5py.check_ref_dtype(node.dtype):
        return [_simple(path, node)]
    if node.size > MOST_RECORDS:
        raise ValueError(f"it has over {MOST_RECORDS:,} events")
    return [_simple(path, _own(node.file[reference])) for reference in node[()].ravel()]


def _simple(path: Path, node: Any) -> Any:
    if isinstance(node, h5py.Group) or node.attrs.get("MATLAB_empty") or node.dtype.kind not in "iuf":
        return None
    if node.attrs.get("MATLAB_class") in (b"char", "char") and node.size <= LONGEST_TEXT:
        return node[()].astype("<u2").tobytes().decode("utf-16-le", "replace")
    if node.size == 1:
        return node[()].item()
    reference = node.ref

    def pieces(length: int) -> Iterator[np.ndarray]:
        with h5py.File(path) as file:
            dataset: Any = file[reference]
            step = max(1, length // dataset.shape[1])
            for first in range(0, len(dataset), step):
                yield dataset[first : first + step].ravel()

    return Matrix(node.size, pieces)
