"""rewp decodes reward prediction errors from EEG.

The public names are imported on first use, so that `rewp --help` does not wait for NumPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .calibration.estimator import RewardDecoder
    from .clients import Client
    from .streams.decoding import decode

__all__ = ["Client", "RewardDecoder", "decode"]

_MODULES = {"Client": "clients", "RewardDecoder": "calibration.estimator", "decode": "streams.decoding"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
