"""A links file's verdicts on its pairs."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cst_indexer.arrow import rows_in
from cst_indexer.errors import InputError
from cst_indexer.reading.cells import is_list
from cst_indexer.reading.spellings import GRADE
from cst_indexer.reading.table import Table, plain_spelling, quoted

MATCH, NON_MATCH, UNANSWERED, WITHDRAWN, UNREADABLE = 1, 0, -1, -2, -3

_WORDS = {
    MATCH: "1|yes|y|true|t|match|same|positive|ja|oui|sí|wahr|vrai|예|はい|是|✓|✔",
    NON_MATCH: "0|-1|−1|no|n|false|f|no match|non match|nonmatch|not a match|different|negative"
    "|nein|non|falsch|faux|아니오|아니요|いいえ|否|✗|✘",
    UNANSWERED: "|?|unsure|unknown|maybe|skip|na|n/a|nan|null|none",
    WITHDRAWN: "withdrawn",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split("|")}
_GRADE, _SCORE = re.compile(r"-?\d"), re.compile(r"-?\d[\d.e+-]*")


def read_labels(table: Table, name: str) -> NDArray[np.int64]:
    """[rows]: MATCH, NON_MATCH, UNANSWERED or WITHDRAWN."""
    column = table.text(name)
    labels = meanings(column)
    if plain_spelling(name) in GRADE:
        labels = meanings(column, _SCORE)
    elif (labels == NON_MATCH).any():  # 2, 1 and 0 are grades, but of 1 and 2 either may be the match
        labels = meanings(column, _GRADE)
    if (labels == UNREADABLE).any():
        row = int(labels.argmin())
        raise InputError(
            f"{table.place(row)}: {quoted([column[row].as_py()])} in {name!r} is not a label. "
            "Write 1 or yes for a match, 0 or no for a non-match, or nothing to skip the row."
        )
    return labels


def holds_non_matches(column: pa.Array) -> bool:
    """Whether a column reads as labels, some of which deny a match."""
    if is_list(column) or pc.count_distinct(column).as_py() > 10:
        return False
    labels = meanings(column)
    return bool((labels == NON_MATCH).any() and not (labels == UNREADABLE).any())


def holds_denying_grades(column: pa.Array) -> bool:
    return not is_list(column) and bool((meanings(column, _SCORE) == NON_MATCH).any())


def meanings(column: pa.Array, grades: re.Pattern[str] | None = None) -> NDArray[np.int64]:
    """Other numbers that count as `grades` are matches, unless they are negative integers."""
    words = column.unique()
    return np.array([_meaning(word or "", grades) for word in words.to_pylist()])[rows_in(words, column)]


def _meaning(typed: str, grades: re.Pattern[str] | None) -> int:
    word = unicodedata.normalize("NFKC", typed).strip().casefold()
    with suppress(ValueError):
        word = f"{float(word.replace(',', '.')):g}"  # 1.0, 1,00 and +1 are all 1
    if word not in _MEANINGS and grades and grades.fullmatch(word):
        return NON_MATCH if re.fullmatch(r"-\d+", word) else MATCH
    return _MEANINGS.get(re.sub(r"(?<=\w)[_-]", " ", word), UNREADABLE)
