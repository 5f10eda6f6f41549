"""Where EEG and markers come from."""
