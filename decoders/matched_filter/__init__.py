"""The default decoding method: a matched filter in whitened noise, with a prior on the effects."""
