"""What any decoding method learns from, in calibration and during a session."""
