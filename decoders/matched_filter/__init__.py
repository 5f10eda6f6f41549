"""The default decoding method: a matched filter in whitened noise, with a Bayesian prior on the effects.

`noise` turns an epoch into features in which the noise is white, and `variability` finds what noise is left in them.
`effects` estimates the effects of valence and |RPE| there, and solves for the filters. `power` adds induced theta.
`method` puts these behind the protocol of a decoding method.
"""
