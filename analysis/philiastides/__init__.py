"""The single-trial analyses of Philiastides et al. 2010."""
