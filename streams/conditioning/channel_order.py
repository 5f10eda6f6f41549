"""Bringing a later run's channels into the order of the first."""

from collections.abc import Sequence

import numpy as np

from ...common.channels import electrode
from ...common.errors import InputError


def channel_order(first: Sequence[str], own: Sequence[str], source: str) -> slice | np.ndarray:
    """The index of columns that turns `own` into `first`. It copies nothing if they already agree."""

    def only_in(names: Sequence[str], others: Sequence[str]) -> str:
        keys = set(map(electrode, others))
        return ", ".join(name for name in names if electrode(name) not in keys)

    differences = {"lacks": only_in(first, own), "adds": only_in(own, first)}
    if told := " and ".join(f"{verb} {names}" for verb, names in differences.items() if names):
        raise InputError(
            f"{source} has other EEG channels than the first run: it {told}. "
            "Use runs of one person, recorded with the same channels."
        )
    keys = [electrode(name) for name in own]
    order = [keys.index(electrode(name)) for name in first]
    return slice(None) if order == sorted(order) else np.array(order)
