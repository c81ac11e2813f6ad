"""What retrieval needs of any store, and the store that scans segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Protocol

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.retrieval.postings import Postings, scan
from cst_core.retrieval.segments import Segment, Segmented, stack, take
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Dense, Vectors, pair_scores
from cst_core.workers import blocks

_SCORES_AT_ONCE = 3_000_000
_LARGEST_SUBSET = 0.6  # of the targets
_INDEXING = Lock()  # so that threads do not each make the same subset
_SCANNED_PER_PAIR = 64  # scoring one given pair costs as much as scanning this many targets


@dataclass(frozen=True)
class Scope:
    """The targets that a search may return."""

    allowed: Mask  # [targets]
    conditions: tuple[Any, ...] = ()  # the filters behind `allowed`, for a store that applies them itself
    blocks: tuple[Ints, Ints] | None = None  # [queries], [targets]: only equal ones can match
    subsets: dict[Any, "ExactStore"] | None = None  # where many queries follow: the allowed targets, indexed

    def within_blocks(self, queries: Ints, targets: Ints) -> "Scope":
        """Block -1 means no value, and matches nothing, not even itself."""
        return replace(self, blocks=(np.where(queries < 0, -2, queries), targets))


class Store(Protocol):
    def top(self, queries: Vectors, count: int, k: int, scope: Scope) -> Top:
        """The best k targets in scope for each of `count` queries, with the scores of `pair_scores`."""
        ...


@dataclass(frozen=True)
class Indexed:
    """A segment's vectors, and the postings of the sparse ones that stores search."""

    vectors: Vectors
    postings: dict[str, Postings] = field(default_factory=dict)

    @classmethod
    def of(cls, vectors: Vectors, searched: Sequence[str]) -> "Indexed":
        sparse = (name for name in searched if not isinstance(vectors[name], Dense))
        return cls(vectors, {name: Postings.of(vectors[name]) for name in sparse})


@dataclass(frozen=True)
class ExactStore:
    """One source's vectors for one score."""

    documents: Segmented[Indexed]

    def __len__(self) -> int:
        return len(self.documents)

    def vectors(self, rows: Ints, names: list[str] | None = None) -> Vectors:
        def read(segment: Indexed, _: Any, places: Ints) -> Vectors:
            return take({name: segment.vectors[name] for name in names or segment.vectors}, places)

        return self.documents.gather(rows, read)

    def compare(
        self, rows: Ints, function: Callable[[Vectors, Ints, Ints], dict[str, Floats]]
    ) -> dict[str, Floats]:
        """`function(targets, query rows, target rows)` on the listed pairs, [queries, k]; 0 for row -1."""
        listed = rows >= 0
        queries = np.nonzero(listed)[0].astype(np.int32)
        found = self.documents.gather(
            rows[listed], lambda segment, chosen, places: function(segment.vectors, queries[chosen], places)
        )
        table = np.zeros((len(found), *rows.shape), np.float32)
        for line, values in zip(table, found.values(), strict=True):
            line[listed] = values
        return dict(zip(found, table, strict=True))

    def score(self, queries: Vectors, rows: Ints) -> Top:
        """The listed targets of each query with their scores, in the same order."""
        scores = self.compare(rows, lambda targets, *pairs: {"": pair_scores(queries, targets, *pairs)})[""]
        return Top(rows, np.where(rows >= 0, scores, np.float32(-np.inf)))

    def top(self, queries: Vectors, count: int, k: int, scope: Scope) -> Top:
        allowed, names = np.count_nonzero(scope.allowed), tuple(queries)
        if scope.subsets is not None and 0 < allowed <= _LARGEST_SUBSET * len(self):
            with _INDEXING:
                if names not in scope.subsets:
                    scope.subsets[names] = self._subset(np.flatnonzero(scope.allowed), [*names])
            return scope.subsets[names].top(queries, count, k, replace(scope, subsets=None))
        held = sum(len(segment.numbers) for segment in self.documents.segments)
        few = allowed * _SCANNED_PER_PAIR <= held

        def search(rows: slice) -> Top:
            asking = np.arange(rows.start, rows.stop)
            asked = queries if len(asking) == count else take(queries, asking)
            ours = scope.blocks[0][rows] if scope.blocks else np.zeros(len(asking), np.int32)
            theirs = scope.blocks[1] if scope.blocks else np.zeros(len(self), np.int32)
            if few:
                targets = np.flatnonzero(scope.allowed).astype(np.int32)
                listed = self.score(asked, np.where(theirs[targets] == ours[:, None], targets, np.int32(-1)))
                return Top.beside([listed, Top.empty(len(asking), k)]).best(k)
            tops = [
                scan(
                    asked,
                    segment.content.vectors,
                    segment.content.postings,
                    np.where(scope.allowed[live], live, np.int32(-1)),
                    (ours, theirs[live]),
                    k,
                )
                for segment, live in zip(self.documents.segments, self.documents.rows, strict=True)
            ]
            return Top.beside(tops).best(k) if len(tops) > 1 else tops[0]

        size = int(np.clip(_SCORES_AT_ONCE // held, 32, 256))
        return stack([*map(search, blocks(count, size))] or [Top.empty(0, k)])

    def _subset(self, rows: Ints, names: list[str]) -> "ExactStore":
        """It holds only these targets, in the same rows."""
        numbers, content = self.documents.numbers, Indexed.of(self.vectors(rows, names), names)
        return ExactStore(Segmented((Segment(numbers[rows], content),), numbers))
