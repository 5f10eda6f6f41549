"""What channel names tell: which are the same electrode, where it sits, and what it is good for.

Live decoding, calibration and the report all take these facts from here, so that they agree on a cap.
"""

import re
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

MASTOIDS = (("M1", "M2"), ("LM", "RM"), ("TP9", "TP10"), ("A1", "A2"))
"""Pairs that serve as the mastoid reference, best first. The earlobes come last."""
ABOVE_EYES = (("Fp1", "Fp2"), ("AF7", "AF8"), ("AFp1", "AFp2"), ("Fpz",), ("AF3", "AF4"), ("AFz",))
"""Sites that show blinks, in groups from the best to the worst."""
BESIDE_EYES = (("F9", "F10"), ("AF7", "AF8"), ("F7", "F8"))
"""Left and right sites whose difference shows horizontal eye movements, best first."""
NEAR_EYES = tuple(dict.fromkeys(site for group in (*ABOVE_EYES, *BESIDE_EYES, ("Nz",)) for site in group))
"""Every site at which an ocular topography may peak."""
FEWEST_AVERAGED = 24
"""Channels needed for an average reference. The mean of fewer holds most of the reward positivity."""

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


def find_channels(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The indices of the wanted electrodes, however they are spelt. Those that were not recorded are passed over."""
    index = {site: at for at, site in enumerate(sites(names))}
    return [index[key] for key in map(electrode, wanted) if key in index]


def mastoids(names: Sequence[str], bad: Collection[int] = ()) -> list[int]:
    """The indices of the best pair of mastoids of which neither is `bad`, or none.

    One mastoid alone is not used, since it would make the reference lopsided.

    >>> mastoids(["FCz", "LM", "RM"]), mastoids(["FCz", "TP9"])
    ([1, 2], [])
    """
    pairs = (find_channels(names, pair) for pair in MASTOIDS)
    return next((pair for pair in pairs if len(pair) == 2 and not any(at in bad for at in pair)), [])


def above_eyes(names: Sequence[str]) -> list[int]:
    """The indices of the one or two channels that show blinks best, or none."""
    return next(filter(None, (find_channels(names, group) for group in ABOVE_EYES)), [])


def positions(names: Sequence[str]) -> np.ndarray:
    """Standard 10-05 positions in metres, (channels, 3): x right, y front, z up. NaN for an unknown name."""
    known = _standard_positions()
    return np.array([known.get(site, np.full(3, np.nan)) for site in sites(names)]).reshape(-1, 3)


@cache
def _standard_positions() -> dict[str, np.ndarray]:
    import mne

    montage = mne.channels.make_standard_montage("colin27_1005")
    return {name.casefold(): place for name, place in montage.get_positions()["ch_pos"].items()}
