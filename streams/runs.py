"""Opening one person's recordings as runs: EEG in microvolts, in one order of channels, with any logs joined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from ..common.errors import InputError
from ..engine.marker_map import Translator
from ..schema.events import StatusEvent
from ..schema.logs import LogColumns
from ..schema.markers import MarkerMap
from ..schema.rigs import Rig
from .conditioning.channel_order import channel_order
from .conditioning.conditioner import Conditioner
from .files.formats import RecordingSource, open_recording
from .files.guards import confine
from .logs.fields import named_keys
from .logs.join import LogJoin, join_log
from .logs.rows import TaskLog, read_log
from .logs.triggers import AnnotatedRecording, Trigger, feedback_triggers
from .source import Batch, Recording


@dataclass(frozen=True)
class Run:
    """A recording, read through a rig."""

    path: Path
    recording: Recording
    rig: str | Rig | None
    channels: list[str]
    """The EEG channels, in the order of the batches' columns."""
    files: list[Path] = field(default_factory=list)
    """Every file that the run is read from, its log too. An MNE `Raw` has none of its own."""
    started: datetime | None = None
    """When it was recorded, if the file says."""
    join: LogJoin | None = None
    """How a log was joined to its triggers."""
    is_session: bool = False
    """Whether a session of rewp recorded it."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def rate(self) -> float:
        return self.recording.layout.rate

    @property
    def simulated(self) -> bool:
        return self.recording.layout.simulated

    @property
    def sample_count(self) -> int:
        return self.recording.sample_count

    def batches(self) -> Iterator[Batch]:
        """EEG in microvolts, with triggers among the markers. Each call starts from the beginning."""
        conditioner = Conditioner(self.recording.layout, self.rig)
        order = channel_order(self.channels, conditioner.channels, self.path.name)
        raws = self.recording.batches()
        # A session's own recording must give what the session gave, which could not look ahead.
        for batch in map(conditioner.convert, raws) if self.is_session else conditioner.convert_file(raws):
            yield replace(batch, samples=batch.samples[:, order])


def open_runs(
    sources: Sequence[RecordingSource],
    rig: str | Rig | None = None,
    *,
    within: Path | None = None,
    logs: Sequence[Path | str] = (),
    columns: LogColumns | None = None,
    marker_map: MarkerMap | None = None,
) -> list[Run]:
    """Open consecutive runs of one person, from paths or MNE `Raw` objects. All get the first run's channels.

    `logs` has one log for all runs or one for each. They are joined to the triggers that `marker_map` calls feedbacks.
    `columns` says what the columns of the logs hold, or else those of the runs' BIDS events.tsv.
    With `within`, no file outside that folder is opened.
    """
    if not sources:
        raise InputError("There is no recording to read. Give at least one.")
    identities = [Path(source).resolve() if isinstance(source, Path | str) else id(source) for source in sources]
    runs: list[Run] = []
    for at, source in enumerate(sources):
        opened = open_recording(source, within=within, columns=None if logs else columns, rig=rig)
        path = Path(source) if isinstance(source, Path | str) else opened.path
        if identities[at] in identities[:at]:
            raise InputError(f"{path.name} is given twice, which would count its trials twice. Give each run once.")
        try:
            _check_labels(opened.shared_labels, marker_map)
            channels = Conditioner(opened.layout, rig or opened.rig).channels
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        if runs:
            channel_order(runs[0].channels, channels, path.name)
        recording: Recording = opened
        if named_keys(columns) and not logs and not (opened.is_session or opened.has_log_columns):
            message = f"The marker file has a [log] table, but {path.name} was given no log. Add one with --log."
            recording = AnnotatedRecording(opened, [], StatusEvent(code="log", message=message))
        channels = runs[0].channels if runs else channels
        own_rig = rig or opened.rig
        runs.append(Run(path, recording, own_rig, channels, opened.files, opened.started, is_session=opened.is_session))
    paths = [confine(Path(log), within) for log in logs]
    return _with_logs(runs, paths, columns, marker_map or {}) if logs else runs


def _check_labels(shared: dict[str, str], marker_map: MarkerMap | None) -> None:
    """Refuse a label that two streams send, unless the map shows that it does not matter. JSON says what it is."""
    translator = Translator(marker_map or {})
    for label, message in shared.items():
        fields = translator.meaning(label)
        if not label.startswith("{") and (marker_map is None or (fields and fields.event != "ignore")):
            raise InputError(message)


def _with_logs(runs: list[Run], logs: list[Path], columns: LogColumns | None, marker_map: MarkerMap) -> list[Run]:
    triggers = {at: feedback_triggers(run.recording, run.rig, marker_map) for at, run in enumerate(runs)}
    # A run without feedback, such as one of rest, needs no log.
    active = [at for at in triggers if triggers[at]]
    if not active:
        raise InputError(
            f"No marker in {runs[0].path.name} is a feedback, so {logs[0].name} has nothing to be joined to. "
            'Name the feedback\'s trigger in the marker map, as in "S 40" = { event = "feedback" }.'
        )
    if len(logs) not in (1, len(runs), len(active)):
        raise InputError(f"There are {len(logs)} logs for {len(runs)} runs. Give one for all runs, or one for each.")
    own = [logs[at] for at in active] if len(logs) == len(runs) else logs if len(logs) > 1 else logs * len(active)
    joined = runs[:]
    for path in dict.fromkeys(own):
        sharing = [at for at, log in zip(active, own, strict=True) if log == path]
        log = read_log(path, columns, sum(len(triggers[at]) for at in sharing))
        joins = join_log(log, [(runs[at].path.name, triggers[at]) for at in sharing])
        for at, join in zip(sharing, joins, strict=True):
            joined[at] = _with_log(runs[at], triggers[at], log, join)
    return joined


def _with_log(run: Run, triggers: list[Trigger], log: TaskLog, join: LogJoin) -> Run:
    rows = [(triggers[at], log.fields[row], log.starts_block[row]) for at, row in join.rows.items()]
    recording = AnnotatedRecording(run.recording, rows, join.notice)
    return replace(run, recording=recording, files=[*run.files, log.path], join=join)
