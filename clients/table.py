"""Trial events as a table."""

from typing import Any

import pandas as pd

from ..schema.events import TrialEvent
from ..schema.learner import LearnerEstimate
from ..schema.neural import Components, Magnitude, Valence

NESTED = {"valence": Valence, "magnitude": Magnitude, "components": Components, "learner": LearnerEstimate}


def trial_table(trials: list[dict[str, Any]]) -> pd.DataFrame:
    """The columns are the same whatever the trials hold, so code written for one session runs on all."""
    columns = [name for name in TrialEvent.model_fields if name not in (*NESTED, "type")]
    columns += [f"{group}.{name}" for group, model in NESTED.items() for name in model.model_fields]
    return pd.json_normalize(trials, max_level=1).reindex(columns=columns)
