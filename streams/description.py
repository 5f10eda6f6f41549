"""What the header of an LSL stream says of its channels, whether it is live or in an XDF file."""

import math
from collections.abc import Callable

from .conditioning.units import is_count, microvolts_per
from .source import Channel

CHANNEL_PATHS = (("channels", "channel"), ("channel",))
"""Where the channels stand under `<desc>`: by the XDF convention, and as Neuroelectrics NIC writes them."""
_SCALE_FIELDS = ("scaling_factor", "scalingfactor", "conversion")
"""BrainAmp's and EGI's names for the microvolts in one count of the converter."""


def described_channel(text: Callable[[str], str | None], whole_numbers: bool) -> Channel:
    """Read one `<channel>`, given a function that finds the text of a child element by its name.

    The scale of a stream of counts becomes part of the unit. Some connectors that send microvolts as floats state
    their scale as well, and there it must not be applied again.

    >>> described_channel({"label": "Cz", "unit": "INT_16", "scalingfactor": "0.1"}.get, whole_numbers=True)
    Channel(name='Cz', type='', unit='0.1 uV')
    """

    def first(*names: str) -> str:
        return next(filter(None, ((text(name) or "").strip() for name in names)), "")

    unit = first("unit")
    size = 1.0 if is_count(unit) else microvolts_per(unit) if whole_numbers else None
    try:
        scale = float(first(*_SCALE_FIELDS).replace(",", "."))
    except ValueError:
        scale = math.nan
    if size and scale and math.isfinite(scale):
        unit = f"{scale * size!r} uV"
    return Channel(first("label", "name"), first("type"), unit)
