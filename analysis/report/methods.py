"""What was done, in words that can go into a paper."""

from collections.abc import Iterable, Iterator

from ..statistics import Numbers


def methods(results: Numbers) -> list[str]:
    """One paragraph on the data, and one for each paper that could be followed."""
    paragraphs = (_data(results), _behaviour(results), _philiastides(results), _williams(results))
    return [text for sentences in paragraphs if (text := " ".join(sentences))]


def _span(values: Iterable[float]) -> str:
    low, *_, high = sorted(2 * list(values))
    return f"{low:,g}" if low == high else f"{low:,g} to {high:,g}"


def _facts(results: Numbers, paper: str) -> list[Numbers]:
    return [each["preprocessing"][paper] for each in results["recordings"].values() if each["preprocessing"]]


def _reference(facts: list[Numbers]) -> str:
    used = dict.fromkeys(each["reference"] for each in facts)
    names = {"average": "the average of all channels", None: "the recording's own reference"}
    return " or ".join(names.get(reference, f"the mean of {reference}") for reference in used)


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
    yield (
        "Following Philiastides et al. (2010), the EEG was high-pass filtered at 0.5 Hz and notch filtered at 50, 60, "
        "100 and 120 Hz (where below the Nyquist frequency) by a linear-phase filter, and taken against "
        f"{_reference(facts)}."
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
    yield f"Trials with timing faults, missing samples or outlying amplitude were rejected; {_kept(results, facts)}"
    yield (
        "Spatial filters were fitted by logistic regression (L2 penalty, C = 1) in 50 ms windows with onsets from 0 to "
        "1,000 ms in steps of 5 ms, each sample a training example. Az is the mean over both halves of ten random "
        "splits, and windows are named by their centres. Chance was found by shuffling each test half's labels 100 "
        "times; the corrected threshold is the 99th percentile of the highest Az over the windows searched "
        "(180 to 260 ms, 280 to 380 ms, or all)"
        + (", after averaging one shuffle from each participant." if group else ".")
    )
    yield "A peak is the highest local maximum in its range that passes that threshold, or else the highest Az there."
    yield (
        "Forward models and held-out amplitudes came from the window in each range that best fitted the training half."
    )
    if results["regressions"]:
        within = "across trials, with the standard error of one test half"
        across = "across participants" if "people" in results["regressions"][0] else within
        yield f"Regression slopes on standardised amplitudes were averaged over the 20 halves and tested {across}."


def _williams(results: Numbers) -> Iterator[str]:
    if positivity := results["reward_positivity"]:
        facts = _facts(results, "williams")
        yield (
            "Following Williams et al. (2019), the EEG was filtered from 0.1 to 30 Hz (zero-phase Butterworth, with "
            f"notches at 50 and 60 Hz), resampled to 250 Hz and taken against {_reference(facts)}."
        )
        if ocular := [each["eye_components"] for each in facts if each["eye_components"] is not None]:
            yield f"Ocular components ({_span(ocular)}) were found by FastICA, chosen automatically and removed."
        else:
            yield "The recording had too few channels or samples, or none near the eyes, so no ICA was run."
        if any(each["interpolated"] for each in facts):
            count = _span(len(each["interpolated"]) for each in facts)
            yield f"Bad channels ({count}) were interpolated by spherical splines."
        yield (
            "Epochs from -200 to 600 ms were baseline corrected, and rejected for a gradient over 15 µV/ms or a range "
            f"over 150 µV in any good channel; {_kept(results, facts)}"
        )
        words = positivity["contrast"][0] == "correct_1"
        contrast = "each word's first correct trial less incorrect trials" if words else "better less worse outcomes"
        test = (
            "a t-test across participants"
            if "people" in positivity["difference"]
            else "2,000 shuffles of the trials, each measured at its own peak"
        )
        yield (
            f"The reward positivity ({contrast}) is the mean at {positivity['site']} in 50 ms around "
            f"{1000 * positivity['latency']:.0f} ms, the mean peak between 250 and 350 ms, and was tested by {test}."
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
