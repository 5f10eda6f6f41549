"""Whether a session is working, in one line. It is worked out here so that every page, the list and REST agree."""

import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ...decoders.validity.confounds import qualification
from ...schema.events import Event, OutcomeEvent, StatusEvent, TrialEvent
from ...schema.rigs import LslQuery
from ...schema.sessions import SessionState, Simulated, Verdict

RECENT_TRIALS = 10
QUIET_INTERVALS = 4
"""Feedback has ceased once none has come for this many of the task's usual intervals."""
SHORTEST_QUIET = 3.0
LONGEST_QUIET = 30.0
"""The limits of that wait in seconds. The longer one holds until the usual interval is known."""
DRIFT_TRIALS = 30
"""A drift of the decoder is shown for this many trials."""

FAULTS = {
    "markers_lost": Verdict(level="error", title="No markers", detail="EEG is recorded, but feedback goes unnoticed"),
    "unit": Verdict(level="error", title="The signal is not usable", detail="Its size does not fit its unit"),
    "clock": Verdict(level="error", title="The clocks disagree", detail="Markers cannot be placed in the EEG"),
}
"""The verdict that an error with this code calls for, until a later status or trial shows that it is mended."""
MODEL_CAVEATS = {
    "simulated_model": ("The model is from simulated data", "It has not beaten chance on this person"),
    "other_participant": ("The model is another person's", "It has not beaten chance on this person"),
}
"""The warning that a status about the model calls for, until the model beats chance in this session."""


class RecentEvents:
    """What the verdict needs to know of a session's events, besides its state."""

    def __init__(self, earlier: Sequence[TrialEvent] = ()) -> None:
        self.trials: deque[TrialEvent] = deque(maxlen=RECENT_TRIALS)
        """The latest trials since the session was last resumed."""
        self.usual_interval = usual_interval(earlier)
        self.rewards = {trial.reward for trial in earlier}
        self.quiet_since: float | None = None
        self.faults: set[str] = set()
        self.model_codes: set[str] = set()
        self.drift_trials = 0

    def add(self, event: Event, now: float) -> None:
        if isinstance(event, TrialEvent):
            self._add_trial(event, now)
        if isinstance(event, TrialEvent | OutcomeEvent) and len(self.rewards) < 3:
            self.rewards.add(event.reward)
        if isinstance(event, StatusEvent):
            self._add_status(event, now)

    def _add_trial(self, trial: TrialEvent, now: float) -> None:
        self.quiet_since = now
        self.drift_trials = max(0, self.drift_trials - 1)
        if trial.reason != "the session was paused":
            self.trials.append(trial)
            self.usual_interval = usual_interval(self.trials) or self.usual_interval
        if trial.status == "ok":
            self.faults -= {"unit", "clock"}

    def _add_status(self, status: StatusEvent, now: float) -> None:
        if status.code in FAULTS and status.level == "error":
            self.faults.add(status.code)
        elif status.level == "info":
            self.faults.discard("markers_lost" if status.code == "markers_back" else status.code)
        match status.code:
            case "resumed" | "continued" | "stream_back":
                self.trials.clear()
                self.quiet_since = now
            case "model_changed":
                self.model_codes.clear()
                self.drift_trials = 0
            case "drift":
                self.drift_trials = DRIFT_TRIALS
            case code if code in MODEL_CAVEATS or code == "model_has_seen":
                self.model_codes.add(code)


def model_codes(statuses: Iterable[Event]) -> set[str]:
    """The codes of the caveats about the model with which a session ended."""
    recent = RecentEvents()
    for status in statuses:
        recent.add(status, 0)
    return recent.model_codes


def usual_interval(trials: Iterable[TrialEvent]) -> float | None:
    """The median time from one feedback to the next in seconds, or None if there have been too few."""
    intervals = [abs(later.stamp - earlier.stamp) for earlier, later in pairwise(trials)]
    return statistics.median(intervals) if len(intervals) >= 2 else None


def judge(state: SessionState, recent: RecentEvents | None = None, now: float = 0) -> Verdict:
    """The most pressing thing to say of a session. `now` is on the clock by which `recent` was told of events."""
    recent = recent or RecentEvents()
    return (
        _course(state, recent)
        or _signal(state, recent)
        or _feedback(state, recent, now)
        or _rejections(state, recent)
        or _decoding(state, recent)
    )


def _course(state: SessionState, recent: RecentEvents) -> Verdict | None:
    if not state.health.storing:
        return Verdict(level="error", title="Not saving", detail="The disk refuses writes. Free some space now")
    if state.status in ("interrupted", "failed"):
        return Verdict(level="error", title=state.status.capitalize(), detail="Nothing is being recorded")
    if state.status == "stopped":
        return Verdict(level="ended", title="Ended", detail=_outcome(state, recent))
    if state.health.stream == "lost":
        return Verdict(level="error", title="No EEG", detail="Trials are rejected until it is back")
    if fault := next((verdict for code, verdict in FAULTS.items() if code in recent.faults), None):
        return fault
    if state.status == "paused":
        return Verdict(level="warning", title="Paused", detail="No trial is decoded until you resume")
    if state.health.stream == "waiting":
        return Verdict(level="waiting", title="Waiting for EEG", detail="No sample has arrived yet")
    return None


