"""rewp decodes reward prediction errors from EEG.

The public names are imported on first use, so that `rewp --help` does not wait for NumPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.files import report_files as report
    from .calibration.estimator import RewardDecoder
    from .calibration.files import calibrate_files as calibrate
    from .clients import Client
    from .streams.decoding import decode

__all__ = ["Client", "RewardDecoder", "calibrate", "decode", "report"]

_DEFINED = {
    "Client": ("clients", "Client"),
    "RewardDecoder": ("calibration.estimator", "RewardDecoder"),
    "calibrate": ("calibration.files", "calibrate_files"),
    "decode": ("streams.decoding", "decode"),
    "report": ("analysis.files", "report_files"),
}


def __getattr__(name: str) -> Any:
    if name not in _DEFINED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _DEFINED[name]
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
