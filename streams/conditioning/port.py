"""Telling apart the inputs that share one trigger port."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

CODE_LINES = 0xFF
"""A parallel port has eight data lines. Buttons and other devices are usually wired to the lines above them."""
FEWEST_CODE_LINES = 0x1F
"""On a port that rests between its codes, even the lines above these five may belong to another input."""


@dataclass
class Plateau:
    """A stretch of samples over which a trigger channel holds one value."""

    value: int
    sample: int
    stamp: float
    length: int = 0


def separate(one: int, other: int, code_lines: int) -> bool:
    """Whether two values can come from different inputs: one lies wholly above the other, and above `code_lines`.

    >>> separate(31, 256, CODE_LINES), separate(31, 64, CODE_LINES), separate(30, 1, FEWEST_CODE_LINES)
    (True, False, False)
    """
    low, high = sorted((one, other))
    lowest_line_of_high = high & -high
    return low >= 0 and lowest_line_of_high > max(low, code_lines)


class TriggerPort:
    """Follows a port's value, which is the sum of the codes that its inputs hold, and finds where each code starts.

    A button that adds 256 while 31 is held gives 31, 287, 31. That is the code 31 once, and the code 256 once.
    High lines that have been on since the first sample belong to no code.
    """

    def __init__(self, first: int) -> None:
        self._constant = first & ~CODE_LINES if first & FEWEST_CODE_LINES else first
        self._held: dict[int, Plateau | None] = {first & ~self._constant: None}
        """Each code that is on, with the level at which it started if that was seen."""
        self._code_lines = FEWEST_CODE_LINES

    def change(self, level: Plateau) -> tuple[int, Plateau] | None:
        """Take the port's next level. Returns the code that this shows to have started, and its first level."""
        self._constant &= level.value
        value = level.value & ~self._constant
        ended = {code: start for code, start in self._held.items() if code & value != code}
        self._held = {code: start for code, start in self._held.items() if code and code not in ended}
        new = value & ~reduce(or_, self._held, 0)
        if not value & CODE_LINES:
            self._code_lines = FEWEST_CODE_LINES
        if not new:
            return None

        for code, start in ended.items():
            if start and code > CODE_LINES and new in (code & CODE_LINES, code & ~CODE_LINES):
                # Two inputs came on in one sample and looked like one code, until the first of them went off.
                self._held[new] = start
                return code & CODE_LINES, start

        replaced = [code for code in self._held if not separate(code, new, self._code_lines)]
        if value & CODE_LINES and any(code & CODE_LINES for code in [*ended, *replaced]):
            self._code_lines = CODE_LINES  # One code followed another with no rest, so all eight lines are one input.
        for code in replaced:
            new |= code
            del self._held[code]
        self._held[new] = level
        return new, level
