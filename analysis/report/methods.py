"""The methods text: what was done to this data, in words that can go into a paper."""

from collections.abc import Iterable, Iterator

from ...decoders.chance import LONGEST_STRETCH
from ..philiastides.sweep import TRIALS_AT_ONCE
from ..statistics import Numbers


def methods(results: Numbers) -> list[str]:
    """One paragraph on the data, and one for each analysis that ran."""
    paragraphs = (
        _data(results),
        _behaviour(results),
        _philiastides(results),
        _williams(results),
        _controls(results),
        _contrasts(results),
    )
    return [text for sentences in paragraphs if (text := " ".join(sentences))]


def _span(values: Iterable[float]) -> str:
    low, *_, high = sorted(2 * list(values))
    return f"{low:,g}" if low == high else f"{low:,g} to {high:,g}"


def _facts(results: Numbers, paper: str) -> list[Numbers]:
    return [each["preprocessing"][paper] for each in results["recordings"].values() if paper in each["preprocessing"]]


def _reference(facts: list[Numbers]) -> str:
    used = dict.fromkeys(each["reference"] for each in facts)
    names = {"average": "the average of all channels", None: "the recording's own reference"}
    return " or ".join(names.get(reference, f"the mean of {reference}") for reference in used)


def _listed(values: Iterable[object]) -> str:
    *others, last = map(str, values)
    return f"{', '.join(others)} and {last}" if others else last


def _notches(frequencies: Iterable[int]) -> str:
    found = sorted(set(frequencies))
    return f"notches at {_listed(found)} Hz where the sampling rate allowed" if found else "no notch"


def _kept(results: Numbers, facts: list[Numbers]) -> str:
    total = sum(each["trials"] for each in results["recordings"].values())
    return f"{sum(each['kept'] for each in facts):,} of {total:,} trials were kept."


def _data(results: Numbers) -> Iterator[str]:
    recordings = list(results["recordings"].values())
    who = "One participant" if len(recordings) == 1 else f"Each of {len(recordings)} participants"
    yield (
        f"{who} gave {_span(each['trials'] for each in recordings)} feedback trials, with EEG from "
        f"{_span(len(each['channels']) for each in recordings)} channels at "
        f"{_span(each['rate'] for each in recordings)} Hz."
    )
    for kind in ("sessions", "tasks"):
        if any(len(each[kind]) > 1 for each in recordings):
            names = _listed(dict.fromkeys(name for each in recordings for name in each[kind]))
            yield f"The {kind} {names} were pooled, and learning was taken to start afresh in each."
    if labels := dict.fromkeys(name for each in recordings for name in each["labels"]):
        yield f"Where the task gave its own labels ({_listed(labels)}), they replaced those derived from the rewards."
    if results["simulated"]:
        yield "The data include simulated recordings."
    yield f"Analyses were run with rewp {results['rewp']}, with fixed random seeds."


def _behaviour(results: Numbers) -> Iterator[str]:
    if results["learner"]:
        yield (
            "Prediction errors came from a Rescorla-Wagner learner with softmax choice, whose learning rate and "
            "inverse temperature were fitted to each participant's choices under weak priors. Trials were split by the "
            "sign of the error, and then at the median of its size."
        )
    if results["staying"]:
        yield "A stay was a choice that was made again when it was next on offer."


def _philiastides(results: Numbers) -> Iterator[str]:
    if not results["discrimination"]:
        return
    facts, group = _facts(results, "philiastides"), len(results["recordings"]) > 1
    settings = results["provenance"]["settings"]["report"]
    notches = _notches(mains * harmonic for mains in settings["notch"] for harmonic in (1, 2))
    yield (
        f"Following Philiastides et al. (2010), the EEG was high-pass filtered at {settings['components_high_pass']:g} "
        f"Hz by a linear-phase filter with {notches}, and taken against {_reference(facts)}."
    )
    if any(each["bad_channels"] for each in facts):
        yield f"Flat or noisy channels ({_span(len(each['bad_channels']) for each in facts)}) were dropped."
    if any(each["eye_components"] for each in facts):
        source = "the task's blinks" + (
            " and a run of cued eye movements" if any(f["eyes_cued"] for f in facts) else ""
        )
        count = _span(each["eye_components"] for each in facts)
        yield f"Principal components ({count}) of {source} were projected out."
    else:
        yield "No eye components were projected out."
    yield (
        f"Trials were rejected for timing faults, missing samples, or a range {settings['components_outlier']:g} "
        f"robust standard deviations above the others' on a log scale; {_kept(results, facts)}"
    )
    yield (
        "Spatial filters were fitted by logistic regression (L2 penalty, C = 1) in 50 ms windows with onsets from -200 "
        "to 1,000 ms in steps of 5 ms, each sample a training example. Az is the mean over both halves of ten random "
        "splits, and windows are named by their centres. Only trials from the same short stretch of time were "
        "compared. Chance was found by shuffling each test half's labels 100 times within those stretches; "
        "the corrected threshold is the 99th percentile of the highest Az over the windows searched "
        "(180 to 260 ms, 280 to 380 ms, or all)"
        + (", after averaging one shuffle from each participant." if group else ".")
    )
    if any(each["kept"] > TRIALS_AT_ONCE for each in facts):
        yield f"Filters were fitted on at most {TRIALS_AT_ONCE:,} of a participant's trials, and tested on all."
    yield "A peak is the highest local maximum in its range that passes that threshold, or else the highest Az there."
    yield (
        "Forward models and held-out amplitudes came from the window in each range that best fitted the training half."
    )
    if results["regressions"]:
        within = "across trials, with the standard error of one test half"
        across = "across participants" if "people" in results["regressions"][0] else within
        yield f"Regression slopes on standardised amplitudes were averaged over the 20 halves and tested {across}."
        if any(row["model"] == "stay_beside_outcome" for row in results["regressions"]):
            yield "Staying was also regressed with valence, reward, the prediction error and its size held constant."


