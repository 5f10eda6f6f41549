"""Chunks and markers in, events out, with no I/O."""
