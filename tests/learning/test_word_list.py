"""Word lists as people paste and save them."""

import pytest

from rewp.common.errors import InputError
from rewp.learning.tasks.word_list import read_word_list

ITEMS = {"Bär": "bear", "Hund": "dog, hound", "null": "zero", "007": "NA"}
ROWS = 'Bär,bear\nHund,"dog, hound"\nnull,zero\n007,NA\n'
TABS = "".join(f"{stimulus}\t{answer}\n" for stimulus, answer in ITEMS.items())
SAVED = {
    "no header": ROWS.encode(),
    "a header": f"Word,Translation\n{ROWS}".encode("utf-8-sig"),
    "languages, under a title": f"Lesson 3\n\nGerman,English\n{ROWS}".encode(),
    "pasted from a spreadsheet": TABS.encode(),
    "Unicode text": f"stimulus\tanswer\n{TABS}".encode("utf-16"),
    "European Excel": f"{TABS}\t\n".replace("\t", ";").replace("\n", ";\r\n").encode("cp1252"),
    "typed by hand": f"\n{TABS}\nBär\tbear".replace("\t", " = ").replace(", ", " ").encode(),
    "more columns": ("n;answer;word\n" + "".join(f"1;{a};{s}\n" for s, a in ITEMS.items())).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_list_reads_the_same_however_it_was_saved(form):
    assert read_word_list(SAVED[form]) == ITEMS | ({"Hund": "dog hound"} if form == "typed by hand" else {})


def test_a_pair_that_looks_like_a_header_is_kept_further_down():
    assert list(read_word_list(b"Hund,dog\nDeutsch,German\nKatze,cat")) == ["Hund", "Deutsch", "Katze"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least two words"),
        ("a,x\nb,x", "different answers"),
        ("Hund,dog\nKatze\nMaus,mouse", "Line 2 has no answer"),
        ("word,answer\nHund,dog\n,cat", "Line 3 has no word"),
        ("Hund,dog,hound\nKatze,cat", "Line 1 has more cells"),
        ("Bank,bank\nKatze,cat\nBank,bench", "Line 3 gives 'Bank' a second answer"),
        ('Hund,dog\n"Katze,cat', "quote is never closed"),
        ("a,b\nc," + "d" * 201, "Line 2 has a cell of over 200"),
        ("".join(f"{at},a{at}\n" for at in range(2001)), "limit is 2,000"),
        ("PK\x03\x04", "workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list_names_the_line_and_the_cause(text, cause):
    with pytest.raises(InputError, match=f"^words.csv.*{cause}"):
        read_word_list(text.encode(), "words.csv")
