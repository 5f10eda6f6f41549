"""Logs as task programs save them, from the file to the trials."""

import json
import re
import shutil

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.metrics import roc_auc_score

import rewp
from rewp.common.errors import InputError
from rewp.engine.engine import Engine
from rewp.schema.logs import LogColumns
from rewp.schema.markers import MarkerFields
from rewp.schema.rigs import Rig
from rewp.streams.files import find_recordings
from rewp.streams.logs.finding import find_logs
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from support.recordings import NAMES, RATE, mne_raw, noise, write_brainvision

MAP = {"S 40": MarkerFields(event="feedback")}
SAMPLES = np.cumsum(np.random.default_rng(0).integers(250, 450, 12))
TIMES = SAMPLES / RATE + 1234
POINTS = [5, -5, 25, -25, 5, 5, -5, 0.5, -25, 25, 5, -5]
DOORS = list("ABBABAABBAAB")
TRIALS = list(zip(TIMES.tolist(), POINTS, DOORS, strict=True))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_brainvision(tmp_path_factory.mktemp("eeg") / "run.vhdr", noise(5000) / 4, [(at, 40) for at in SAMPLES])


def events_of(source, log, marker_map=MAP, rig=None, **columns):
    runs = open_runs(
        [source], rig, logs=[log], columns=LogColumns(**columns) if columns else None, marker_map=marker_map
    )
    return list(play(Engine(RATE, NAMES, marker_map), runs))


def trials_of(*given, **columns):
    return [event for event in events_of(*given, **columns) if event.type == "trial"]


