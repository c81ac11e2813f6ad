"""Finding normalised words in the text that they came from."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cst_indexer.words import split_words

_SEARCHED = 20_000  # characters at the start of a long text, in which an excerpt is sought
_LEAD_IN = 40


class Fragment(NamedTuple):
    text: str
    mark: int | None = None


class _Word(NamedTuple):
    spelling: str  # normalised
    start: int
    end: int


class _Mark(NamedTuple):
    start: int
    end: int
    number: int


def marked(text: str, phrases: Mapping[str, int], length: int) -> list[Fragment]:
    """As much of the text as is `length` Latin letters wide, from where most of the phrases stand.

    A phrase is one or more words as `split_words` spells them, and its piece carries its number.
    """
    length -= sum(unicodedata.east_asian_width(character) == "W" for character in text[:length]) // 2
    marks = _marks(text[:_SEARCHED], phrases) if phrases else []
    start = _richest(text, marks, length) if len(text) > length else 0
    end = _word_edge(text, start + length)
    pieces, position = [Fragment("… " if start else "")], start
    for mark in marks:
        if position <= mark.start < end:  # one character, such as ¼, may hold two words
            pieces += [
                Fragment(text[position : mark.start]),
                Fragment(text[mark.start : mark.end], mark.number),
            ]
            position = mark.end
    pieces += [Fragment(text[position:end]), Fragment(" …" if max(position, end) < len(text) else "")]
    return [piece for piece in pieces if piece.text]


def _marks(text: str, phrases: Mapping[str, int]) -> list[_Mark]:
    """From left to right. Where two phrases overlap, the one that is listed first is marked."""
    words = list(_located(text))
    free: list[str | None] = [word.spelling for word in words]
    marks = []
    for phrase, number in phrases.items():
        wanted = phrase.split()
        for first, spelling in enumerate(free):
            end = first + len(wanted)
            if [spelling] == wanted[:1] and free[first:end] == wanted:
                free[first:end] = [None] * len(wanted)
                marks.append(_Mark(words[first].start, words[end - 1].end, number))
    return sorted(marks)


def _located(text: str) -> Iterator[_Word]:
    """Normalising changes lengths, so each letter is normalised alone and remembers where it stood."""
    edges = [at for at, character in enumerate(text) if not at or not _continues(character)]
    letters = [(_normalised(text[start:end]), start, end) for start, end in pairwise([*edges, len(text)])]
    whole = "".join(normal for normal, _, _ in letters)
    origins = [(start, end) for normal, start, end in letters for _ in normal]
    position = 0
    for word in split_words(text):
        if (found := whole.find(word, position)) >= 0:
            position = found + len(word)
            yield _Word(word, origins[found][0], origins[position - 1][1])


@lru_cache(2**14)
def _continues(character: str) -> bool:
    """Whether it belongs to the letter before it: an accent, a joiner, or the rest of a Hangul syllable."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first) in ("Mn", "Mc", "Me", "Cf") or "\u1160" <= first <= "\u11ff"


@lru_cache(2**14)
def _normalised(letter: str) -> str:
    return "".join(split_words(letter))


def _richest(text: str, marks: list[_Mark], length: int) -> int:
    """Where the excerpt with the most different marks begins. An opening reads best, so it has a lead."""
    starts = [mark.start for mark in marks]

    def worth(start: int) -> int:
        inside = marks[bisect_left(starts, start) : bisect_left(starts, start + length)]
        return len({mark.number for mark in inside}) + 2 * (start == 0)

    return _word_edge(text, max([0, *(max(start - _LEAD_IN, 0) for start in starts)], key=worth))


def _word_edge(text: str, position: int) -> int:
    """The space shortly before a position, in scripts that have spaces."""
    space = text.rfind(" ", max(position - _LEAD_IN // 2, 0), position + 1)
    return space if space > 0 and position < len(text) else position
