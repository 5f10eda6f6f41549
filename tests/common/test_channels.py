import numpy as np
import pytest

from rewp.common.channels import electrode, positions, sites


@pytest.mark.parametrize(
    "name", ["FCz", "Fcz.", "EEG FCz-Ref", "eeg FCZ-LE", " FCz ", "EEG_FCz", "FCz-M1", "Fcz..-REF"]
)
def test_spellings_of_an_electrode_meet(name):
    assert electrode(name) == "fcz"


def test_a_bipolar_channel_is_not_its_first_electrode():
    assert electrode("Fz-Cz") != electrode("Fz")


def test_lettered_bundles_have_no_place_on_the_head():
    cap = [f"{bundle}{number}" for bundle in "ABCD" for number in range(1, 33)]
    assert sites([*cap, "M1"]) == [""] * 128 + ["m1"]
    assert np.isnan(positions(cap)).all()
    assert np.isfinite(positions(["C3", "A1", "A2"])).all()
