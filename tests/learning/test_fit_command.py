"""Tables of choices, and `rewp fit`."""

import json
import os
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from rewp.common.errors import InputError
from rewp.common.tables import write_csv
from rewp.learning.fitting.online import follow
from rewp.learning.fitting.table import read_choices
from rewp.learning.tasks.players import rescorla_player
from rewp.learning.trial import Trial
from rewp.service.cli import app
from rewp.service.cli import fit as command
from support.choices import play
from support.command import rewp

CLEAN = """participant,block,trial,stimulus,options,choice,reward,rt
Zoë,1,1,Bär,1|2,1,0.5,0.4
Zoë,1,2,Hund,1|2,,,
Zoë,2,1,Bär,1|2,2,-1,0.6
p02,1,1,Bär,left|right,left,1,0.7
"""
PEOPLE = {
    "Zoë": [
        Trial(("1", "2"), "1", 0.5, "Bär"),
        Trial(("1", "2"), stimulus="Hund"),
        Trial(("1", "2"), "2", -1, "Bär", block=2),
    ],
    "p02": [Trial(("left", "right"), "left", 1, "Bär")],
}
SAVED = {
    "clean": CLEAN.encode(),
    "European Excel": CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "a title, empty rows and a BOM": ("Study 3\n\n" + CLEAN.replace("p02", ",,,,,,,\np02")).encode("utf-8-sig"),
    "typed by hand": CLEAN.replace(",", ", ")
    .replace("|", " | ")
    .replace("choice", "Choice")
    .replace("left, 1", "Left, 1")
    .encode(),
    "R": CLEAN.replace(",,,", ",NA,NA,NA").replace("left,1", "left,TRUE").encode(),
    "pandas": CLEAN.replace("|2,1,", "|2,1.0,").replace("|2,2,", "|2,2.0,").replace("Zoë,1,2", "Zoë,1.0,2").encode(),
    "named on the first row only": CLEAN.replace("Zoë,1,2", ",,2").replace("Zoë,2", ",2").encode(),
    "a missed trial scored as a loss": CLEAN.replace(",,,", ",none,0,timeout").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (path := tmp_path / "choices.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def as_table(rows):
    lines = (f"{name},{t.block},{'|'.join(t.options)},{t.choice},{t.reward}\n" for name, t in rows)
    return "participant,block,options,choice,reward\n" + "".join(lines)


def run(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form, saved):
    table = read_choices(saved(SAVED[form]))
    assert (table.people, table.rows, table.warnings) == (PEOPLE, ["Zoë"] * 3 + ["p02"], [])


def test_three_columns_are_enough_and_an_absent_stimulus_may_be_spelt_out(saved):
    for text in ("reward,choice,options\n1,A,A|B\n", "reward,choice,options,stimulus\n1,A,A|B,NA\n"):
        assert read_choices(saved(text)).people == {"unnamed": [Trial(("A", "B"), "A", 1)]}


@pytest.mark.parametrize("total", ["Total", ""])
def test_units_and_totals_are_not_taken_for_trials(saved, total):
    table = read_choices(saved(CLEAN.replace("rt\n", "rt\n,,,,,,points,s\n") + f"{total},,,,,,250,\n"))
    assert table.people == PEOPLE and "line 2, 7" in table.warnings[0]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN.replace("participant", "Subject"), "no column participant. If one of subject"),
        (CLEAN.replace("Zoë,1,1", "Zoë,1,3"), "Line 3: the trials of Zoë are out of order"),
    ],
)
def test_a_table_that_may_mislead_gets_a_warning(saved, text, warning):
    assert warning in run(saved(text), "--online").stderr


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("", [], "no column options, choice, reward"),
        (CLEAN.splitlines()[0], [], "no trials"),
        (b"PK\x03\x04", [], "workbook"),
        (CLEAN.replace("left,1", "up,1"), [], "line 5: the choice 'up' is not among"),
        (CLEAN.replace("left|right", "left/right"), ["--online"], r"Join options with \|"),
        (CLEAN.replace("left,1", "left,won"), [], "Line 5: reward is 'won'"),
        (CLEAN.replace("left,1", "left,1e30"), [], "line 5: a reward of 1e.30 is past the limit"),
        (CLEAN.replace("left|", "|".join(map(str, range(1000))) + "|left|"), [], "line 5: 1002 options"),
        ("options,choice,reward\nA,A,1\n", [], "No row has a choice among several options"),
        ("options,choice,reward\nA|B,A,\n", [], "and a reward"),
        (CLEAN, ["--online", "-o", "fits.csv"], "Leave out -o"),
        (CLEAN, ["--learner", "williams"], "--learner picks the model for --online"),
        (CLEAN, ["-o", "nowhere/fits.csv"], "folder that exists"),
        (CLEAN, ["-o", "choices.csv"], "overwrite"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_input_names_its_cause(saved, text, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = (path := saved(text)).read_bytes()
    with pytest.raises(InputError, match=cause):
        run(path, *arguments)
    assert path.read_bytes() == before and [*tmp_path.iterdir()] == [path]


def test_the_command_prints_and_saves_the_fits(saved, tmp_path):
    alphas = {"=slow()": 0.15, "李": 0.7}
    rows = [(name, t) for name, alpha in alphas.items() for t in play(rescorla_player(0, alpha), trials=700)]
    path = saved(as_table(rows) + "absent,1,A|B,,\n")
    done = rewp("fit", path, "-o", tmp_path / "fits.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Left out" in done.stderr and "absent" in done.stderr and "--blocks overrules" in done.stderr
    assert "All participants" in done.stdout and "李" in done.stdout

    fits = pd.read_csv(tmp_path / "fits.csv")
    plain = fits[fits.model == "philiastides"]
    assert plain.participant.tolist() == ["'=slow()", "李"]
    assert plain.alpha.tolist() == pytest.approx([*alphas.values()], abs=0.08)
    assert fits.bic[fits.best].tolist() == fits.groupby("participant", sort=False).bic.min().tolist()


@pytest.mark.parametrize("rows_per_worker", [10, 1000])
def test_online_gives_a_line_a_row_and_keeps_people_apart(saved, rows_per_worker, monkeypatch):
    monkeypatch.setattr(command, "ROWS_PER_WORKER", rows_per_worker)
    people = {name: play(rescorla_player(seed), trials=30, seed=seed) for seed, name in enumerate("ba")}
    rows = list(chain.from_iterable(zip("ba", pair, strict=True) for pair in zip(*people.values(), strict=True)))
    lines = [json.loads(line) for line in run(saved(as_table(rows)), "--online").stdout.splitlines()]
    assert [(line["participant"], line["choice"]) for line in lines] == [(name, t.choice) for name, t in rows]
    for name, trials in people.items():
        alone = [estimate.p_options for estimate in follow(trials, "default", "auto")]
        assert [line["p_options"] for line in lines if line["participant"] == name] == alone


def test_online_forecasts_do_not_depend_on_later_rows(saved):
    rows = [
        ("p", Trial(t.options, t.choice, t.reward * at, block=at // 8))
        for at, t in enumerate(play(rescorla_player(0), trials=30))
    ]
    whole = run(saved(as_table(rows)), "--online").stdout
    for cut in (5, 20):
        assert whole.startswith(run(saved(as_table(rows[:cut])), "--online").stdout)


def test_online_answers_missed_trials_too(saved):
    missed = json.loads(run(saved(CLEAN), "--online", "--learner", "williams").stdout.splitlines()[1])
    assert (missed["choice"], missed["rpe"], set(missed["p_options"])) == (None, None, {"1", "2"})


def test_the_default_learner_forecasts_real_people_better_than_either_papers(shared_data):
    for path in sorted((shared_data / "choices").glob("*.csv")):
        people = list(read_choices(path).people.values())[:2]
        loss = {
            name: -sum(
                np.log(estimate.p_options[trial.choice])
                for trials in people
                for trial, estimate in zip(trials, follow(trials, name, "auto"), strict=True)
            )
            for name in ("default", "philiastides", "williams")
        }
        assert min(loss, key=loss.get) == "default", path.name


@pytest.mark.parametrize("options", [("-1", "+1"), ("+1", "-1"), ("=a", "@b"), ("-", "+")])
def test_rewps_own_csv_reads_back_whatever_the_options_are_called(tmp_path, options):
    rows = [{"participant": "+p", "stimulus": "-s", "options": "|".join(options), "choice": each} for each in options]
    write_csv(pd.DataFrame(rows).assign(reward=-1), path := tmp_path / "trials.csv")
    assert read_choices(path).people == {"+p": [Trial(options, each, -1, "-s") for each in options]}


def test_a_log_table_names_the_columns(saved, tmp_path):
    trials = play(rescorla_player(0), trials=20)
    rows = [(name, replace(trial, block=1 + at // 10)) for name in ("01", "02") for at, trial in enumerate(trials)]
    plain = run(saved(as_table(rows)), "--online", "--blocks", "afresh").stdout
    log = "Subject;phase;Run;left;right;key;points\n01;practice;0;A;B;0;1\n" + "".join(
        f"{name};main;{t.block};{';'.join(t.options)};{t.options.index(t.choice)};{t.reward:g}\n" for name, t in rows
    )
    (markers := tmp_path / "map.toml").write_text(
        '[log]\nparticipant = "Subject"\nblock = "run"\noptions = ["left", "right"]\nposition = "key"\n'
        'reward = "points"\nwhere = { phase = "main" }\n',
        encoding="utf-8",
    )
    assert run(saved(log), "--markers", markers, "--online", "--blocks", "afresh").stdout == plain
    with pytest.raises(InputError, match="no column 'points'"):
        run(saved(log.replace("points", "won")), "--markers", markers)


def test_the_manuals_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "learning.md").read_text(encoding="utf-8")
    for line in re.findall(r"^rewp (.*)", manual, re.MULTILINE):
        assert (done := CliRunner().invoke(app, line.split(), catch_exceptions=False)).exit_code == 0
    assert len(done.stdout.splitlines()) == 400 and len(pd.read_csv("fits.csv")) == 6
