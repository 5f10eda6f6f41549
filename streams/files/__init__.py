"""Recordings on disk."""

from .formats import find_recordings, open_recording

__all__ = ["find_recordings", "open_recording"]
