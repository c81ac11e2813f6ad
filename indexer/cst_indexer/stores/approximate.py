"""Search in large collections: FAISS and the strongest terms name candidates, which are scored exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.search.nearest import Top, rescore
from cst_core.search.shortlist import Reduction, by_strongest_terms
from cst_core.search.vectors import Vectors
from cst_core.workers import Workers, blocks
from cst_indexer.stores.faiss_index import FaissIndex, one_faiss_thread

_DIMENSIONS = 256
_TRAINING_ROWS = 30_000


@dataclass(frozen=True)
class Effort:
    candidates: int  # from the dense blocks, and as many from the sparse
    codes: int  # FAISS codes compared per query
    postings: int = 0  # postings read per query


ANSWERING = Effort(candidates=128, codes=20_000, postings=600_000)
ANSWERING_DENSE = Effort(candidates=1500, codes=500_000)
"""With no terms to point the way, the codes must find everything; but candidates are cheap to score."""

SURVEYING = Effort(candidates=32, codes=8_000, postings=20_000)
"""Enough for hub terms, for which every document is searched."""


@dataclass(frozen=True)
class Shortlister:
    reduction: Reduction
    lists: FaissIndex  # inverted lists of 4-bit product codes

    @classmethod
    def train(cls, queries: Vectors, targets: Vectors) -> "Shortlister":
        """An empty one, for targets like these and queries like this sample."""
        import faiss

        sample = targets[spread_rows(len(targets), _TRAINING_ROWS)]
        reduction = Reduction.fit(queries, sample, _DIMENSIONS)
        lists = min(int(np.sqrt(len(targets))), len(sample) // 40)
        index = faiss.index_factory(
            _DIMENSIONS, f"IVF{lists},PQ{_DIMENSIONS // 2}x4fs", faiss.METRIC_INNER_PRODUCT
        )
        index.cp.spherical = True
        with one_faiss_thread():
            index.train(reduction.of_targets(sample))
        return cls(reduction, FaissIndex.of(index))

    def filled(self, targets: Vectors, workers: Workers) -> "Shortlister":
        import faiss

        index, dense = faiss.deserialize_index(np.array(self.lists.serialised)), Vectors(targets.dense)
        index.reset()
        with one_faiss_thread():
            for reduced in workers.stream(
                lambda rows: self.reduction.of_targets(dense[rows]), blocks(len(targets), 32_768)
            ):
                index.add(reduced)
        return Shortlister(self.reduction, FaissIndex.of(index))

    def top(
        self,
        queries: Vectors,
        targets: Vectors,
        postings: dict[str, Sparse],
        allowed: Mask,
        k: int,
        effort: Effort,
    ) -> Top:
        """One block of queries. The fewer targets are allowed, the further it looks."""
        count, reach = max(effort.candidates, k + k // 2), len(allowed) / np.count_nonzero(allowed)
        near = self._near(queries, allowed, count, int(max(effort.codes, 20 * count) * reach))
        alike = by_strongest_terms(queries, postings, allowed, count, int(effort.postings * np.sqrt(reach)))
        rows = np.sort(np.hstack([near, alike]))
        query_rows, places = np.nonzero(np.diff(rows, prepend=-1))  # without padding and repeats
        return rescore(queries, targets, query_rows, rows[query_rows, places], k)

    def _near(self, queries: Vectors, allowed: Mask, count: int, codes: int) -> Ints:
        import faiss

        index = self.lists.index
        options: dict[str, Any] = {"nprobe": min(index.nlist, 1 + codes * index.nlist // index.ntotal)}
        if not allowed.all():
            bits = np.packbits(allowed, bitorder="little")
            options["sel"] = faiss.IDSelectorBitmap(bits)
        with one_faiss_thread():
            found = index.search(
                self.reduction.of_queries(queries), count, params=faiss.SearchParametersIVF(**options)
            )
        return np.asarray(found[1], np.int32)


def spread_rows(count: int, most: int) -> Ints:
    """At most so many rows, evenly spaced."""
    return np.linspace(0, count, min(count, most), endpoint=False).astype(np.int32)
