"""What calibration found, in words."""

import textwrap

from ..schema.neural import Quality, Score

WEAK = "WEAK MODEL: it has not been shown to beat chance, so its probabilities stay near the base rate."


def describe(quality: Quality) -> str:
    source = "simulated EEG" if quality.simulated else "EEG"
    heading = (
        f"Calibrated on {quality.trials} trials of {len(quality.channels)}-channel {source} "
        f"(method {quality.method}, horizon {quality.horizon * 1000:.0f} ms)"
    )
    rows = {
        "Valence": describe_score(quality.valence),
        "Magnitude": describe_score(quality.magnitude),
        "220 ms alone": quality.early and describe_score(quality.early),
        "First 150 ms": quality.sensory and describe_score(quality.sensory),
        "AUC by trials": ", ".join(f"{point.valence:.2f} at {point.trials}" for point in quality.curve),
        "Another run?": quality.advice,
        "Earlier models": quality.priors,
        "Strongest at": _strongest(quality),
        "Reference": quality.reference,
        "Eyes": quality.eyes,
        "Bad channels": ", ".join(f"{name} ({reason})" for name, reason in quality.bad_channels.items()) or "none",
        "Trials left out": ", ".join(f"{count} ({reason})" for reason, count in quality.rejected.items()) or "none",
    }
    lines = [heading, *([WEAK] if quality.weak else []), ""]
    lines += [_wrap(f"{label:17}", str(text)) for label, text in rows.items() if text]
    lines += ["\n" + _wrap("Warning: ", warning) for warning in quality.warnings]
    return "\n".join(lines)


def describe_score(score: Score | None) -> str:
    if score is None:
        return "not measured"
    verdict = "beats chance" if score.beats_chance else "does not beat chance"
    return f"AUC {score.auc:.2f} (95% interval {score.low:.2f} to {score.high:.2f}), {verdict}"


def _strongest(quality: Quality) -> str:
    if (scalp := quality.scalp) is None:
        return ""
    peaks = {
        name: max(zip(map(abs, values), scalp.channels, strict=True))[1] for name, values in scalp.patterns.items()
    }
    return ", ".join(f"{channel} ({name.replace('_', ' ')})" for name, channel in peaks.items())


def _wrap(label: str, text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=label, subsequent_indent=" " * len(label))
