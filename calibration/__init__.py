"""Recordings in, a validated model out."""
