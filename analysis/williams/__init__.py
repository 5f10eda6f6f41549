"""The reward positivity and the learning curves of Williams et al. (2019).

docs/report.md has the departures from the paper that bear on a result. These are the smaller ones:

- Before its logarithm is taken, a measure that reaches zero is shifted, so that its lowest value is a tenth of its
  range. F tests have the number of people less one as their degrees of freedom, which the paper does not state.
- R2GLMM is the conditional kind. Random slopes can absorb a misfit, so the marginal R2 and that of the five means are
  given too. No trend is called best unless one has p < 0.05.
- Error bars are within-participant confidence intervals, where the paper has credible intervals.
- The model's temperature multiplies its values. Divided by the paper's 5.82, as equation 1 has it, values from -1 to 1
  would leave choices near chance. The counterfactual update of equation 4 stops at -1.
- The model's response time is 1 less the right answer's lead in probability, so that it falls as in the paper's figure.
- The model is tuned by Nelder-Mead in place of fmincon, and plays the paper's schedule rather than the person's.
- The model's prediction error shrinks by a constant factor on each correct trial. So it follows an exponential exactly,
  where the paper's table 1 favours a power law.
"""
