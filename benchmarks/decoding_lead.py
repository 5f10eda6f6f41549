"""rewp's lead over the strongest published decoder, person by person, on the real reward EEG.

../shared/score.py gives only the mean over people, so this runs it on each person alone. It also counts the people
whose model beats chance when it is calibrated on all their runs.
"""

import runpy
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from live import SHARED, header, row
from threadpoolctl import threadpool_limits

import rewp

SETS = ("bandit-7ch", "bandit-2ch")


def aucs(folder, score):
    """A table of the valence AUC, with a row for each person and a column for each decoder."""
    people = {}
    for person in sorted(folder.glob("sub-*")):
        with tempfile.TemporaryDirectory() as alone:
            for path in (person, folder / "markers.toml"):
                Path(alone, path.name).symlink_to(path.resolve())
            people[person.name] = score(Path(alone))["valence"]
    return pd.DataFrame(people).T


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("Skipped: the recordings are in ../shared, which is absent.")
        sys.exit()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    score = runpy.run_path(SHARED / "score.py")["score"]
    header("Real EEG", "rewp", "Peers", "Lead over the best (SE)", "People ahead", "Beat chance", "Gain at 600 ms (SE)")
    for name in SETS:
        table = aucs(SHARED / "data" / name, score)
        peers = table.drop(columns="rewp").mean().sort_values(ascending=False)
        lead = table["rewp"] - table[peers.index[0]]
        qualities = [model.quality for model in rewp.calibrate(SHARED / "data" / name).values()]
        gain = pd.Series([quality.later.valence - quality.valence.auc for quality in qualities])
        row(
            name,
            f"{table['rewp'].mean():.3f}",
            ", ".join(f"{peer} {auc:.3f}" for peer, auc in peers.items()),
            f"{lead.mean():+.3f} ({lead.sem():.3f})",
            f"{(lead > 0).sum()} of {len(lead)}",
            f"{sum(not quality.weak for quality in qualities)} of {len(qualities)}",
            f"{gain.mean():+.3f} ({gain.sem():.3f})",
        )
