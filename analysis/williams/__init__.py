"""The reward positivity and learning curves of Williams et al. 2019."""
