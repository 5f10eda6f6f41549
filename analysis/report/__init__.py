"""Writing the results as an HTML page, JSON and CSV tables."""