def _outcome(state: SessionState, recent: RecentEvents) -> str:
    if not state.trials:
        return "No trials: give the markers a meaning, then decode again" if state.unmapped else "There were no trials"
    if not state.channels:
        return "Choices were tracked without EEG"
    if state.rejected == state.trials:
        return "Every trial was rejected"
    decoding = _decoding(state, recent)
    return "The decoder beat chance" if decoding.level == "good" else f"{decoding.title}. {decoding.detail}"


def _signal(state: SessionState, recent: RecentEvents) -> Verdict | None:
    poor, channels = list(state.health.poor_channels), len(state.channels)
    if len(poor) <= channels / 4:
        return None
    return Verdict(
        level="error" if len(poor) == channels else "warning",
        title=f"{len(poor)} of {channels} channels flat or noisy",
        detail=f"Check the electrodes: {_some(poor)}",
    )


def _feedback(state: SessionState, recent: RecentEvents, now: float) -> Verdict | None:
    request = state.request
    # With only the wins mapped, trials would arrive and all would look well.
    if state.unmapped and len(recent.rewards - {None}) < 2 and recent.rewards != {None}:
        detail = f"These are ignored so far: {_some(state.unmapped)}"
        return Verdict(level="warning", title="Markers need a meaning", detail=detail, remedy="markers")
    if not state.trials:
        title = "Waiting for the first feedback"
        if request.task and not (isinstance(request.eeg, Simulated) and request.eeg.simulated.plays):
            return Verdict(level="waiting", title=title, detail="The participant's screen runs the task", remedy="task")
        has_no_markers = (
            isinstance(request.eeg, LslQuery) and not request.markers and not (state.rig and state.rig.triggers)
        )
        if has_no_markers and not state.labels:
            detail = "No marker stream is chosen, so the task must send its markers to the service"
            return Verdict(level="waiting", title=title, detail=detail, remedy="marker_stream")
        return Verdict(level="waiting", title=title, detail="Start the task")
    usual = recent.usual_interval
    longest = LONGEST_QUIET if usual is None else max(SHORTEST_QUIET, QUIET_INTERVALS * usual)
    if recent.quiet_since is not None and (quiet := now - recent.quiet_since) > longest:
        duration = f"{quiet:.0f} s" if quiet < 120 else f"{quiet / 60:.0f} min"
        detail = "Unless this is a rest or the task has ended, check the task and its markers"
        return Verdict(level="warning", title=f"No feedback for {duration}", detail=detail)
    return None


def _rejections(state: SessionState, recent: RecentEvents) -> Verdict | None:
    reasons = [trial.reason for trial in recent.trials if trial.reason]
    if not state.channels or len(reasons) < max(3, len(recent.trials) / 2):
        return None
    title = f"{len(reasons)} of the last {len(recent.trials)} trials rejected"
    return Verdict(level="warning", title=title, detail=reasons[-1][0].upper() + reasons[-1][1:])


def _decoding(state: SessionState, recent: RecentEvents) -> Verdict:
    decoder = state.decoder
    if decoder is None:
        return Verdict(level="good", title="Tracking choices", detail="This session has no EEG")
    if decoder.weak and state.request.model:
        return _calibrate("Weak model", (decoder.why_weak or "It does not beat chance").rstrip("."))
    if decoder.weak:
        return _calibrate("Weak decoder", "It has not beaten chance yet, so its estimates may be noise")
    proven = decoder.running is not None and decoder.running.beats_chance
    for code, caveat in MODEL_CAVEATS.items():
        if code in recent.model_codes and not proven:
            return _calibrate(*caveat)
    if recent.drift_trials:
        return _calibrate("Decoding has got worse", "Check the electrodes, or calibrate again")
    if "model_has_seen" in recent.model_codes:
        return Verdict(
            level="warning", title="The model has seen these trials", detail="It looks better here than it is"
        )
    if decoder.confounds:
        detail = f"The decoder beats chance{qualification(decoder.confounds)}"
        return Verdict(level="warning", title="Working, but it may not be reward", detail=detail)
    return Verdict(level="good", title="Working", detail="EEG flows, trials are decoded, and the decoder beats chance")


def _calibrate(title: str, detail: str) -> Verdict:
    return Verdict(level="warning", title=title, detail=detail, remedy="calibrate")


def _some(names: Sequence[str], shown: int = 5) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
