"""Training: from labelled epochs to a validated model, by any decoding method."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from ..common.errors import InputError
from ..common.progress import Progress, between, silent
from ..decoders.epoch import STEP, LabelledEpoch
from ..decoders.fingerprints import REPEAT, epoch_prints, repeats
from ..decoders.methods import BUILT_IN, find_method
from ..decoders.methods.protocol import EARLY, MAGNITUDE, VALENCE
from ..decoders.model_file import MAX_PRIORS, Model
from ..decoders.scaling import PlattScaler, SizeScale
from ..decoders.window_logistic import WindowFilters
from ..schema.limits import MAX_HORIZON, MIN_HORIZON
from ..schema.neural import Alternative, Quality, RewpSettings
from .advice import advise
from .eye_run import EyeRun
from .priors import carry_over, has_seen
from .screening import Screened, screen
from .validation import SENSORY, CrossValidation

FEWEST_OF_EACH = 5
"""Wins and losses: on average, one of each for every fold."""
FEWEST_SIZES, LEAST_SIZE_SD = 10, 0.02
"""Magnitude is learned only from so many trials with an |RPE|, and only if it varies by this much of its range."""
_SCREENED, _VALIDATED = 0.2, 0.9
"""The share of the work that is done at these two points."""


def checked_horizon(method: str, horizon: float, priors: Sequence[Model]) -> float:
    """The horizon on the grid of bins, once the settings are known to be possible."""
    if not MIN_HORIZON <= horizon <= MAX_HORIZON:
        raise InputError(
            f"The horizon must be from {MIN_HORIZON} to {MAX_HORIZON:g} s, not {horizon:g}. For 380 ms, give 0.38."
        )
    horizon = round(round(horizon / STEP) * STEP, 2)
    found = find_method(method)
    found.check(horizon)
    if priors and not found.takes_priors():
        raise InputError(f"The method {method!r} starts from no earlier model. Leave out the priors, or the method.")
    if len(priors) > MAX_PRIORS:
        raise InputError(f"{len(priors)} priors are more than the limit of {MAX_PRIORS}. Give fewer.")
    return horizon


def train(
    labelled: Sequence[LabelledEpoch],
    channels: Sequence[str],
    *,
    method: str,
    horizon: float,
    priors: Sequence[Model] = (),
    cued_eyes: EyeRun | None = None,
    rewp: RewpSettings | None = None,
    lost: Counter[str] | None = None,
    progress: Progress = silent,
) -> Model:
    """Screen the trials, validate the method on them, and fit it to all of them.

    `lost` counts, by reason, the trials that were left out before.
    """
    progress(0, "Looking for artifacts")
    screened, stale = _prepare(labelled, channels, horizon, priors, cued_eyes, lost or Counter())
    state, trials, montage = screened.state, screened.trials, screened.state.montage
    chosen = find_method(method)
    folds = CrossValidation(state, trials)
    validation = folds.validate(chosen, between(progress, _SCREENED, _VALIDATED))
    compared = [] if method in BUILT_IN else _built_in_methods(folds)

    progress(_VALIDATED, "Fitting")
    state.sums = folds.sums
    state.keep_fingerprints(trials.epochs, np.random.default_rng(0))
    state.windows = WindowFilters.fit(trials.epochs, trials.labels, montage, state.eyes)
    scorer = chosen.fit(state, trials)

    scores, verdicts = validation.scores, validation.verdicts
    weak = [not (verdict and verdict.beats_chance) for verdict in verdicts]
    whole, early = (PlattScaler.fit(scores[row], trials.positive, weak[row]) for row in (VALENCE, EARLY))
    size, sized = SizeScale(), ~np.isnan(trials.sizes)
    size.add(scores[MAGNITUDE, sized], trials.sizes[sized])
    quality = Quality(
        method=method,
        horizon=horizon,
        channels=montage.names,
        trials=len(trials.epochs),
        weak=weak[VALENCE],
        valence=verdicts[VALENCE],
        magnitude=verdicts[MAGNITUDE],
        early=verdicts[EARLY],
        sensory=verdicts[SENSORY],
        base_rate=float(trials.positive.mean()),
        curve=validation.curve,
        compared=compared,
        features=scorer.features(),
        bad_channels=screened.bad_channels,
        rejected=dict(screened.rejected.most_common()),
        reference=montage.reference,
        eyes=state.about_eyes(),
        priors=len(priors) - len(stale),
        scalp=state.scalp(),
    )
    quality = advise(quality, screened, scores, rewp or RewpSettings(), stale)
    return Model.of(quality, state, scorer, (whole, early), size)


def try_horizon(
    labelled: Sequence[LabelledEpoch],
    channels: Sequence[str],
    method: str,
    horizon: float,
    priors: Sequence[Model],
    cued_eyes: EyeRun | None,
) -> Alternative | None:
    """The AUCs that `train` would find on these trials. None if it would refuse them, as when too few are clean."""
    with suppress(InputError):
        screened, _ = _prepare(labelled, channels, horizon, priors, cued_eyes, Counter())
        return CrossValidation(screened.state, screened.trials).alternative(method)


def _prepare(
    labelled: Sequence[LabelledEpoch],
    channels: Sequence[str],
    horizon: float,
    priors: Sequence[Model],
    cued_eyes: EyeRun | None,
    lost: Counter[str],
) -> tuple[Screened, list[int]]:
    """The trials that are fit to train on, and the numbers of the priors that are left out for having seen them."""
    repeated = repeats(epoch_prints(trial.epoch for trial in labelled))
    labelled = list(compress(labelled, ~repeated))
    lost = lost + Counter({REPEAT: int(repeated.sum())})
    _check_classes([bool(trial.positive) for trial in labelled], lost)
    sizes = [trial.abs_rpe for trial in labelled if trial.abs_rpe is not None]
    if len(sizes) < FEWEST_SIZES or np.std(sizes) < LEAST_SIZE_SD:
        labelled = [replace(trial, abs_rpe=None) for trial in labelled]

    screened = screen(labelled, channels, horizon, cued_eyes)
    screened = replace(screened, rejected=lost + screened.rejected)
    _check_classes(screened.trials.positive.tolist(), screened.rejected)

    stale = [number for number, prior in enumerate(priors, 1) if has_seen(prior, labelled, channels)]
    fresh = [prior for number, prior in enumerate(priors, 1) if number not in stale]
    screened.state.priors = carry_over(fresh, screened.state.montage, horizon)
    return screened, stale


def _built_in_methods(folds: CrossValidation) -> list[Alternative]:
    """Each built-in method that can answer at this horizon, on the same folds."""
    compared = []
    for name in BUILT_IN:
        with suppress(InputError):
            compared.append(folds.alternative(name))
    return compared


def _check_classes(positive: list[bool], rejected: Counter[str]) -> None:
    """Refuse too few wins or losses, and name the likeliest cause."""
    wins, losses = sum(positive), len(positive) - sum(positive)
    if min(wins, losses) >= FEWEST_OF_EACH:
        return
    if rejected.total() > len(positive):
        reasons = ", ".join(f"{count} for {reason}" for reason, count in rejected.most_common(3))
        remedy = f"Most trials were left out: {reasons}. Check the recording, its rig and the marker map."
    elif min(wins, losses) == 0:
        remedy = "With one class only, check that the marker map gives wins and losses different rewards."
    else:
        remedy = "Record more trials, or add runs."
    raise InputError(
        f"Calibration needs at least {FEWEST_OF_EACH} positive and {FEWEST_OF_EACH} negative trials, "
        f"and found {wins} positive and {losses} negative. {remedy}"
    )
