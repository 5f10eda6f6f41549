"""The engine, which turns chunks of EEG and markers into events. It does no input or output."""
