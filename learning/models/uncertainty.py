"""The two measures of uncertainty in Philiastides 2010, figure S1."""

from dataclasses import dataclass

SMOOTHING = 0.1
"""The rate of the running mean of |RPE|."""


@dataclass(frozen=True)
class Experience:
    """The outcomes of one option so far. Rewards and errors are in units of the reward range."""

    wins: float = 1.0
    losses: float = 1.0
    smoothed_abs_rpe: float = 0.5

    @property
    def variance(self) -> float:
        """Of the beta distribution over the chance of a win."""
        total = self.wins + self.losses
        return self.wins * self.losses / (total**2 * (total + 1))

    def after(self, reward: float, rpe: float) -> "Experience":
        smoothed = self.smoothed_abs_rpe + SMOOTHING * (abs(rpe) - self.smoothed_abs_rpe)
        return Experience(self.wins + reward, self.losses + 1 - reward, smoothed)
