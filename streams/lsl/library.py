"""pylsl, on the machines where it can load liblsl. Elsewhere rewp works without it, and any use of LSL is refused."""

import time
from typing import TYPE_CHECKING, NoReturn

from ...common.errors import InputError

__all__ = ["AVAILABLE", "local_clock", "pylsl"]

MISSING = (
    "LSL cannot be used on this machine, because its library liblsl is missing or does not load. Install liblsl "
    "(`conda install -c conda-forge liblsl`) and name its file in PYLSL_LIB; on Windows it also needs the Visual C++ "
    "runtime. Or run `rewp bridge` on the amplifier's machine. Everything but LSL works as it is."
)


class _MissingLibrary:
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else InputError(MISSING)


try:
    import pylsl
    import pylsl.util

    AVAILABLE = True
    local_clock = pylsl.local_clock
except (ImportError, OSError, RuntimeError):
    AVAILABLE = False
    local_clock = time.perf_counter
    if not TYPE_CHECKING:
        pylsl = _MissingLibrary()
