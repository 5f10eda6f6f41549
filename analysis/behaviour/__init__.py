"""Analyses of the choices alone."""
