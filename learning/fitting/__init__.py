"""Fitting learning models to a finished table of choices."""
