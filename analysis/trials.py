"""One person's trials, as the engine assembles them and the learner sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from ..common.errors import InputError
from ..decoders.epoch import LabelledEpoch
from ..decoders.fingerprints import REPEAT, epoch_prints, repeats
from ..engine.engine import Engine
from ..learning.fitting.hindsight import Errors, prediction_errors
from ..learning.models.offers import Offers
from ..learning.trial import Trial
from ..schema.events import StatusEvent, TrialEvent
from ..schema.markers import MarkerMap
from ..streams.runs import Run, play
from .behaviour.choices import stays
from .conditions import error_groups, showings
from .philiastides.sweep import END

COLUMNS = ["trial", "run", "block", "onset", "id", "stimulus", "options", "choice", "rt", "reward"]


@dataclass(frozen=True)
class Trials:
    behaviour: list[Trial]
    errors: Errors
    table: pd.DataFrame
    """One row for each feedback. `fault` says why its EEG cannot be used, if it cannot."""
    warnings: list[str]


def read_trials(runs: Sequence[Run], marker_map: MarkerMap) -> Trials:
    cut: list[tuple[TrialEvent, np.ndarray]] = []

    def note(event: TrialEvent, evidence: LabelledEpoch | None) -> None:
        if evidence:
            cut.append((event, epoch_prints([evidence.epoch])))

    everything = list(play(Engine(runs[0].rate, runs[0].channels, marker_map, horizon=END, observer=note), runs))
    for event, _ in compress(cut, repeats(np.vstack([found for _, found in cut])) if cut else []):
        event.reason = REPEAT
    warnings = list(dict.fromkeys(e.message for e in everything if isinstance(e, StatusEvent) and e.level != "info"))
    events = sorted((e for e in everything if isinstance(e, TrialEvent)), key=lambda event: event.trial)
    if not events:
        raise InputError(
            f"No feedback markers were found in {runs[0].name}. Give a marker map that names them with --markers; "
            "`rewp inspect` lists a recording's labels."
        )
    offers = Offers()
    behaviour = [
        offers.complete(Trial(tuple(e.options or ()), e.choice, e.reward, e.stimulus, e.rt, e.block)) for e in events
    ]
    errors = prediction_errors(behaviour)
    table = pd.DataFrame({name: [getattr(event, name) for event in events] for name in COLUMNS}).assign(
        id=pd.Series([event.id for event in events], dtype=object),
        options=["|".join(event.options or ()) for event in events],
        **{name: values for name, values in vars(errors).items() if name != "fit"},
        group=error_groups(errors.positive, errors.abs_rpe),
        stay=stays(behaviour),
        fault=[event.reason or "" for event in events],
    )
    table["showing"] = showings(table, errors.positive >= 0)
    table["correct_count"] = showings(table, errors.positive == 1)
    return Trials(behaviour, errors, table, warnings)
