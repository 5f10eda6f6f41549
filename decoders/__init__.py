"""EEG to neural estimates."""
