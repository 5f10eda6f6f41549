"""A list of words, as people paste it or save it from a spreadsheet."""

import re

from ...common.errors import InputError
from ...common.tables import Header, find_header, text_cells
from ...common.text import decode
from ...schema.limits import MAX_NAME

MAX_WORDS = 2_000
"""As `TaskSettings.items` allows."""
_SEPARATORS = "\t;,|="
"""In the order of preference, since an answer may well hold a comma but never a tab."""
_STIMULUS = {"stimulus", "word", "term", "question", "front", "cue", "prompt", "item"}
_ANSWER = {"answer", "translation", "meaning", "definition", "back", "response"}
_LANGUAGES = re.compile(
    "arabic|chinese|deutsch|dutch|englisch|english|espa[ñn]ol|fran[çc]ais|french|german|greek|hebrew|hindi|italiano?|"
    "japanese|korean|latin|polish|portuguese|russian|spanish|swahili|swedish|turkish"
)
_FORM = "Give each line a word and its answer, such as Hund,dog, or name the columns stimulus and answer."


def read_word_list(data: bytes, name: str = "The word list") -> dict[str, str]:
    """Each stimulus with its answer, as `task.items` takes them.

    A header row is optional if there are only two columns. It is known by names such as word and translation, or by
    the names of two languages.

    >>> read_word_list("Hund\\tdog, hound\\nBär\\tbear".encode())
    {'Hund': 'dog, hound', 'Bär': 'bear'}
    """
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook. Save it as CSV, or paste its two columns.")
    try:
        items = _items(re.sub(r"\r\n?", "\n", decode(data)))
    except (InputError, UnicodeError) as error:
        raise InputError(f"{name}: {error}") from error
    if len(set(items.values())) < 2:
        raise InputError(f"{name} needs at least two words with different answers. {_FORM}")
    if len(items) > MAX_WORDS:
        raise InputError(f"{name} has {len(items):,} words, and the limit is {MAX_WORDS:,}. Split it.")
    return items


def _items(text: str) -> dict[str, str]:
    header, (stimulus_at, answer_at) = _layout(text)
    rows = text_cells(text, header)
    items: dict[str, str] = {}
    for line, row in zip(rows.index, rows.to_numpy(), strict=True):
        cells = [" ".join(cell.split()) for cell in row]
        stimulus, answer = cells[stimulus_at], cells[answer_at]
        if not any(cells) or cells == header.names:
            continue
        if not stimulus or not answer:
            raise InputError(f"Line {line} has {'no answer' if stimulus else 'no word'}. {_FORM}")
        if max(len(stimulus), len(answer)) > MAX_NAME:
            raise InputError(f"Line {line} has a cell of over {MAX_NAME} characters. Shorten it.")
        if items.setdefault(stimulus, answer) != answer:
            raise InputError(f"Line {line} gives {stimulus!r} a second answer. Keep one, or join them in one cell.")
    return items


def _layout(text: str) -> tuple[Header, tuple[int, int]]:
    """The header, which is on line 0 if there is none, and the columns of the stimulus and the answer."""
    header = find_header(text, lambda keys: _named_columns(keys) is not None)
    above = text.split("\n", header.line)[: header.line - 1]
    # Further down, a line such as "word,answer" is one more pair. Above a true header there are only titles.
    is_first_row = not any(all(line.partition(header.separator)[::2]) and line.strip(",;\t ") for line in above[-1:])
    if (columns := _named_columns(header.keys)) and is_first_row and header.separator != " ":
        return header, columns
    lines = [line for line in text.split("\n") if line.strip()]
    separator = next((mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)), ",")
    return Header(["stimulus", "answer"], 0, separator), (0, 1)


def _named_columns(keys: list[str]) -> tuple[int, int] | None:
    stimuli = [at for at, key in enumerate(keys) if key in _STIMULUS]
    answers = [at for at, key in enumerate(keys) if key in _ANSWER]
    languages = [at for at, key in enumerate(keys) if _LANGUAGES.fullmatch(key)]
    columns = [*stimuli[:1], *languages[: 2 - bool(stimuli) - bool(answers)], *answers[:1]]
    return (columns[0], columns[1]) if len(columns) == 2 else None
