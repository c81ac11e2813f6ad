"""The collection's words spelt like a typed one: with accents, inflected, in a compound, or corrected."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.ranking.records import TERMS
from cst_core.retrieval.top import Top, top_of_product
from cst_core.sparse import csr, row_lengths, scale_rows
from cst_indexer.words.folding import fold
from cst_indexer.words.spans import Spans
from cst_indexer.words.tally import keys_of

SAME_WHEN_FOLDED = 0.4
"""The weight of `juárez` for a typed `juarez`, against 1 for the very word."""

_SPELLINGS = 10
_LEAST_LIKENESS = 0.6
_LONG_WORD = re.compile(r"[^\W\d\u3040-\ud7ff]{4,40}")  # in a script of letters


@dataclass(frozen=True)
class Speller:
    """Likeness is the runs of three letters that two words share, over mostly the typed word's runs."""

    runs: Ints  # ascending hashes, and last one that no run has
    holders: Sparse  # [runs, listed words]
    columns: Ints  # of the listed words, and last -1

    @classmethod
    def of(cls, words: Mapping[int, str]) -> "Speller":
        """From the word in each column."""
        folded = dict(zip(words, fold(" ".join(words.values())).split(" "), strict=False))
        listed = [
            column for column, word in words.items() if word != folded[column] or _LONG_WORD.fullmatch(word)
        ]
        return cls._inverted(_runs([folded[column] for column in listed], 0.25), np.array(listed, np.int32))

    @classmethod
    def joined(cls, spellers: Sequence["Speller"]) -> "Speller":
        columns, firsts = np.unique(np.concatenate([each.columns[:-1] for each in spellers]), True)
        return cls._inverted(sparse.vstack([each._words() for each in spellers], "csr")[firsts], columns)

    @classmethod
    def _inverted(cls, words: Sparse, columns: Ints) -> "Speller":
        runs, places = np.unique(np.append(words.indices, np.int32(TERMS)), return_inverse=True)
        numbered = csr(words.data, places[:-1].astype(np.int32), words.indptr, (len(columns), len(runs)))
        return cls(runs.astype(np.int32), numbered.T.tocsr(), np.append(columns, np.int32(-1)))

    def _words(self) -> Sparse:
        words = self.holders.T.tocsr()
        return csr(words.data, self.runs[words.indices], words.indptr, (len(self), TERMS))

    def alike(self, runs: Sparse) -> Top:
        """The columns of the words that are most like those with these runs."""
        places = np.searchsorted(self.runs, runs.indices).astype(np.int32)
        values = runs.data * (self.runs[places] == runs.indices)
        held = csr(values, places, runs.indptr, (runs.shape[0], len(self.runs)))
        top = top_of_product(held, self.holders, _SPELLINGS)
        return Top(self.columns[top.rows], top.scores)

    def __len__(self) -> int:
        return len(self.columns) - 1


def nearest(spellers: Sequence[Speller], folded: list[str], known: Mask) -> Top:
    """Columns and weights for typed words. One that the collection knows is less likely to mean another."""
    runs = _runs(folded, 0.75)
    top = reduce(_best_of, (speller.alike(runs) for speller in spellers))
    long = np.array([bool(_LONG_WORD.fullmatch(word)) for word in folded], bool)
    same, likeness = top.scores > 0.999, np.maximum(top.scores, 0)
    weights = np.where(same, SAME_WHEN_FOLDED, likeness**4 * np.where(known, 0.1, SAME_WHEN_FOLDED)[:, None])
    return Top(top.rows, weights.astype(np.float32)).where(
        same | (likeness >= _LEAST_LIKENESS) & long[:, None]
    )


def _best_of(first: Top, second: Top) -> Top:
    """Several segments may hold one word."""
    new = (second.rows[:, :, None] != first.rows[:, None]).all(axis=2)
    return Top.beside([first, second.where(new)]).best(_SPELLINGS)


def _runs(words: list[str], power: float) -> Sparse:
    grams = Spans.whole([f"^{word}$" for word in words]).grams(3)
    hashes = (keys_of(grams) % np.uint64(TERMS)).astype(np.int32)
    runs = csr(np.ones(len(hashes), np.float32), hashes, grams.firsts, (len(words), TERMS))
    runs.sum_duplicates()
    runs.data[:] = 1
    return scale_rows(runs, np.maximum(row_lengths(runs), 1) ** -power)
