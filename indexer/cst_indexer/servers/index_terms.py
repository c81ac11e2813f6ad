"""The translation model turned round, and spelt in the terms that a server's `cjk` analyzer makes."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking.records import SUBWORDS, TITLE_CHARACTERS
from cst_core.ranking.signals.likelihood import QueryLikelihood
from cst_core.ranking.signals.transliteration import Transliteration
from cst_core.sparse import csr, expanded, first_columns, ranges, scale_rows, strongest
from cst_indexer.words import Vocabulary
from cst_indexer.words.folding import fold
from cst_indexer.words.spans import Spans

_JAPANESE = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han
_PAIRED = f"{_JAPANESE}\uac00-\ud7af"  # the scripts of which the analyzer pairs characters
_PAIRABLE = re.compile(f"[{_PAIRED}]")
_PIECES = re.compile(f"(?=([{_PAIRED}]{{2}}))"), re.compile(f"[{_JAPANESE}]")

_WORDS_READ, _SENSES, _KEPT = 200, 60, 250  # of a document, of one of its words, and of their translations
_REPEATS, _MOST_REPEATS = 20, 12  # for each expected occurrence, and in all
_CHARACTERS, _PER_LIFT = 30, 0.5  # of a title; repeats for each time likelier than usual


@dataclass(frozen=True)
class IndexTerms:
    """For documents that one other source asks for. A term is a word, or one or two characters."""

    spellings: np.ndarray  # [terms]
    rates: Floats  # [terms]: P(f)
    table: Sparse  # [the documents' words, terms]: t(f | e)

    @classmethod
    def of(cls, signal: QueryLikelihood, side: int, vocabulary: Vocabulary) -> "IndexTerms":
        """`side` asks."""
        words, numbers = vocabulary.words.to_pylist(), dict[str, int]()
        pieces = [_terms_of(word) for word in words]
        columns = np.array(
            [numbers.setdefault(term, len(numbers)) for each in pieces for term in each], np.int32
        )
        _, starts = ranges(np.zeros(len(words), np.int32), np.array([*map(len, pieces)]))
        holders = csr(np.ones(len(columns), np.float32), columns, starts, (len(words), len(numbers)))
        holders = scale_rows(holders, signal.background[: len(words)]).T.tocsr()
        rates = holders.sum(axis=1)

        def translated(terms: Sparse, view: str) -> Sparse:
            found = expanded(terms, signal.tables[side][view])
            return csr(found.data, found.indices, found.indptr, (len(numbers), len(words)))

        subwords = vocabulary.count(SUBWORDS, Spans.whole(fold(" ".join(numbers)).split(" ")).stems())
        table = (translated(holders, WORDS) + translated(scale_rows(subwords, rates), SUBWORDS)) / 2
        return cls(np.array([*numbers], object), rates, strongest(table.T.tocsr(), _SENSES))

    def expected(self, vectors: Sparse) -> list[str]:
        """From documents' word vectors, the terms that tell most of each, as often as they are expected."""
        counts = strongest(first_columns(vectors, self.table.shape[0]), _WORDS_READ) @ self.table
        merits = counts.data * np.log1p(counts.data / self.rates[counts.indices])
        kept = strongest(counts, _KEPT, merits.astype(np.float32))
        return _written(self.spellings, kept, _REPEATS * kept.data)


@dataclass(frozen=True)
class TitleCharacters:
    """The same for names: the characters in which the other source would write a title's letters."""

    spellings: np.ndarray  # [characters]
    table: Sparse  # [runs of letters, characters]: t(f | e) / P(f)

    @classmethod
    def of(cls, signal: Transliteration, side: int, vocabulary: Vocabulary) -> "TitleCharacters":
        """`side` asks."""
        characters = sorted({*_PAIRABLE.findall("".join(vocabulary.words.to_pylist()))})
        folded = vocabulary.count(TITLE_CHARACTERS, Spans.whole([*map(fold, characters)]))
        return cls(np.array(characters, object), expanded(folded, signal.tables[side]).T.tocsr())

    def expected(self, titles: Sparse) -> list[str]:
        lifts = strongest(first_columns(titles, self.table.shape[0]) @ self.table, _CHARACTERS)
        return _written(self.spellings, lifts, np.floor(_PER_LIFT * lifts.data))


def _written(spellings: np.ndarray, terms: Sparse, times: Floats) -> list[str]:
    repeats = np.minimum(np.ceil(times), _MOST_REPEATS).astype(np.int32)
    repeated = ((spellings[terms.indices] + " ") * repeats).tolist()
    return ["".join(repeated[start:stop]).rstrip() for start, stop in pairwise(terms.indptr.tolist())]


def _terms_of(word: str) -> list[str]:
    return [word] if word.isascii() else [term for each in _PIECES for term in each.findall(word)] or [word]
