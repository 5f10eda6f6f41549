"""What calibration found, in words."""

import textwrap
from collections.abc import Mapping

from ..decoders.validity.confounds import qualification
from ..schema.neural import Alternative, Quality, Score

WIDTH = 100
WEAK = "WEAK MODEL: it has not been shown to beat chance, so its probabilities stay near the base rate."


def describe(quality: Quality) -> str:
    """The summary that `rewp calibrate` prints."""
    rows = {
        "Valence": describe_score(quality.valence),
        "Magnitude": describe_score(quality.magnitude),
        "Early valence": quality.early and describe_score(quality.early),
        "First 150 ms": quality.sensory and describe_score(quality.sensory),
        "AUC by trials": ", ".join(f"{point.valence:.2f} at {point.trials}" for point in quality.curve),
        "Strongest at": _strongest(quality),
    }
    return "\n".join([*heading(quality), "", *_table(rows, WIDTH), notes(quality)])


def describe_study(qualities: Mapping[str, Quality]) -> str:
    """The summary of a study: each person's valence, then their warnings, then how many beat chance."""
    width = max(map(len, qualities)) + 2
    lines = [
        f"{name:{width}}{each.trials:4} trials  {describe_score(each.valence)}" for name, each in qualities.items()
    ]
    lines += [_wrap(f"{name}: ", warning, WIDTH) for name, each in qualities.items() for warning in each.warnings]
    simulated = " The EEG is simulated." if any(each.simulated for each in qualities.values()) else ""
    strong = sum(not each.weak for each in qualities.values())
    return "\n".join([*lines, f"Valence beats chance for {strong} of {len(qualities)} people.{simulated}"])


def heading(quality: Quality) -> list[str]:
    """What was calibrated, and then each reason to distrust it."""
    source = "simulated EEG" if quality.simulated else "EEG"
    about = (
        f"Calibrated on {quality.trials} trials of {len(quality.channels)}-channel {source} "
        f"(method {quality.method}, horizon {quality.horizon * 1000:.0f} ms)"
    )
    claims = {"Valence": quality.valence, "Magnitude": quality.magnitude}
    caveats = [
        f"{name} beats chance{qualification(score.confounds)}."
        for name, score in claims.items()
        if score and score.confounds
    ]
    return [about, *([WEAK] if quality.weak else []), *caveats]


def notes(quality: Quality, width: int = WIDTH) -> str:
    """The part of the summary that the figure prints as text: all that it does not plot."""
    rows = {
        "Later horizon": _later(quality),
        "Other methods": "; ".join(f"{each.method}, {_aucs(each)}" for each in quality.compared),
        "Valence rests on": not quality.weak and quality.features,
        "Another run?": quality.advice,
        "Earlier models": quality.priors,
        "Reference": quality.reference,
        "rewp_uv": quality.rewp and quality.rewp.description,
        "Eyes": quality.eyes,
        "Bad channels": ", ".join(f"{name} ({reason})" for name, reason in quality.bad_channels.items()) or "none",
        "Trials left out": ", ".join(f"{count} ({reason})" for reason, count in quality.rejected.items()) or "none",
        "Not in the map": ", ".join(f"{label!r} ({count} times)" for label, count in quality.unmapped.items()),
    }
    return "\n".join(_table(rows, width) + ["\n" + _wrap("Warning: ", warning, width) for warning in quality.warnings])


def describe_score(score: Score | None) -> str:
    if score is None:
        return "not measured"
    verdict = f"beats chance{qualification(score.confounds)}" if score.beats_chance else "does not beat chance"
    return f"AUC {score.auc:.2f} (95% interval {score.low:.2f} to {score.high:.2f}), {verdict}"


def is_shown(quality: Quality, component: str) -> bool:
    """Whether the effect that a scalp pattern stands for has beaten chance."""
    score = {"early_valence": quality.early, "late_magnitude": quality.magnitude}.get(component, quality.valence)
    return bool(score and score.beats_chance)


def _later(quality: Quality) -> str:
    if (later := quality.later) is None or later.valence is None:
        return ""
    return f"--horizon {later.horizon:g} would give valence an AUC of {later.valence:.2f}"


def _aucs(alternative: Alternative) -> str:
    aucs = {"valence": alternative.valence, "magnitude": alternative.magnitude}
    return "AUC " + " and ".join(f"{auc:.2f} for {name}" for name, auc in aucs.items() if auc is not None)


def _strongest(quality: Quality) -> str:
    """The channel at which each component that beats chance peaks."""
    if (scalp := quality.scalp) is None:
        return ""
    peaks = {
        name: max(zip(map(abs, values), scalp.channels, strict=True))[1]
        for name, values in scalp.patterns.items()
        if is_shown(quality, name)
    }
    return ", ".join(f"{channel} ({name.replace('_', ' ')})" for name, channel in peaks.items())


def _table(rows: Mapping[str, object], width: int) -> list[str]:
    return [_wrap(f"{label:17}", str(text), width) for label, text in rows.items() if text]


def _wrap(label: str, text: str, width: int) -> str:
    return textwrap.fill(text, width, initial_indent=label, subsequent_indent=" " * len(label))
