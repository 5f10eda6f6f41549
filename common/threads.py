"""Limiting BLAS to one thread. Its threads spin after each call, which takes a core from the stimulus program."""

import os


def use_one_blas_thread() -> None:
    """Call before NumPy is imported."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
