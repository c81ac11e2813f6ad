"""The translation model turned round, and spelt in the terms that a server's `cjk` analyzer makes."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking.records import SUBWORDS
from cst_core.ranking.signals.likelihood import QueryLikelihood
from cst_core.sparse import csr, expanded, first_columns, ranges, scale_rows, strongest
from cst_indexer.words import Vocabulary
from cst_indexer.words.folding import fold
from cst_indexer.words.spans import Spans

_HAN = "\u3400-\u9fff"
_PAIRED = f"\u3040-\u30ff{_HAN}\uac00-\ud7af"  # the scripts of which the analyzer pairs characters
_PIECES = re.compile(f"(?=([{_PAIRED}]{{2}}))"), re.compile(f"[{_HAN}]")

_WORDS_READ, _SENSES, _KEPT = 200, 60, 250  # of a document, of one of its words, and of their translations
_REPEATS, _MOST_REPEATS = 20, 12  # for each expected occurrence, and in all


@dataclass(frozen=True)
class IndexTerms:
    """For documents that one other source asks for. A term is a word, two characters, or one of Han."""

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
        times = np.minimum(np.ceil(_REPEATS * kept.data), _MOST_REPEATS).astype(np.int32)
        repeated = ((self.spellings[kept.indices] + " ") * times).tolist()
        return ["".join(repeated[start:stop]).rstrip() for start, stop in pairwise(kept.indptr.tolist())]


def _terms_of(word: str) -> list[str]:
    return [word] if word.isascii() else [term for each in _PIECES for term in each.findall(word)] or [word]
