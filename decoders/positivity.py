"""The reward positivity of single trials (Williams et al. 2019): where, when and against what it is measured.

The window is fixed in advance. One placed on the peak of wins less losses would find a difference even in noise.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..common.channels import electrode, find_channels, mastoids
from ..common.errors import InputError
from ..schema.neural import REWP_WINDOW, Quality, RewpMeasure, RewpSettings
from .epoch import BASELINE, WINDOW, window
from .eyes import removal

DEFAULT_SITES = ("FCz",)


def resolve(settings: RewpSettings, channels: Sequence[str], bad: Collection[int] = ()) -> RewpMeasure | None:
    """What the settings come to on these channels, of which those at the indices `bad` cannot be used.

    None if a site or a chosen reference is bad, or if no site was chosen and there is no FCz.
    Raises `InputError` if the settings name channels that were not recorded: nothing else may stand in for them.
    """
    sites = _chosen(settings.sites, channels, "sites") if settings.sites else find_channels(channels, DEFAULT_SITES)
    match settings.reference:
        case None:
            against = mastoids(channels, bad)
        case "mastoids":
            if not (against := mastoids(channels, bad) or mastoids(channels)):
                raise InputError(
                    "[rewp] asks for the mastoids as reference, and the EEG has no pair such as M1 and M2. "
                    "Name the reference's channels, or rename them in the rig."
                )
        case "average" | "recorded":
            against = []
        case names:
            against = _chosen(names, channels, "reference")
    if not sites or any(at in bad for at in sites + against):
        return None
    if set(sites) == set(against):
        raise InputError("[rewp] has the same channels as sites and as reference, which gives zero. Change one.")
    reference = "average" if settings.reference == "average" else [channels[at] for at in against] or "recorded"
    return _described([channels[at] for at in sites], settings.window or REWP_WINDOW, reference)


def for_model(
    settings: RewpSettings, channels: Sequence[str], quality: Quality
) -> tuple[RewpMeasure | None, str | None]:
    """The measure that a model can give on EEG with these channels. Or None, and why, if the settings asked for one."""
    kept = set(map(electrode, quality.channels))
    measure = resolve(settings, channels, [at for at, name in enumerate(channels) if electrode(name) not in kept])
    if measure and measure.window[1] <= quality.horizon:
        return measure, None
    if settings == RewpSettings():
        return None, None
    if measure:
        return None, (
            f"`rewp_uv` is null, since its window ends at {measure.window[1]:g} s and the decoder answers at "
            f"{quality.horizon:g} s. Calibrate with a later horizon, or take it from the report."
        )
    return None, "`rewp_uv` is null, since a site or a reference channel of it is missing, or was bad at calibration."


def settings_of(measure: RewpMeasure) -> RewpSettings:
    """Settings that leave nothing to a default, and so give this measure or none."""
    return RewpSettings(sites=measure.sites, window=measure.window, reference=measure.reference)


def recorded_in(quality: Quality) -> RewpSettings:
    """The settings that a model was calibrated with. One of format 1 has only the centre of its window."""
    if quality.rewp:
        return settings_of(quality.rewp)
    if centre := quality.rewp_latency:
        return RewpSettings(window=(round(centre - WINDOW / 2, 3), round(centre + WINDOW / 2, 3)))
    return RewpSettings()


def quality_fields(measure: RewpMeasure | None) -> dict[str, object]:
    """The fields of `Quality` that record a measure."""
    return {"rewp": measure, "rewp_latency": measure and round(sum(measure.window) / 2, 6)}


def channels_of(measure: RewpMeasure | None) -> set[str]:
    """The electrodes that a measure names. If one of them is filled in from the others, there is no measure."""
    if measure is None:
        return set()
    return set(map(electrode, measure.sites + ([] if isinstance(measure.reference, str) else measure.reference)))


def channel_weights(measure: RewpMeasure, channels: Sequence[str]) -> np.ndarray:
    """Weights, (channels,), that give the mean of the sites less the reference."""

    def mean_of(names: Sequence[str]) -> np.ndarray:
        chosen = np.isin([*map(electrode, channels)], [*map(electrode, names)])
        return chosen / max(1, chosen.sum())

    against = {"average": channels, "recorded": []}.get(str(measure.reference), measure.reference)
    return mean_of(measure.sites) - mean_of(against)


def epoch_filter(
    measure: RewpMeasure, channels: Sequence[str], horizon: float, eyes: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Weights, (bins, channels), that give the amplitude of an epoch in µV, without the eyes' share.

    `eyes` holds their topographies, (n, channels), and `covariance` is the EEG's, (channels, channels).
    """
    start, end = measure.window
    course = window((start + end) / 2, horizon, end - start) - window(-BASELINE / 2, horizon, BASELINE)
    return np.outer(course, removal(eyes, covariance) @ channel_weights(measure, channels))


def _chosen(names: Sequence[str], channels: Sequence[str], field: str) -> list[int]:
    columns = {electrode(name): at for at, name in enumerate(channels)}
    if missing := [name for name in names if electrode(name) not in columns]:
        listed = ", ".join(channels[:12]) + ", ..." * (len(channels) > 12)
        raise InputError(
            f"[rewp] `{field}` names {missing[0]!r}, which is not among the EEG channels "
            f"({listed}). Correct it, or rename the channel in the rig."
            + (' It may also be "mastoids", "average" or "recorded".' if field == "reference" else "")
        )
    return list(dict.fromkeys(columns[electrode(name)] for name in names))


def _described(sites: list[str], span: tuple[float, float], reference: str | list[str]) -> RewpMeasure:
    words = {"average": "the average of the channels", "recorded": "the recording's own reference"}
    against = words[reference] if isinstance(reference, str) else " and ".join(reference)
    description = f"{' and '.join(sites)}, {1000 * span[0]:g} to {1000 * span[1]:g} ms, against {against}"
    return RewpMeasure.model_validate(
        {"sites": sites, "window": span, "reference": reference, "description": description}
    )
