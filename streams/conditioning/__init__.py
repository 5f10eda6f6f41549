"""Turning what an amplifier sends into EEG in microvolts and markers."""
