"""Labelled epochs in, a validated model out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..decoders.epoch import STEP, LabelledEpoch
from ..decoders.fingerprints import REPEAT, epoch_prints, repeats
from ..decoders.methods import find_method
from ..decoders.methods.protocol import EARLY, MAGNITUDE, VALENCE
from ..decoders.model_file import MAX_PRIORS, Model
from ..decoders.scaling import PlattScaler, SizeScale
from ..decoders.window_logistic import WindowFilters
from ..schema.limits import MAX_HORIZON, MIN_HORIZON
from ..schema.neural import Quality, RewpSettings
from .advice import advise
from .eye_run import EyeRun
from .priors import carry_over, has_seen
from .screening import screen
from .validation import SENSORY, CrossValidation

FEWEST_OF_EACH = 5
FEWEST_SIZES, LEAST_SIZE_SD = 10, 0.02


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
    evidence: Sequence[LabelledEpoch],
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
    """`lost` counts, by reason, the trials that gave no evidence."""
    repeated = repeats(epoch_prints(trial.epoch for trial in evidence))
    evidence = list(compress(evidence, ~repeated))
    lost = (lost or Counter()) + Counter({REPEAT: int(repeated.sum())})
    stale = [number for number, prior in enumerate(priors, 1) if has_seen(prior, evidence, channels)]
    priors = [prior for number, prior in enumerate(priors, 1) if number not in stale]
    _check_classes([bool(trial.positive) for trial in evidence], lost)
    sizes = [trial.abs_rpe for trial in evidence if trial.abs_rpe is not None]
    if len(sizes) < FEWEST_SIZES or np.std(sizes) < LEAST_SIZE_SD:
        evidence = [replace(trial, abs_rpe=None) for trial in evidence]
    progress(0, "Looking for artifacts")
    screened = screen(evidence, channels, horizon, cued_eyes)
    state, trials, rejected = screened.state, screened.trials, lost + screened.rejected
    _check_classes(trials.positive.tolist(), rejected)
    montage = state.montage
    state.priors = carry_over(priors, montage, horizon)
    folds = CrossValidation(state, trials)
    validation = folds.validate(find_method(method), lambda done, step: progress(0.2 + 0.7 * done, step))

    progress(0.9, "Fitting")
    state.sums = folds.sums
    state.keep_fingerprints(trials.epochs, np.random.default_rng(0))
    state.windows = WindowFilters.fit(trials.epochs, trials.labels, montage, state.eyes)
    scorer = find_method(method).fit(state, trials)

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
        bad_channels=screened.bad_channels,
        rejected=dict(rejected.most_common()),
        reference=montage.reference,
        eyes=state.about_eyes(),
        priors=len(priors),
        scalp=state.scalp(),
    )
    quality = advise(quality, screened, scores, rewp or RewpSettings(), stale)
    return Model.of(quality, state, scorer, (whole, early), size)


def _check_classes(positive: list[bool], rejected: Counter[str]) -> None:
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
