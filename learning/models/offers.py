"""Works out the options of a trial whose markers did not list them."""

from dataclasses import replace

from ...schema.limits import MAX_OPTIONS
from ..recent import Recent
from ..trial import Trial


class Offers:
    """Drops repeated options. Where none are given, takes the earlier choices under the same stimulus."""

    def __init__(self) -> None:
        self._chosen: Recent[tuple[int, str | None], tuple[str, ...]] = Recent()

    def complete(self, trial: Trial) -> Trial:
        if trial.options or trial.choice is None:
            return replace(trial, options=tuple(dict.fromkeys(trial.options)))
        earlier = self._chosen.get((trial.block, trial.stimulus), ())
        if trial.choice not in earlier:
            self._chosen[trial.block, trial.stimulus] = (*earlier, trial.choice)[-MAX_OPTIONS:]
        return replace(trial, options=earlier)
