"""Small things that every layer needs."""
