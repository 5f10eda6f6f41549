"""Running sessions: acquisition, decoding and publishing."""
