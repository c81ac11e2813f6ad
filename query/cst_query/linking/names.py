"""Names and their meanings."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from operator import add

import numpy as np
from anyascii import anyascii
from scipy import sparse

from cst_core.arrays import Keys, Sparse
from cst_core.sparse import matrix_of, strongest, unit_length
from cst_core.workers import blocks
from cst_indexer.words import Dictionary
from cst_indexer.words.characters import code_points
from cst_indexer.words.spans import Spans
from cst_indexer.words.splitting import Words
from cst_indexer.words.tally import Tally, keys_of

Form = Callable[[Sequence[str]], list[str]]

_COLUMNS = 2**20
_QUALIFIER = re.compile(r"(?<=\S)(\s\([^()]+\)\s*$|（[^（）]+）\s*$|[:,]\s.*)")
_NEAR_NAMES, _LEAST_LIKENESS = 5, 0.5
_SPELLING_BATCH = 32  # a name shares some letters with a good part of all names


class Names:
    """A matrix of *meanings* has a column for each entity, and a last one for no entity (NIL)."""

    def __init__(self, names: list[str], meanings: Sparse) -> None:
        self.names, self.meanings = names, meanings
        self._tables: dict[Form, tuple[Keys, Sparse]] = {}

    def look_up(self, names: list[str], form: Form) -> Sparse:
        """How often each name has each meaning, when all are put `as_written` or `as_words`."""
        if form not in self._tables:
            listed = form(self.names)
            keys = np.unique(keys_of(Spans.whole(listed)))
            self._tables[form] = keys, (_places(listed, keys).T @ self.meanings).tocsr()
        keys, meanings = self._tables[form]
        return _places(form(names), keys) @ meanings

    def spelt_like(self, names: list[str]) -> Sparse:
        """The meanings of the names that are spelt most like each, with their likeness."""
        asked = _trigrams(names)
        parts = blocks(len(names), _SPELLING_BATCH)
        near = sparse.vstack([strongest(asked[part] @ self._postings, _NEAR_NAMES) for part in parts], "csr")
        near *= near >= _LEAST_LIKENESS
        found = sparse.csr_array((len(names), self.meanings.shape[1]), dtype=np.float32)
        while near.count_nonzero():
            nearest = strongest(near, 1)
            found, near = found.maximum(nearest @ self.meanings), near - nearest
        return found

    @cached_property
    def _postings(self) -> Sparse:
        return _trigrams(self.names).T.tocsr()


def without_nil(meanings: Iterable[Sparse]) -> Sparse:
    """Their sum."""
    return reduce(add, meanings)[:, :-1]


def as_written(names: Sequence[str]) -> list[str]:
    return [" ".join(unicodedata.normalize("NFKC", name).split()) for name in names]


def as_words(names: Sequence[str]) -> list[str]:
    """Without case and punctuation, unless nothing else would be left."""
    return [words[:-1] or name.strip() for words, name in zip(Words.of(names).texts(), names, strict=True)]


def unqualified(title: str) -> str:
    """`Mercury` for `Mercury (planet)`, `Mercury, Nevada` and `Mercury: The Innermost Planet`."""
    return _QUALIFIER.sub("", title)


def word_sets(texts: Sequence[str], dictionary: Dictionary | None) -> Sparse:
    """[texts, hashed words]: 1 for each word that a text has."""
    return _hashed(Spans.of(Words.of(texts, dictionary))).sign()


def _places(names: list[str], keys: Keys) -> Sparse:
    """[names, keys]: 1 at each name's key. An empty name has none."""
    asked = keys_of(Spans.whole(names))
    places = np.searchsorted(keys, asked)
    rows = np.flatnonzero(
        (places < np.searchsorted(keys, asked, "right")) & np.array([*map(bool, names)], bool)
    )
    return matrix_of(rows, places[rows], np.ones(len(rows)), (len(names), len(keys)))


def _trigrams(names: Sequence[str]) -> Sparse:
    """Unit rows of the names' letter triples, in Latin letters."""
    framed = [f" {''.join(filter(str.isalnum, anyascii(name).lower()))} " for name in names]
    counts = np.array([len(name) - 2 for name in framed], np.int32)
    starts = (np.arange(counts.sum()) + 2 * np.repeat(np.arange(len(names)), counts)).astype(np.int32)
    return unit_length(_hashed(Spans(code_points("".join(framed)), starts, starts + 3, _edges(counts))))


def _hashed(spans: Spans) -> Sparse:
    tally = Tally.of(spans)
    counts, columns = tally.counts.tocoo(), tally.keys % np.uint64(_COLUMNS)
    return matrix_of(counts.row, columns[counts.col], counts.data, (counts.shape[0], _COLUMNS))


def _edges(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
