"""Reinforcement-learning models of the participant, updated after every trial."""
