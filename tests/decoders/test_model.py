"""The model file."""

import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewp.common.errors import InputError
from rewp.decoders.decoder import Decoder
from rewp.decoders.model_file import Model
from support.heads import fit, session, trials

CHANNELS = ["Fz", "FCz", "Cz"]


@pytest.fixture(scope="module")
def file():
    return fit(trials(80, channels=CHANNELS, effect=10), CHANNELS).to_bytes()


def with_member(file, name, content):
    with zipfile.ZipFile(io.BytesIO(file)) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member))
    return changed.getvalue()


def as_npy(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def test_it_is_versioned_data_and_comes_back_whole(file):
    assert Model.from_bytes(file).to_bytes() == file
    with np.load(io.BytesIO(file), allow_pickle=False) as members:
        assert json.loads(members["model.json"])["version"] == 2
        assert members["method/filters"].shape == (3, 58, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", '{"format": "rewp-model", "version": 3}', "format version 3"),
        ("model.json", "[]", "not a rewp model"),
        ("method/offsets.npy", as_npy(np.array([print] * 4)), "`method/offsets` does not fit"),
        ("method/offsets.npy", as_npy(np.full(3, np.nan)), "not finite"),
        ("method/filters.npy", as_npy(np.zeros((4, 58, 4))), "`method/filters` does not fit"),
        ("scatter.npy", as_npy(-np.eye(3)), "no data could give"),
    ],
    ids=lambda value: value if isinstance(value, str) else "array",
)
def test_a_damaged_one_is_refused_with_the_cause(file, name, content, message):
    with pytest.raises(InputError, match=message):
        Model.from_bytes(with_member(file, name, content))


def test_other_files_are_refused(file):
    for data in (b"", pickle.dumps({}), file[: len(file) // 2]):
        with pytest.raises(InputError, match="not a rewp model"):
            Model.from_bytes(data)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_nothing(file, where, flip):
    data, evidence = bytearray(file), trials(2, channels=CHANNELS)
    data[int(where * len(data))] ^= flip
    with suppress(InputError):
        changed = Model.from_bytes(bytes(data))
        assert session(Decoder(CHANNELS, changed), evidence) == session(
            Decoder(CHANNELS, Model.from_bytes(file)), evidence
        )
