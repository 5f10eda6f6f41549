"""EEG saved as a table of text, with a row for each sample."""