def saved(tmp_path, text, name="log.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def psychopy(tmp_path):
    rows = ["pair,points,intro.started,door.keys,door.rt,fb.started,trials.thisN,cue,participant,", ",,3.2,,,,,,007,"]
    rows += [f"\"['A', 'B']\",1,,['A'],[0.4],{1200 + 2.5 * n},{n},practice,007," for n in range(3)]
    rows += [f"\"['A', 'B']\",{p},,['{d}'],[0.52],{t},{n},grün,007," for n, (t, p, d) in enumerate(TRIALS)]
    rows.insert(9, ",,1240.0,,,,,,007,")
    columns = {"onset": "fb.started", "reward": "points", "options": "pair", "choice": "door.keys", "rt": "door.rt"}
    return saved(tmp_path, "\n".join(rows) + "\n", encoding="utf-8-sig"), columns


def eprime(tmp_path):
    def frame(level, values):
        lines = [f"Level: {level}", "*** LogFrame Start ***", *(f"{k}: {v}" for k, v in values.items())]
        return "".join("\t" * (level - 1) + line + "\r\n" for line in [*lines, "*** LogFrame End ***"])

    text = "*** Header Start ***\r\nSubject: 7\r\n*** Header End ***\r\n" + frame(2, {"Procedure": "Intro"})
    for t, p, d in TRIALS:
        values = {"Left": "A", "Right": "B", "Doors.RESP": d.lower(), "Doors.RT": 520, "Points": p}
        text += frame(3, values | {"Feedback.OnsetTime": round(1000 * t)})
    text += frame(2, {"cue": "grün"}) + frame(1, {"SessionTime": "10:00:00"})
    columns = {"onset": "Feedback.OnsetTime", "reward": "Points", "options": ["Left", "Right"], "choice": "Doors.RESP"}
    return saved(tmp_path, text, "log.txt", "utf-16"), columns | {"rt": "Doors.RT"}


def eprime_export(tmp_path):
    rows = ["C:\\Data\\doors-7-1.edat3", "cue\tPair\tDoors.RESP\tDoors.RT\tPoints\tFeedback.OnsetTime"]
    rows += ["\t".join(["NULL"] * 6), *(f"grün\tAB\t{d}\t520\t{p}\t{round(1000 * t)}" for t, p, d in TRIALS)]
    columns = {"onset": "Feedback.OnsetTime", "reward": "Points", "options": "Pair", "choice": "Doors.RESP"}
    return saved(tmp_path, "\r\n".join(rows), "log.txt", "utf-16"), columns | {"rt": "Doors.RT"}


def jspsych_screens():
    screens = [{"trial_type": "instructions", "time_elapsed": 900, "rt": 880, "stimulus": '<p>Hi, "you"\nall</p>'}]
    for t, p, d in TRIALS:
        end = round(1000 * t)
        screens.append({"trial_type": "doors", "time_elapsed": end, "rt": 520, "response": d, "choices": ["A", "B"]})
        screens.append({"trial_type": "feedback", "time_elapsed": end + 500, "rt": None, "points": p, "cue": "grün"})
    return screens, {
        "onset": "time_elapsed",
        "reward": "points",
        "options": "choices",
        "choice": "response",
        "rt": "rt",
    }


def jspsych_json(tmp_path):
    screens, columns = jspsych_screens()
    return saved(tmp_path, json.dumps(screens), "log.json"), columns


def jspsych_csv(tmp_path):
    screens, columns = jspsych_screens()
    table = pd.DataFrame(screens, dtype=object).map(lambda cell: json.dumps(cell) if isinstance(cell, list) else cell)
    return saved(tmp_path, table.to_csv(index=False, quoting=1, na_rep="null")), columns


def psychtoolbox_text(tmp_path):
    rows = ["   vbl pair door   rt points cue", *(f"{t + 1e5:12.4f} A|B   {d} 0.52 {p:6} grün" for t, p, d in TRIALS)]
    columns = {"onset": "vbl", "reward": "points", "options": "pair", "choice": "door", "rt": "rt"}
    return saved(tmp_path, "\n".join(rows), "log.txt", "cp1252"), columns


def psychtoolbox_struct(tmp_path):
    names = ("vbl", "points", "door", "pair", "rt", "cue")
    trials = np.array([(*trial, "A|B", 0.52, "grün") for trial in TRIALS], [(name, object) for name in names])
    savemat(tmp_path / "log.mat", {"data": {"screen": [0, 0, 800, 600], "trials": trials}})
    return tmp_path / "log.mat", psychtoolbox_text(tmp_path)[1]


@pytest.mark.parametrize(
    "program", [psychopy, eprime, eprime_export, jspsych_json, jspsych_csv, psychtoolbox_text, psychtoolbox_struct]
)
def test_each_programs_log_gives_the_same_trials(recording, tmp_path, program):
    log, columns = program(tmp_path)
    trials = trials_of(recording, log, **columns)
    assert [(trial.reward, trial.choice) for trial in trials] == list(zip(POINTS, DOORS, strict=True))
    assert {(tuple(trial.options), trial.rt, trial.metadata["cue"]) for trial in trials} == {(("A", "B"), 0.52, "grün")}
    assert [trial.onset for trial in trials] == pytest.approx(SAMPLES / RATE)


@pytest.mark.parametrize("program", [psychopy, eprime, jspsych_csv])
def test_without_a_time_column_rows_go_by_order(recording, tmp_path, program):
    log, columns = program(tmp_path)
    del columns["onset"]
    if program is psychopy:
        with pytest.raises(InputError, match=r"15 rows of feedback, but there are 12 .* Line 16 is the first"):
            trials_of(recording, log, **columns)
        columns["where"] = {"cue": "Grün"}
    assert [trial.reward for trial in trials_of(recording, log, **columns)] == POINTS


def test_a_missed_trial_keeps_its_place_in_the_order(recording, tmp_path):
    rows = [f"{n},{'' if n == 4 else p}" for n, p in enumerate(POINTS)]
    trials = trials_of(recording, saved(tmp_path, "\n".join(["n,reward", *rows])))
    assert [trial.reward for trial in trials] == [*POINTS[:4], None, *POINTS[5:]]
    # With one row more, the rows that have a reward are as many as the triggers, but only by chance.
    with pytest.raises(InputError, match="13 rows"):
        trials_of(recording, saved(tmp_path, "\n".join(["n,reward", *rows, "12,5"])))


def test_other_columns_become_typed_metadata(recording, tmp_path):
    rows = [f"{p};{n // 6};0,{n}5;007;{n > 3};{'none' if n else '=1+1'};7;-1" for n, p in enumerate(POINTS)]
    log = saved(tmp_path, "\n".join(["Points;Part;p(win);Subject;Late;Cue;valence;label", *rows]))
    first, *_, last = trials_of(recording, log, reward="points", block="part", valence="label")
    own = {"Part": 0, "p(win)": 0.05, "Subject": "007", "Late": False, "Cue": "=1+1", "valence": 7}
    assert (first.metadata, first.block, first.labels.valence) == (own, 1, -1)
    assert (last.metadata["Cue"], last.block) == ("none", 2)


def test_codes_on_a_trigger_channel_are_joined_before_the_delay(tmp_path):
    port = np.zeros((1, 5000))
    port[0, SAMPLES] = 40
    stim = mne.io.RawArray(port, mne.create_info(["STI 014"], RATE, "stim"), verbose="error")
    raw = mne_raw(noise(5000) / 4).add_channels([stim], force_update_info=True)
    log, columns = psychopy(tmp_path)
    trials = trials_of(raw, log, {"40": MAP["S 40"]}, Rig(delay=0.04), **columns)
    assert [trial.reward for trial in trials] == POINTS
    assert [trial.onset for trial in trials] == pytest.approx(SAMPLES / RATE + 0.04)
    engine = Engine(RATE, NAMES, marker_map := {"40": MAP["S 40"]})
    list(play(engine, open_runs([raw], logs=[log], columns=LogColumns(**columns), marker_map=marker_map)))
    assert not engine.translator.left_out


def test_a_log_that_contradicts_the_triggers_rewards_is_refused(tmp_path):
    path = write_brainvision(tmp_path / "run.vhdr", noise(), [(500, 31), (1000, 30), (1500, 31)])
    marker_map = {f"S 3{reward}": MarkerFields(event="feedback", reward=reward) for reward in (0, 1)}
    assert [t.reward for t in trials_of(path, saved(tmp_path, "reward\n25\n-5\n5\n"), marker_map)] == [25, -5, 5]
    for rewards in ("1\n0\n0", "25\n5\n-5"):
        with pytest.raises(InputError, match=r"Line 4 has the reward -?\d, but feedback 3 is 'Stimulus/S 31'"):
            trials_of(path, saved(tmp_path, f"reward\n{rewards}\n"), marker_map)


@pytest.mark.parametrize(
    ("old", "new", "columns", "message"),
    [
        ("", "", {"reward": "payoff"}, r"log\.csv: It has no column 'payoff'.* for reward\. Name one of: pair, points"),
        (",25,", ",win,", {}, r"log\.csv: Line 8: points is 'win', which is not a number"),
        ("", "", {"valence": "trials.thisN"}, r"log\.csv: Line 3: valence"),
        ("['B']", "['C']", {}, r"log\.csv: Line 7: the choice 'C' is not among the options 'A\|B'"),
        ("cue", "Points", {}, r"log\.csv has two columns named points"),
        ("", "", {"where": {"cue": "rot"}}, r"log\.csv: No row is a feedback"),
        ("", "", {"onset": "trials.thisN"}, r"log\.csv does not fit run\.vhdr"),
    ],
)
def test_bad_input_names_the_file_and_the_row(recording, tmp_path, old, new, columns, message):
    log, usual = psychopy(tmp_path)
    log.write_bytes(log.read_bytes().replace(old.encode(), new.encode(), 1))
    with pytest.raises(InputError, match=message):
        trials_of(recording, log, **usual | columns)


def test_a_log_needs_feedback_triggers_and_a_forgotten_log_is_noted(recording, tmp_path):
    log, columns = psychopy(tmp_path)
    with pytest.raises(InputError, match=r"No marker in run\.vhdr is a feedback"):
        trials_of(recording, log, {"S 41": MAP["S 40"]}, **columns)
    with pytest.raises(InputError, match="2 logs for 1 runs"):
        open_runs([recording], logs=[log, log], marker_map=MAP)
    (run,) = open_runs([recording], columns=LogColumns(**columns), marker_map=MAP)
    assert "was given no log" in next(run.batches()).notices[0].message


def test_logs_are_told_from_the_other_files_of_an_upload(recording, tmp_path):
    shutil.copytree(recording.parent, tmp_path, dirs_exist_ok=True)
    log = saved(tmp_path, "time,points,door\n1.5,5,A\n3.9,0,B\n")
    saved(tmp_path, "label,event\nS 40,feedback\nS 10,trial\n", "map.csv")
    saved(tmp_path, "onset\tvalue\n1\t40\n2\t40\n", "run_events.tsv")
    saved(tmp_path, "word,answer\nHund,dog\nKatze,cat\n", "words.csv")
    assert find_logs(tmp_path, LogColumns(reward="Points")) == [log]
    assert find_recordings(tmp_path) == [tmp_path / "run.vhdr"]


def test_planted_with_one_feedback_code_decodes_as_the_original(shared_data, tmp_path):
    """The log has practice rows, a clock that drifts by 200 ppm and restarts with each run, and two lost triggers."""
    folder = shared_data / "planted"
    paths = sorted((folder / "sub-01").glob("run-*.vhdr"))[:4]
    original = [event for event in rewp.decode(paths, folder / "markers.toml") if event.type == "trial"]
    lost, trials, rows = (17, 200), iter(enumerate(original)), [f"A|B,A,1,{2.1 * n}" for n in range(8)]
    for path in paths:
        shutil.copy(path, tmp_path), shutil.copy(path.with_suffix(".eeg"), tmp_path)
        lines = ["Brain Vision Data Exchange Marker File, Version 1.0", "[Marker Infos]"]
        for sample in re.findall(r"S 3[01],(\d+)", path.with_suffix(".vmrk").read_text(encoding="utf-8")):
            number, trial = next(trials)
            rows.append(f"{'|'.join(trial.options)},{trial.choice},{trial.reward},{40 + int(sample) / 160 * 1.0002}")
            lines += [] if number in lost else [f"Mk{len(lines)}=Stimulus,S 40,{sample},1,0"]
        saved(tmp_path, "\n".join([*lines, ""]), path.with_suffix(".vmrk").name)
    table = '[log]\nonset = "fb.started"\nreward = "points"\noptions = "pair"\nchoice = "door"\n'
    markers = saved(tmp_path, f'[markers]\n"S 40" = "feedback"\n{table}', "markers.toml")
    log = saved(tmp_path, "\n".join(["pair,door,points,fb.started", *rows]))
    events = rewp.decode([tmp_path / path.name for path in paths], markers, logs=log)
    joined = [event for event in events if event.type == "trial"]
    kept = [trial for number, trial in enumerate(original) if number not in lost]
    assert [(t.reward, t.choice, t.options) for t in joined] == [(t.reward, t.choice, t.options) for t in kept]

    def auc(trials):
        scored = [trial for trial in trials if trial.valence]
        return roc_auc_score([trial.reward for trial in scored], [trial.valence.p_positive for trial in scored])

    assert auc(joined) == pytest.approx(auc(original), abs=0.01)
    with pytest.raises(InputError, match=r"does not fit run-02\.vhdr"):
        rewp.decode(
            tmp_path / paths[1].name,
            markers,
            logs=saved(tmp_path, "\n".join(["pair,door,points,fb.started", *rows[:80]])),
        )
