"""Offline preprocessing, as each of the two papers describes it."""
