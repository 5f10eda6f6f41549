"""Checks that every request passes before it reaches a route: who is asking, and how much they send."""
