"""Exporting recordings and their trials for other programs: as MNE Epochs, and as BIDS-EEG."""
