"""The vocabulary's words spelt like a typed one: with accents, inflected, in a compound, or corrected."""

import re
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.retrieval.top import Top, top_of_product
from cst_core.sparse import csr, row_lengths, scale_rows
from cst_indexer.words.folding import fold
from cst_indexer.words.spans import Spans
from cst_indexer.words.tally import keys_of

SAME_WHEN_FOLDED = 0.4
"""The weight of `juárez` for a typed `juarez`, against 1 for the very word."""

_BUCKETS = 2**17
_SPELLINGS = 10
_LEAST_LIKENESS = 0.6
_LONG_WORD = re.compile(r"[^\W\d\u3040-\ud7ff]{4,40}")  # in a script of letters


@dataclass(frozen=True)
class Speller:
    """Likeness is the runs of three letters that two words share, over mostly the typed word's runs."""

    holders: Sparse  # [runs, listed words]
    columns: Ints  # of the listed words

    @classmethod
    def of(cls, words: list[str]) -> "Speller":
        folded = fold(" ".join(words)).split(" ")
        listed = [
            column
            for column, word in enumerate(words)
            if word != folded[column] or _LONG_WORD.fullmatch(word)
        ]
        return cls(
            _runs([folded[column] for column in listed], 0.25).T.tocsr(), np.array([*listed, -1], np.int32)
        )

    def near(self, typed: list[str], known: Mask) -> Top:
        """Columns and weights. A word that the collection knows is less likely to mean another."""
        folded = [*map(fold, typed)]
        top = top_of_product(_runs(folded, 0.75), self.holders, _SPELLINGS)
        long = np.array([bool(_LONG_WORD.fullmatch(word)) for word in folded], bool)
        same, likeness = top.scores > 0.999, np.maximum(top.scores, 0)
        weights = np.where(
            same, SAME_WHEN_FOLDED, likeness**4 * np.where(known, 0.1, SAME_WHEN_FOLDED)[:, None]
        )
        return Top(self.columns[top.rows], weights.astype(np.float32)).where(
            same | (likeness >= _LEAST_LIKENESS) & long[:, None]
        )


def _runs(words: list[str], power: float) -> Sparse:
    grams = Spans.whole([f"^{word}$" for word in words]).grams(3)
    buckets = (keys_of(grams) % np.uint64(_BUCKETS)).astype(np.int32)
    runs = csr(np.ones(len(buckets), np.float32), buckets, grams.firsts, (len(words), _BUCKETS))
    runs.sum_duplicates()
    runs.data[:] = 1
    return scale_rows(runs, np.maximum(row_lengths(runs), 1) ** -power)
