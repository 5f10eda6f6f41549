"""The caps that a simulated participant can wear."""

from collections.abc import Sequence

from ...common.errors import InputError

_BY_IMPORTANCE = """
    FCz Fz Cz Pz M1 M2 Fp1 Fp2 F3 F4 C3 C4 P3 P4 F7 F8 FC1 FC2 CP1 CP2 CPz Oz T7 T8 P7 P8 O1 O2 FC5 FC6 CP5 CP6
    Fpz AFz AF3 AF4 AF7 AF8 F1 F2 F5 F6 FC3 FC4 FT7 FT8 C1 C2 C5 C6 CP3 CP4 TP7 TP8 P1 P2 P5 P6 POz PO3 PO4 PO7 PO8 Iz
""".split()  # noqa: SIM905
_HALF_ROWS = ("FFC", "FCC", "CCP", "CPP", "AFF", "PPO")
_PAIRS = [f"{number}{half}" for half in ("h", "") for number in range(1, 7)]
_DENSE = [
    *(f"{row}{place}" for place in ("z", *_PAIRS) for row in _HALF_ROWS),
    *(f"{row}{place}" for place in _PAIRS[:6] for row in ("FC", "C", "CP", "F", "P", "AF", "PO")),
    *(f"{row}{place}" for place in ("z", *_PAIRS) for row in ("AFp", "POO")),
    *(
        f"{row}{place}"
        for place in ("7h", "8h", "9h", "10h")
        for row in ("FFT", "FTT", "TTP", "TPP", "AFF", "PPO", "F", "FT", "T", "TP", "P", "PO")
    ),
]


def montage(channels: int | Sequence[str]) -> list[str]:
    """Names as given, or so many of a standard cap, from the midline outwards.

    >>> montage(4)
    ['FCz', 'Fz', 'Cz', 'Pz']
    """
    if not isinstance(channels, int):
        return list(channels)
    if not 1 <= channels <= 256:
        raise InputError(f"A simulated cap has 1 to 256 channels, not {channels}.")
    return (_BY_IMPORTANCE + _DENSE)[:channels]
