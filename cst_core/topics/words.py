"""The words that a topic model reads: neither so rare nor so common that they say nothing of a subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Ints, Keys, Sparse
from cst_core.corpus import WORDS, Corpus
from cst_core.kernel import kernel
from cst_core.sparse import document_frequencies, parts, read_only

MOST_WORDS = 30_000  # per source
_COMMON_SHARE = 0.25  # of a source's documents
_NEVER_COMMON = 20  # documents: in a tiny source a share means nothing


@dataclass(frozen=True)
class TopicWords:
    """One source's part of a model's vocabulary."""

    columns: Ints  # [words], ascending: each word's column in the WORDS view
    damped: bool  # a word that occurs n times counts as 1 + log n, rounded

    @classmethod
    def choose(cls, corpus: Corpus, rows: Ints, damped: bool) -> "TopicWords":
        """The words of the training `rows`, less the source's commonest and then the rows' rarest."""
        counts = corpus.counts[WORDS]
        support = document_frequencies(counts[rows])
        support[document_frequencies(counts) > max(_COMMON_SHARE * len(corpus), _NEVER_COMMON)] = 0
        least = 1 + (
            np.partition(support, -MOST_WORDS - 1)[-MOST_WORDS - 1] if len(support) > MOST_WORDS else 0
        )
        return cls(np.flatnonzero(support >= least).astype(np.int32), damped)

    @cached_property
    def places(self) -> Ints:
        """The inverse of `columns`, as far as its last; -1 for a word that is not read."""
        places = np.full(self.columns.max(initial=-1) + 1, -1, np.int32)
        places[self.columns] = np.arange(len(self))
        return places

    def __len__(self) -> int:
        return len(self.columns)

    def select(self, counts: Sparse) -> Sparse:
        """From counts of the WORDS view to [documents, words] in whole tokens."""
        arrays = _select(*parts(counts), read_only(self.places), self.damped)
        return csr_array(arrays, (counts.shape[0], len(self)))


def word_keys(corpora: Sequence[Corpus], words: Sequence[TopicWords]) -> list[Keys]:
    return [corpus.keys[WORDS][part.columns] for corpus, part in zip(corpora, words, strict=True)]


@kernel
def _select(
    starts: Ints, columns: Ints, values: Floats, places: Ints, damped: bool
) -> tuple[Floats, Ints, Ints]:
    tokens, words = np.empty(len(values), np.float32), np.empty(len(values), np.int32)
    edges = np.zeros(len(starts), np.int32)
    kept = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            if columns[at] < len(places) and places[columns[at]] >= 0 and values[at] >= 1:
                words[kept] = places[columns[at]]
                tokens[kept] = np.rint(1 + np.log(values[at]) if damped and values[at] > 2 else values[at])
                kept += 1
        edges[row + 1] = kept
    return tokens[:kept], words[:kept], edges
