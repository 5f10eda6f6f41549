"""Channel names: which are the same electrode, and where on the head it sits."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

_DECORATION = re.compile(r"^eeg[\s:_-]+|\.*[\s_-]+(ref|le|avg|av|ar|car|a1|a2|m1|m2|a1a2|m1m2)$|[.\s]+$")
_OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}


def electrode(name: str) -> str:
    """The key under which spellings of one electrode meet.

    >>> electrode("EEG Fz-Ref"), electrode("Fcz."), electrode("T3")
    ('fz', 'fcz', 't7')
    """
    bare = _DECORATION.sub("", name.strip().casefold())
    return _OLD_NAMES.get(bare, bare)


def sites(names: Sequence[str]) -> list[str]:
    """The 10-05 site of each channel of one cap, as `electrode` spells it; empty where the name only looks like one.

    BioSemi letters its bundles, so that its A1 is no earlobe and its C3 is not over the motor cortex.

    >>> sites(["Fz", "A1", "A2"]), sites(["A1", "A2", "A3", "C3", "M1"])
    (['fz', 'a1', 'a2'], ['', '', '', '', 'm1'])
    """
    keys = list(map(electrode, names))
    lettered = any(re.fullmatch(r"a([3-9]|\d\d)|b\d+", key) for key in keys)
    return ["" if lettered and re.fullmatch(r"[a-h]\d+", key) else key for key in keys]


def positions(names: Sequence[str]) -> np.ndarray:
    """Standard 10-05 positions in metres, (channels, 3): x right, y front, z up. NaN for an unknown name."""
    known = _standard_positions()
    return np.array([known.get(site, np.full(3, np.nan)) for site in sites(names)]).reshape(-1, 3)


@cache
def _standard_positions() -> dict[str, np.ndarray]:
    import mne

    montage = mne.channels.make_standard_montage("colin27_1005")
    return {name.casefold(): place for name, place in montage.get_positions()["ch_pos"].items()}
