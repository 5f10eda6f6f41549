"""A simulated participant's recordings, as a lab would have them on disk."""

import json
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...common.tables import write_csv
from ...learning.participant import ParticipantModel
from ...learning.tasks import DEFAULT_TASK, TASKS, own_settings
from ...learning.tasks.reversal import SYMBOLS
from ...schema.learner import TaskSettings
from ..files.brainvision_writer import BrainVisionWriter
from ..files.grid import SIMULATED
from .brain import Brain, Responses
from .head import DEFAULT_CHANNELS, DEFAULT_RATE, Head
from .trials import LEAD_IN, Behaviour, Played, plant_trial

_RUN_TRIALS = 100
_EYES_SITTING = 2**31
_GLANCES = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
_CODES: dict[str, dict[str, Any]] = {
    **{f"S {11 + at}": {"event": "trial", "options": list(pair)} for at, pair in enumerate(permutations(SYMBOLS, 2))},
    **{f"S {20 + position}": {"event": "choice", "position": position} for position in range(4)},
    **{f"S {30 + reward}": {"event": "feedback", "reward": reward} for reward in (0, 1)},
    "S 90": {"event": "block"},
    **{f"eyes/{cue}": {"event": "ignore"} for cue in ("blink", *_GLANCES)},
}


def write_simulation(
    folder: Path,
    task: str | TaskSettings = DEFAULT_TASK,
    seed: int = 0,
    *,
    runs: int = 4,
    trials: int | None = None,
    channels: int | Sequence[str] = DEFAULT_CHANNELS,
    rate: float = DEFAULT_RATE,
    effect: float = Responses.effect,
    blinks_after_win: float = Responses.blinks_after_win,
    blinks_after_loss: float = Responses.blinks_after_loss,
    progress: Progress = silent,
) -> list[Path]:
    """Write run-*.vhdr, eyes.vhdr, markers.toml, choices.csv and truth.csv. Returns the runs.

    `trials` is per run. By default there are 100, but a task that teaches items is played to its end.
    """
    head, responses = Head(seed, channels, rate), Responses(effect, blinks_after_win, blinks_after_loss)
    settings = task if isinstance(task, TaskSettings) else TaskSettings(name=task, seed=seed)
    if TASKS[settings.name].steered:
        raise InputError(
            f"The task {settings.name!r} is steered by the EEG, so it only runs live. Try it in `rewp demo`."
        )
    if trials or (not settings.trials and not own_settings(settings).taught()):
        settings = settings.model_copy(update={"trials": runs * (trials or _RUN_TRIALS)})
    played = _play(settings, seed, rate)
    _clear(folder)
    _write_map(folder / "markers.toml")

    paths, truth = [], []
    length = trials or -(-len(played) // runs)
    for number, first in enumerate(range(0, len(played), length), 1):
        progress(first / len(played), f"Simulating run {number}")
        paths.append(folder / f"run-{number:0{len(str(runs))}}.vhdr")
        truth += _write_run(paths[-1], Brain(head, number, responses), played[first : first + length], number)
    _write_eyes(folder / "eyes.vhdr", Brain(head, _EYES_SITTING, blinks=False))
    _write_tables(folder, f"simulated-{seed}", played, truth)
    return paths


def _play(settings: TaskSettings, seed: int, rate: float) -> list[Played]:
    rules, behaviour = ParticipantModel(task=settings), Behaviour(settings.name, seed, rate)
    played: list[Played] = []
    while not (item := rules.next()).stop:
        played.append(behaviour.play(item))
        rules.learn(played[-1].trial)
        rules.monitor(played[-1].trial, None)
    return played


def _clear(folder: Path) -> None:
    """Remove an earlier simulation, whose runs would mix with the new ones, but never anything else."""

    def is_simulated(path: Path) -> bool:
        header = folder / "markers.toml" if path.suffix in (".csv", ".toml") else path.with_suffix(".vhdr")
        return header.is_file() and SIMULATED.encode() in header.read_bytes()

    folder.mkdir(parents=True, exist_ok=True)
    names = [f"{stem}.{suffix}" for stem in ("run-*", "eyes") for suffix in ("vhdr", "vmrk", "eeg")]
    earlier = [path for name in (*names, "markers.toml", "choices.csv", "truth.csv") for path in folder.glob(name)]
    if real := [path for path in earlier if not is_simulated(path)]:
        raise InputError(f"{real[0]} is not from a simulation, and would be overwritten. Choose an empty folder.")
    for path in earlier:
        path.unlink()


def _write_map(path: Path) -> None:
    lines = [f"# {SIMULATED}", "[markers]"]
    for label, fields in _CODES.items():
        lines.append(f'"{label}" = {{ {", ".join(f"{key} = {json.dumps(value)}" for key, value in fields.items())} }}')
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _write_run(path: Path, brain: Brain, played: list[Played], number: int) -> list[dict[str, Any]]:
    random, start, truth = np.random.default_rng([brain.head.seed, 2, number]), round(LEAD_IN * brain.rate), []
    with BrainVisionWriter(path, brain.head.layout) as writer:
        writer.add_samples(brain.take(start))
        for each in played:
            markers, start = plant_trial(each, brain, start, random)
            for at, fields in markers:
                # A word and its options fit no trigger code, so they are written out as JSON.
                code = next((label for label, meaning in _CODES.items() if meaning == fields), None)
                writer.add_marker(at, "Stimulus" if code else "Comment", code or json.dumps(fields))
            writer.add_samples(brain.take(start - brain.count))
            truth.append(
                {"run": path.stem, "onset": markers[-1][0] / brain.rate, "reward": each.trial.reward, "rpe": each.rpe}
            )
    return truth


def _write_eyes(path: Path, brain: Brain) -> None:
    random, rate = np.random.default_rng([brain.head.seed, 2, _EYES_SITTING]), brain.rate
    with BrainVisionWriter(path, brain.head.layout) as writer:
        writer.add_samples(brain.take(round(LEAD_IN * rate)))
        for cue in ["blink"] * 12 + ["left", "right"] * 6 + ["up", "down"] * 6:
            writer.add_marker(brain.count, "eyes", cue)
            moved = brain.count + round(random.uniform(0.18, 0.28) * rate)
            if cue == "blink":
                brain.blink(moved, random)
            else:
                brain.glance(moved, 1.0, *_GLANCES[cue])
            writer.add_samples(brain.take(round(2 * rate)))


def _write_tables(folder: Path, participant: str, played: list[Played], truth: list[dict[str, Any]]) -> None:
    import pandas as pd

    choices = pd.DataFrame([vars(each.trial) for each in played])
    choices = choices.assign(participant=participant, trial=choices.index + 1, options=choices["options"].str.join("|"))
    columns = ["participant", "block", "trial", "stimulus", "options", "choice", "reward", "rt"]
    write_csv(choices.reindex(columns=columns).round(6), folder / "choices.csv")
    write_csv(pd.DataFrame(truth).round(6), folder / "truth.csv")
