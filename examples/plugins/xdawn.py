"""A pyRiemann pipeline as a decoding method. Its package lists it under the entry point group `rewp.decoders`:

xdawn = "xdawn:PIPELINE"

It is given baseline-corrected epochs, (trials, channels, times), in microvolts at 100 Hz from 200 ms before feedback.
"""

from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

PIPELINE = make_pipeline(XdawnCovariances(3, estimator="oas"), TangentSpace(), LogisticRegression())
