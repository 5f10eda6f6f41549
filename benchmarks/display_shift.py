"""What is left of a model's AUC when the display is faster or slower than at calibration, and no rewards are sent.

The model is calibrated on the first runs of the semi-synthetic set. Later runs are decoded with the markers moved.
"""

import numpy as np
from live import SHARED, header, row
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rewp.calibration.calibrate import calibrate
from rewp.decoders.decoder import Decoder
from rewp.engine.engine import Engine
from rewp.schema.rigs import Rig
from rewp.streams.marker_file import read_setup
from rewp.streams.record import play
from rewp.streams.runs import open_runs

FOLDER = SHARED / "data" / "planted"
CALIBRATION_RUNS, DECODED_RUNS, SETTLING_TRIALS = 2, 4, 40


def decoded(paths, marker_map, model, late):
    """The trials, and the latency that the decoder ended with, for a response that comes `late` seconds later."""
    runs = open_runs(paths, Rig(delay=-late))
    decoder = Decoder(runs[0].channels, model)
    events = play(Engine(runs[0].rate, runs[0].channels, marker_map, decoder=decoder), runs)
    return [event for event in events if event.type == "trial"][SETTLING_TRIALS:], decoder.latency


def main():
    marker_map, paths = read_setup(FOLDER / "markers.toml").marker_map, sorted(FOLDER.glob("sub-01/*.vhdr"))
    model, later = calibrate(open_runs(paths[:CALIBRATION_RUNS]), marker_map), paths[-DECODED_RUNS:]
    won = [trial.reward > 0 for trial in decoded(later, marker_map, model, 0)[0]]
    no_rewards = {label: fields.model_copy(update={"reward": None}) for label, fields in marker_map.items()}
    header("Shift, ms", "Found, ms", f"AUC after {SETTLING_TRIALS} trials")
    for late in np.array([0, -60, -45, -30, -15, -8, 8, 15, 30, 45, 60]) / 1000:
        trials, latency = decoded(later, no_rewards, model, late)
        auc = roc_auc_score(won, [trial.valence.evidence if trial.valence else 0 for trial in trials])
        row(f"{1000 * late:+.0f}", f"{1000 * latency:+.0f}", f"{auc:.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
