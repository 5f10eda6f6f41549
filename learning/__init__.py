"""Choices to reinforcement-learning estimates, and the tasks' rules."""
