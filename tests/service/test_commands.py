"""`rewp serve`'s settings, and what the commands say to bad input."""

import json

import pytest

from rewp.common.errors import InputError
from rewp.service.settings import Settings
from support.command import rewp
from support.feedback_runs import FeedbackRun


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_overrule_the_environment_which_overrules_the_file(tmp_path, monkeypatch, encoding):
    config = tmp_path / "rewp.toml"
    config.write_text('port = 1\r\nHost = "::1"\r\nlog_level = "DEBUG"\r\nlsl-peers = ["a"]\r\n', encoding=encoding)
    monkeypatch.setenv("REWP_PORT", "2")
    monkeypatch.setenv("REWP_LSL_PEERS", "b, c")

    settings = Settings.gather(config, port=3, host=None)

    assert (settings.port, settings.lsl_peers, settings.host, settings.log_level) == (3, ["b", "c"], "::1", "debug")


@pytest.mark.parametrize(("text", "says"), [("prot = 1", "prot"), ("port = 70000", "65535"), ("port: 1", "TOML")])
def test_a_wrong_setting_is_named(tmp_path, text, says):
    (config := tmp_path / "rewp.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=says):
        Settings.gather(config)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("nothing.vhdr --markers markers.toml", "nothing.vhdr"),
        ("run-1.vhdr --markers nothing.toml", "nothing.toml"),
        ("run-1.vhdr --markers markers.toml --model markers.toml", "rewp calibrate"),
        ("run-1.vhdr", "--markers"),
    ],
)
def test_decode_names_the_cause_in_one_line(simulated, arguments, says):
    done = rewp("decode", *arguments.split(), cwd=simulated, check=False)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert says in message


def test_the_demo_plays_the_word_task_to_a_summary(tmp_path):
    done = rewp("demo", "--task", "words", "--trials", 12, "--speed", 100, "--port", 0, cwd=tmp_path)
    assert done.stdout.startswith("Dashboard: http://127.0.0.1:")
    assert done.stdout.count("Trial ") == 12
    assert "12 trials of simulated EEG" in done.stdout
    assert not list(tmp_path.iterdir())


def test_inspect_names_dead_and_copied_channels(tmp_path):
    run = FeedbackRun(["Fz", "FCz", "Cz", "Pz"])
    run["FCz"], run["Pz"] = 0, run["Cz"]
    flat, copied = json.loads(rewp("inspect", run.save(tmp_path), "--json").stdout)["problems"]
    assert flat.endswith(": FCz.")
    assert copied.endswith(": Cz, Pz.")


def test_fit_overwrites_only_earlier_fits(tmp_path):
    table = "options,choice,reward\n" + "A|B,A,1\nA|B,B,0\n" * 10
    for name in ("one.csv", "other.csv"):
        (tmp_path / name).write_text(table, encoding="utf-8")
    for _ in range(2):
        rewp("fit", "one.csv", "-o", "fits.csv", cwd=tmp_path)
    assert "would overwrite" in rewp("fit", "one.csv", "-o", "other.csv", cwd=tmp_path, check=False).stderr
    assert (tmp_path / "other.csv").read_text(encoding="utf-8") == table
