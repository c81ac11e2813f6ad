"""From the terms that carried a score back to the words of the two records."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cst_core.arrays import Floats
from cst_core.corpus import WORDS
from cst_core.ranking import records as views
from cst_core.ranking.signals.signal import TermPair
from cst_indexer.words import Vocabulary, fold, split_words
from cst_indexer.words.spans import Spans
from cst_indexer.words.tally import Tally
from cst_indexer.words.views import Texts, consonants, romanised

_WORD_PAIRS = 12
_LEAST_SHARE = 0.06  # of the largest pair's part
_LEAST_RARITY = 1.8  # as IDF: a word that a sixth of a source's documents have explains nothing

# How a word is written in a view's terms, and what stands between two words there.
_AS_TYPED, _FOLDED, _ROMANISED = (str, " "), (fold, " "), (romanised, "")
_FORMS: dict[str, tuple[Callable[[str], str], str]] = {
    views.SUBWORDS: _FOLDED,
    views.TITLE_CHARACTERS: _FOLDED,
    views.TITLE_SPELLING: _ROMANISED,
    views.LEAD_SPELLING: _ROMANISED,
    views.TITLE_SOUND: (lambda word: consonants(romanised(word)), ""),
}


@dataclass(frozen=True)
class WordMatch:
    query_word: str
    target_word: str
    contribution: float


class Wording:
    """One record's words, and which of them a term stands for."""

    def __init__(self, texts: Texts, vocabulary: Vocabulary, rarity: Floats) -> None:
        self.texts, self.vocabulary, self.rarity = texts, vocabulary, rarity
        self._terms: dict[str, dict[int, str]] = {}
        self._lines: dict[object, tuple[str, np.ndarray]] = {}

    @cached_property
    def words(self) -> list[str]:
        return split_words(self.texts.wholes[0], self.vocabulary.dictionary)

    def of(self, view: str, column: int) -> str:
        """The whole words in which a term stands. A run of letters goes to the word that has most of it."""
        term = self._spelt(view).get(column, "")
        form = _FORMS.get(
            view, _ROMANISED if view.startswith("letters of") else _FOLDED if " of " in view else _AS_TYPED
        )
        line, owners = self._line(form)
        term = term.strip("^$")
        for pattern in (f" {term} ", f" {term}", term) if form[1] else (term,):
            if term and (start := line.find(pattern)) >= 0:
                start += pattern.index(term)
                covered = owners[start : start + len(term)]
                first, last = (covered[0], covered[-1]) if form[1] else [np.bincount(covered).argmax()] * 2
                return " ".join(self.words[first : last + 1])
        return term if view == WORDS else ""  # a code that is written in pieces

    def tells(self, words: str) -> bool:
        columns = self.vocabulary.columns(WORDS, Tally.of(Spans.whole(words.split())))
        return bool(self.rarity.take(columns, mode="clip").max() >= min(_LEAST_RARITY, self.rarity.max() / 2))

    def _spelt(self, view: str) -> dict[int, str]:
        if view not in self._terms:
            tally = Tally.of(self.texts.view(view))
            self._terms[view] = {
                column: tally.spelt(term)
                for term, column in enumerate(self.vocabulary.columns(view, tally).tolist())
            }
        return self._terms[view]

    def _line(self, form: tuple[Callable[[str], str], str]) -> tuple[str, np.ndarray]:
        """The words in one form end to end, and the word that each character belongs to."""
        if form not in self._lines:
            write, gap = form
            pieces = [gap + write(word) for word in self.words]
            self._lines[form] = "".join(pieces) + gap, np.repeat(np.arange(len(pieces)), [*map(len, pieces)])
        return self._lines[form]


def word_matches(pairs: list[TermPair], query: Wording, target: Wording) -> list[WordMatch]:
    """The pairs of words that carried most of the score. The terms' values are weighted already."""
    carried: dict[tuple[str, str], float] = defaultdict(float)
    for pair in pairs:
        ours, theirs = (
            side.of(view, int(column))
            for side, view, column in zip((query, target), pair.views, pair.columns, strict=True)
        )
        if ours and theirs:
            carried[ours, theirs] += float(pair.value)
    largest = sorted(carried.items(), key=lambda item: -item[1])[: 3 * _WORD_PAIRS]
    telling = [
        WordMatch(*words, value)
        for words, value in largest
        if query.tells(words[0]) and target.tells(words[1])
    ]
    telling = telling or [WordMatch(*words, value) for words, value in largest]
    return [
        each
        for each in telling[:_WORD_PAIRS]
        if each.contribution >= _LEAST_SHARE * telling[0].contribution > 0
    ]
