"""Calibrations, reports and other heavy work, in processes of their own."""
