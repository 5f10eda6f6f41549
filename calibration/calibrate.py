"""Calibration: from one person's opened runs to a validated model."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from ..common.errors import InputError
from ..common.progress import Progress, between, silent
from ..decoders.epoch import DEFAULT_HORIZON
from ..decoders.model_file import Model
from ..schema.limits import MAX_HORIZON
from ..schema.markers import MarkerMap
from ..schema.neural import RewpSettings
from ..streams.runs import Run
from .eye_run import EyeRun
from .gathering import cut_again, gather
from .training import checked_horizon, train, try_horizon

LATER_HORIZON, LEAST_LATER = 0.6, 0.2
"""Seconds: the horizon that the summary tries as well, which takes in the P300, and how much later it is at least."""
_READ, _TRAINED = 0.35, 0.65
"""The share of the work that is done once the runs are read, and once the model is trained."""


def calibrate(
    runs: Sequence[Run],
    marker_map: MarkerMap,
    *,
    method: str = "default",
    horizon: float = DEFAULT_HORIZON,
    priors: Sequence[Model] = (),
    eyes: Run | None = None,
    rewp: RewpSettings | None = None,
    progress: Progress = silent,
) -> Model:
    """Fit a model to consecutive runs of one person.

    `eyes` is a run of cued blinks and saccades. `rewp` says how the model's sessions measure the reward positivity.
    """
    horizon = checked_horizon(method, horizon, priors)
    if not runs or not runs[0].channels:
        raise InputError("There is no EEG to calibrate on. Give at least one recording that has some.")
    channels = runs[0].channels
    # The matrices are small, so more threads only wait for each other.
    with threadpool_limits(1):
        cued = EyeRun.read(eyes, channels) if eyes else None
        gathered = gather(runs, marker_map, horizon, between(progress, 0, _READ))
        model = train(
            gathered.trials,
            channels,
            method=method,
            horizon=horizon,
            priors=priors,
            cued_eyes=cued,
            rewp=rewp,
            lost=gathered.lost,
            progress=between(progress, _READ, _TRAINED),
        )
        later = round(max(LATER_HORIZON, horizon + LEAST_LATER), 2)
        if later <= MAX_HORIZON:
            longer = cut_again(gathered, runs, marker_map, later, between(progress, _TRAINED, 1))
            model.quality.later = try_horizon(longer, channels, method, later, priors, cued)
    model.quality.unmapped = gathered.unmapped
    model.quality.simulated = any(run.simulated for run in runs)
    progress(1, "Done")
    return model
