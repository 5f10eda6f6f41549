"""The built-in words: made-up pairs of a Greek and a Cyrillic letter, which every system's default fonts can show."""

from itertools import product

NOUNS = """
apple baby ball bed bell bird boat book bread bridge cake car cat chair cloud coat cup dog door egg
farm fire fish flower foot garden glass hand hat hill horse house key king lamp leaf milk moon mouse nose
pen rain ring river road salt shirt shoe snow spoon star stone store sun table train tree water wheel window
"""

# No two stimuli share both letters, and each letter is in only four or five of them.
_SIGNS = [
    greek + cyrillic
    for (row, greek), (column, cyrillic) in product(enumerate("ΔΘΛΞΣΨΩβδζλξ"), enumerate("БГДЖЗИЛЦЧШЪЭЮЯб"))
    if (row + column) % 3 == 0
]
WORDS = dict(zip(_SIGNS, NOUNS.split(), strict=True))