def _williams(results: Numbers) -> Iterator[str]:
    if positivity := results["reward_positivity"]:
        facts, settings = _facts(results, "williams"), results["provenance"]["settings"]["report"]
        yield (
            f"Following Williams et al. (2019), the EEG was filtered from {settings['high_pass']:g} to "
            f"{settings['low_pass']:g} Hz (zero-phase Butterworth, with {_notches(settings['notch'])}), resampled to "
            f"250 Hz and taken against {_reference(facts)}."
        )
        if ocular := [each["eye_components"] for each in facts if each["eye_components"] is not None]:
            yield f"Ocular components ({_span(ocular)}) were found by FastICA, chosen automatically and removed."
        elif settings["ica"]:
            yield "The recording had too few channels or samples, or none near the eyes, so no ICA was run."
        else:
            yield "No ICA was run."
        if any(each["interpolated"] for each in facts):
            yield "A site that was bad was interpolated by spherical splines."
        yield (
            f"Epochs from -200 to {1000 * positivity['times'][-1]:,.0f} ms were baseline corrected, and rejected for a "
            f"gradient over {settings['max_gradient']:g} µV/ms or a range over {settings['max_range']:g} µV in any "
            f"good channel; {_kept(results, facts)}"
        )
        words = positivity["contrast"][0] == "correct_1"
        contrast = "each word's first correct trial less incorrect trials" if words else "better less worse outcomes"
        test = "across participants" if "people" in positivity["difference"] else "across trials, with one tail"
        yield (
            f"The reward positivity ({contrast}) is the mean at {positivity['measure']}. The window did not depend on "
            f"the data. The difference within short stretches of time was tested by a t-test {test}."
        )
    if curves := results["learning_curves"]:
        fits = [fit for measure in curves["measures"].values() for fit in measure["trends"].values()]
        how = (
            "mixed models with a random intercept and slope for each participant, and compared by conditional R2GLMM"
            if any(fit["method"] == "mixed" for fit in fits)
            else "least squares on the five means, and compared by R2"
        )
        yield f"Linear, exponential and power trends over each word's first five trials were fitted by {how}."
        if any(measure["shift"] for measure in curves["measures"].values()):
            yield "A measure that reached zero was shifted above it before its logarithm was taken."
        yield (
            "The paper's stimulus-response model was tuned to each participant by maximising the summed absolute "
            "correlation of its three curves with theirs, and then run afresh."
        )


def _controls(results: Numbers) -> Iterator[str]:
    if not (results["discrimination"] or results["reward_positivity"]):
        return
    yield (
        f"A stretch had at most {LONGEST_STRETCH} consecutive trials. It ended with each block or run, and wherever "
        "the outcomes and the EEG changed their level together."
    )
    yield (
        "Where the markers allowed, each finding was tested again with the response time, the position in the block "
        "and, for valence, the size of the error held constant in turn."
    )
    if results["discrimination"]:
        yield "The valence effect was compared, in place and time, with eye movements and sensory responses."


def _contrasts(results: Numbers) -> Iterator[str]:
    if not (contrasts := results["contrasts"]):
        return
    what = (
        f"The levels of {contrasts['by']} were compared in pairs"
        if contrasts["levels"]
        else f"Amplitudes were regressed on {contrasts['by']}"
    )
    if len(results["recordings"]) == 1:
        yield f"{what}, by a regression across trials that included the outcome and its interaction."
    else:
        yield (
            f"{what}, {contrasts['design']} participants, by mixed models in two stages. Each participant's effects "
            "and their sampling variances came from their own trials. The variance between participants was estimated "
            "by REML, and the fixed effects were tested as in Knapp and Hartung (2003)."
        )
    yield f"The {len(contrasts['tests'])} tests were corrected by Holm's method."
    if contrasts["erps"]:
        yield "Difference waves were compared by t-tests at each time after feedback, at a false discovery rate of 5%."
