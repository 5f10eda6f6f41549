"""The single-trial valence and magnitude components of Philiastides et al. (2010).

docs/report.md has the departures from the paper that bear on a result. These are the smaller ones:

- The paper fits its learner to choice probabilities from free-running simulations. Here it is the likelihood of each
  choice given the person's own earlier ones, under weak priors, with values that start mid-way in the reward range.
- The paper states no penalty for its logistic regression. Here it is scikit-learn's default (L2, C = 1), whose optimum
  exists even when the classes separate. A trial's score is its mean over the window.
- The paper splits the trials anew for each comparison. Here each group is halved, and the comparisons share the splits.
- The paper's threshold is for one window. Here it is also corrected by each shuffle's highest Az over the windows that
  are searched. A shuffled half varies more than the mean of twenty halves, so all thresholds are conservative.
- The paper applies its filters to all trials. Here a trial is seen only through filters that were fitted without it.
- Equations 5 to 7 take amplitudes in standard deviations. Equation 6 chooses its electrode on the training half, and
  is one-tailed as in the paper's text, though figure 4 says two-tailed.
- A stay is the same choice when it is next on offer, which need not be on the next trial.
- Figure S1 is built from the main text's description of it, without the supplement.
"""
