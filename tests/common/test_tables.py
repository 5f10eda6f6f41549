import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewp.common.errors import InputError
from rewp.common.tables import numbers, read_table, write_csv
from rewp.common.text import read_text

ROWS = [["Options", " Choice", "REWARD"], ["A|B", " é ", "0.5"], ["Ü|B|C|D|E", "NA", ""]]


def table_of(tmp_path, content, required=("choice", "reward")):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "t.csv", required)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_a_table_however_it_was_saved(tmp_path, encoding, separator, newline):
    # Lines that end in CR alone come from old Macs, which had an encoding of their own.
    encoding = "mac_roman" if (encoding, newline) == ("cp1252", "\r") else encoding
    header, first, second = (separator.join(row) + separator for row in ROWS)
    lines = ["Each choice and reward of day 2", "", header, first, separator * 2, header, second, ""]
    table = table_of(tmp_path, newline.join(lines).encode(encoding))
    assert table.to_dict("index") == {
        4: {"options": "A|B", "choice": "é", "reward": "0.5"},
        7: {"options": "Ü|B|C|D|E", "choice": "NA", "reward": ""},
    }


@settings(max_examples=150)
@given(
    word=st.text("abcµéüßñÖ€“’", min_size=1, max_size=6) | st.text("Σλб中文😀", min_size=1, max_size=4),
    lines=st.sampled_from([1, 2, 400]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_survives_its_encoding(tmp_path_factory, word, lines, encoding):
    data = ("A,1\n" * lines + f"x,{word}\n").encode(encoding, "replace")
    path = tmp_path_factory.getbasetemp() / "text.txt"
    path.write_bytes(data)
    # A few pairs of Windows characters are also sound UTF-8, and nothing can tell them apart.
    assert read_text(path) in {data.decode(encoding), data.decode("utf-8", "replace") if encoding == "cp1252" else ""}
    assert "\ufffd" not in read_text(path)


def test_quoted_cells_keep_their_line_numbers(tmp_path):
    table = table_of(tmp_path, 'choice,reward\n"a,\nb",1\nc\n')
    assert table.to_dict("index") == {2: {"choice": "a,\nb", "reward": "1"}, 4: {"choice": "c", "reward": ""}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column choice, reward"),
        ("choice;points\nA;1\n", r"no column reward \(found: choice, points\)"),
        ("choice,reward,Reward\nA,1,0\n", "two columns named reward"),
        ("choice,reward\nA,0,5\n", "Line 2 has more cells than the 2"),
        ('choice,reward\nA,1\n"B,1\nC,0\n', "Line 3: a quote is never closed"),
        (b"PK\x03\x04....", "workbook"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, content)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-0.5", "+2e1", "", "n/a", "\u22123"], [1, -0.5, 20, np.nan, np.nan, -3]),
        (["0,5", "1,250", "2"], [0.5, 1.25, 2]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["1,234.5", "2,000", "0.25"], [1234.5, 2000, 0.25]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["0,5", "0.25"], [0.5, 0.25]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(numbers(pd.Series(cells, name="rt")), values)


@pytest.mark.parametrize(
    ("cell", "message"), [("win", "not a number"), ("inf", "not a number"), ("1,250", "1250 or 1.250")]
)
def test_what_is_no_clear_number_is_refused(cell, message):
    with pytest.raises(InputError, match=f"Line 9: reward is '{cell}'.*{message}"):
        numbers(pd.Series({8: "1", 9: cell}, name="reward"))


def test_exported_text_cannot_become_a_formula():
    frame = pd.DataFrame({"=name": ["=1+1", " @x", "-2+3", "a;=b", "-1", None], "rpe": -0.5, "mixed": [-1, "+a"] * 3})
    write_csv(frame, out := io.StringIO())
    assert out.getvalue().splitlines() == [
        "'=name,rpe,mixed",
        "'=1+1,-0.5,-1",
        "' @x,-0.5,'+a",
        "'-2+3,-0.5,-1",
        "a;'=b,-0.5,'+a",
        "-1,-0.5,-1",
        ",-0.5,'+a",
    ]


def test_text_that_was_guarded_reads_back_as_it_was(tmp_path):
    frame = pd.DataFrame({"choice": ["-1|+1", "=a;=b", "'tis"], "reward": ["+1", "-1", "@"]})
    write_csv(frame, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv", ["choice"]).to_dict("list") == frame.to_dict("list")
