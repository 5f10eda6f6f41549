"""Checks on whether a decoder reads what it claims to read. They work on epochs and scores, so for any method."""
