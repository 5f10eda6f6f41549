import re
from pathlib import Path

import pytest

from rewp.common.errors import InputError
from rewp.schema.markers import MarkerFields
from rewp.schema.rigs import Rig
from rewp.streams.conditioning.rigs import presets
from rewp.streams.marker_file import Setup, read_setup

MAP = {"S 11": MarkerFields(event="trial", options=["Ä", "B"]), "31": MarkerFields(event="feedback", reward=0.5)}
TOML = '[markers]\n"S 11" = { event = "trial", options = ["Ä", "B"] }\n31 = { event = "feedback", reward = 0.5 }\n'
JSON = '{"S 11": {"event": "trial", "options": ["Ä", "B"]}, "31": {"event": "feedback", "reward": 0.5}}'


def setup_of(tmp_path, content, name="map.toml", rig=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_setup(tmp_path / name, rig)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.toml", TOML),
        ("map.toml", TOML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("map.toml.txt", TOML.encode("utf-16")),
        ("map.toml", TOML.replace('"', "”").encode("cp1252")),
        ("map.toml", TOML.replace("markers", "Markers").replace('event = "feedback"', 'Event = "Feedback"')),
        ("map.toml", TOML.removeprefix("[markers]\n")),
        ("map.toml", TOML + '"31.0" = { event = "feedback", reward = 0.5 }'),
        ("map.toml", TOML.replace("\n31 =", "\n31.0 =")),
        ("map.json", JSON),
        ("map.json", '{"participant": "p01", "marker_map": ' + JSON + "}"),
        (
            "map.csv",
            "Our codes\nLabel;Event;Options;Reward;Note\nS 11;trial;Ä | B;;x\n\n31;Feedback;;0,5;\n".encode("cp1252"),
        ),
    ],
)
def test_a_map_however_it_was_written(tmp_path, name, content):
    assert setup_of(tmp_path, content, name) == Setup(MAP, None)


def test_the_rig(tmp_path):
    assert read_setup(None, None) == Setup({}, None)
    assert setup_of(tmp_path, 'rig = "unicorn"\n' + TOML) == Setup(MAP, "unicorn")
    assert setup_of(tmp_path, TOML + 'rig = "unicorn"') == Setup(MAP, "unicorn")
    assert setup_of(tmp_path, TOML + "[rig]\ndelay = 0.02").rig == Rig(delay=0.02)
    assert setup_of(tmp_path, TOML + "[rig]\ndelay = 0.02", rig="unicorn").rig == "unicorn"
    assert setup_of(tmp_path, 'rig = "unicorn"\n[markers]') == Setup({}, "unicorn")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("map.toml", TOML + '"Stimulus/S11" = { event = "cancel" }', "'S 11' and 'Stimulus/S11'"),
        ("map.toml", TOML.replace("reward", "rewrd"), "'31': rewrd"),
        ("map.toml", TOML + "S 12 = 1", "not valid TOML.*line 4"),
        ("map.toml", TOML + "[rigs]\ndelay = 1", "'rigs' outside"),
        ("map.toml", 'rigg = "unicorn"\n' + TOML, "'rigg' outside"),
        ("map.toml", TOML + "[rig]\ndelay = 9", r"\[rig\]: delay"),
        ("map.toml", "", "0 labels"),
        ("map.json", '{"a": {"event": "block"}, "a": {"event": "cancel"}}', "given twice"),
        pytest.param("map.json", '{"a":' * 50_000, "not valid JSON", id="deep"),
        ("map.csv", "label,event,reward\n1,feedback,lots\n", "map.csv: Line 2: reward is 'lots'"),
        ("map.csv", "label,event,points\n1,feedback,1\n", "none named reward"),
        ("map.csv", "label,event,reward\n1,feedback,1\n1,feedback,0\n", "two meanings"),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        setup_of(tmp_path, content, name)


def test_the_manuals_examples_read(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "rigs.md").read_text(encoding="utf-8")
    examples = re.findall(r"```(toml|csv)\n(.*?)```", manual, re.DOTALL)
    rig, toml, table = (setup_of(tmp_path, text, f"map.{kind}") for kind, text in examples)
    assert (rig.rig.preset, rig.marker_map) == ("biosemi64", {})
    assert table.marker_map == {label: toml.marker_map[label] for label in ("S 11", "S 20", "S 31")}
    assert [name for name in [*presets(), *Rig.model_fields] if f"`{name}`" not in manual] == []
