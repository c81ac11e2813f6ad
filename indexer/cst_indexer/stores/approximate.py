"""Search in large collections: FAISS and the strongest terms name candidates, which are scored exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.retrieval.pruning import by_strongest_terms
from cst_core.retrieval.segments import Segmented, stack, take
from cst_core.retrieval.store import ExactStore, Indexed, Scope
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.workers import blocks

INDEXED_FROM = 40_000
"""A segment with more documents has FAISS indexes."""

NARROW = 5_000
"""A filter or a block that keeps no more targets than this is always answered exactly."""

_TRAINING_ROWS = 20_000


@dataclass(frozen=True)
class Effort:
    """Per query. Segments are bounded and each is read alike, so recall holds as the collection grows."""

    exact_up_to: int  # targets
    codes: int  # FAISS codes compared, per segment
    nearest: int  # candidates from each dense vector, per segment
    postings: int  # read, per segment
    strongest: int  # candidates from those postings, per segment
    scored: int  # the likeliest of all these, which are scored exactly


ANSWERING = Effort(120_000, codes=20_000, nearest=128, postings=400_000, strongest=512, scored=400)
ANSWERING_DENSE = Effort(120_000, codes=260_000, nearest=800, postings=0, strongest=0, scored=0)
"""With no terms to point the way, the codes must find everything; but candidates are cheap to score."""
PRECOMPUTING = Effort(INDEXED_FROM, codes=4_000, nearest=32, postings=160_000, strongest=64, scored=64)
"""For the candidate cache, for which every document is searched."""


@dataclass(frozen=True, eq=False)
class FaissIndex:
    """Inverted lists of 4-bit product codes. It stays a mapped file until it is searched."""

    serialised: np.ndarray  # the bytes that `faiss.write_index` writes

    @classmethod
    def of(cls, vectors: Dense) -> "FaissIndex":
        import faiss

        count = len(vectors.scales)
        sample = _padded(take(vectors, np.arange(0, count, count // _TRAINING_ROWS + 1)))
        lists, width = min(int(np.sqrt(count)), len(sample) // 40), sample.shape[1]
        index = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs", faiss.METRIC_INNER_PRODUCT)
        index.cp.spherical = True
        with _one_faiss_thread():
            index.train(sample)
            for rows in blocks(count, 32_768):
                index.add(_padded(Dense(vectors.codes[rows], vectors.scales[rows])))
        return cls(faiss.serialize_index(index))

    @cached_property
    def _index(self) -> Any:
        import faiss

        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self.serialised), self.serialised.size))

    def nearest(self, queries: Dense, allowed: Mask, count: int, codes: int) -> Ints:
        import faiss

        index = self._index
        options: dict[str, Any] = {"nprobe": min(index.nlist, 1 + codes * index.nlist // index.ntotal)}
        if not allowed.all():
            bits = np.packbits(allowed, bitorder="little")
            options["sel"] = faiss.IDSelectorBitmap(bits)
        with _one_faiss_thread():
            return index.search(_padded(queries), count, params=faiss.SearchParametersIVF(**options))[
                1
            ].astype(np.int32)


def _padded(vectors: Dense) -> Floats:
    return np.pad(vectors.floats(), ((0, 0), (0, -vectors.codes.shape[1] % 4)))


@contextmanager
def _one_faiss_thread() -> Iterator[None]:
    """Workers share out the batches instead. OpenMP keeps this setting per calling thread."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


@dataclass(frozen=True)
class FaissIndexed(Indexed):
    faiss: dict[str, FaissIndex] | None = None  # per dense vector, in a large segment


@dataclass(frozen=True)
class FolderStore:
    """The index folder as a store."""

    exact: ExactStore
    effort: Effort | None = None  # by default, that of answering

    def top(self, queries: Vectors, count: int, k: int, scope: Scope) -> Top:
        dense = {name: vector for name, vector in queries.items() if isinstance(vector, Dense)}
        effort = self.effort or (ANSWERING_DENSE if len(dense) == len(queries) else ANSWERING)
        if len(self.exact) <= effort.exact_up_to or np.count_nonzero(scope.allowed) <= max(NARROW, 4 * k):
            return self.exact.top(queries, count, k, scope)
        if scope.blocks:
            return by_block(self, queries, count, k, scope)
        tops, guesses = [Top.empty(count, k)], []
        for segment, rows in zip(self.exact.documents.segments, self.exact.documents.rows, strict=True):
            content = cast(FaissIndexed, segment.content)
            rows = np.where(scope.allowed.take(rows), rows, np.int32(-1))
            if content.faiss is None or np.count_nonzero(rows >= 0) <= max(NARROW, 4 * k):
                top = ExactStore(Segmented.of(content, len(rows))).top(queries, count, k, Scope(rows >= 0))
                tops.append(top.renumbered(rows))
            else:
                guesses.append(_guessed(queries, count, k, content, rows, effort))
        if guesses:
            top = Top.beside(guesses)
            likeliest = top.order(
                max(effort.scored, k), top.scores + self.exact.score(dense, top.rows).scores
            )
            tops.append(self.exact.score(queries, top.rows[likeliest]))
        top = Top.beside(tops).best(k)
        if len(short := np.flatnonzero(top.rows[:, -1] < 0)):
            again = self.exact.top(take(queries, short), len(short), k, replace(scope, subsets=None))
            top.rows[short], top.scores[short] = again.rows, again.scores
        return top


def _guessed(queries: Vectors, count: int, k: int, segment: FaissIndexed, rows: Ints, effort: Effort) -> Top:
    """A segment's candidates, with a part of their sparse products. `rows` has -1 for those not allowed.

    The fewer are allowed, the further it looks.
    """
    allowed, none = rows >= 0, Top.empty(count, 1)
    terms = {name: vector for name, vector in queries.items() if name in segment.postings}
    wanted, reach = effort.nearest if terms else max(effort.nearest, k), len(rows) / np.count_nonzero(allowed)
    found = [
        index.nearest(queries[name], allowed, wanted, int(max(effort.codes, 20 * wanted) * reach))
        for name, index in (segment.faiss or {}).items()
        if name in queries
    ]
    named = none.lacking(np.hstack([none.rows, *found]))
    if not terms:
        return Top(named, np.zeros(named.shape, np.float32)).renumbered(rows)
    budget = int(effort.postings * reach**0.5)
    return by_strongest_terms(terms, segment.postings, rows, named, max(effort.strongest, k), budget)


def by_block(store: Any, queries: Vectors, count: int, k: int, scope: Scope) -> Top:
    """A search for each block in turn, as under a filter."""
    assert scope.blocks
    ours, theirs = scope.blocks
    order = np.argsort(ours, kind="stable")
    tops = [
        store.top(
            take(queries, numbers),
            len(numbers),
            k,
            Scope(scope.allowed & (theirs == ours[numbers[0]]), scope.conditions),
        )
        for numbers in np.split(order, np.flatnonzero(np.diff(ours[order])) + 1)
    ]
    return stack(tops)[np.argsort(order)]
