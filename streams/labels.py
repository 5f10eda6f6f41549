"""The label of one sample of a marker stream, live or recorded."""

import re
from collections.abc import Iterable, Sequence

_TIME = re.compile("time|stamp|onset|duration|latency", re.IGNORECASE)
_CODE = re.compile("value|code|label", re.IGNORECASE)


def marker_label(values: Iterable[bytes | str | float], names: Sequence[str] = ()) -> str:
    """Of several channels, the one named for the code; failing that, all that say something, joined by `/`.

    >>> marker_label([31.0]), marker_label([b"Stimulus", b"S 31"]), marker_label([1.7e9, 31, 1.7e9])
    ('31', 'Stimulus/S 31', '31')
    >>> marker_label([12.5, 31, 2], ["MarkerTime", "MarkerValue", "Block"])
    '31'
    """
    parts = list(values)
    if len(parts) > 1:
        named = list(zip(parts, [*names, *[""] * len(parts)], strict=False))
        timeless = [(part, name) for part, name in named if not _TIME.search(name)]
        coded = [part for part, name in timeless if _CODE.search(name)]
        parts = coded or [part for part, _ in timeless if not _is_a_time(part)] or parts
    while len(parts) > 1 and not parts[-1]:  # Spare channels are empty text or the number 0. The text "0" is a label.
        parts.pop()
    return "/".join(map(_text, parts))


def _is_a_time(value: bytes | str | float) -> bool:
    return not isinstance(value, bytes | str) and not (abs(value) < 1e9 and float(value).is_integer())


def _text(value: bytes | str | float) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace").strip("\0")
    return value if isinstance(value, str) else str(value).removesuffix(".0")
