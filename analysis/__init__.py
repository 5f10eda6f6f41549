"""The papers' offline analyses and the report."""
