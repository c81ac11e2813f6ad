"""What is worked out ahead for the index's documents: their candidates, and the beliefs that follow."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.ranking.rivals import Claims
from cst_core.retrieval.segments import Segment, Segmented, positions, take
from cst_core.retrieval.top import Top


@dataclass(frozen=True)
class CandidateCache:
    """Each document's best targets, with the scores of the pairs alone, which no link changes."""

    lists: Segmented[Top]  # they name targets by their numbers
    targets: Ints  # the number of each target

    def read(self, queries: Ints, depth: int | None = None) -> Top:
        stored = self.lists.gather(queries, lambda top, _, places: take(top[:, :depth], places))
        rows = self._rows.take(stored.rows + 1, mode="clip")
        return Top(rows, stored.scores).where(rows >= 0)

    def numbered(self, top: Top) -> Top:
        """As lists are stored."""
        return top.renumbered(self.targets)

    def with_lists(self, queries: Ints, top: Top) -> "CandidateCache":
        segment = Segment(self.lists.numbers[queries], self.numbered(top))
        return replace(self, lists=replace(self.lists, segments=(*self.lists.segments, segment)))

    @cached_property
    def _rows(self) -> Ints:
        """By a target's number plus one, so that pads and later numbers find -1."""
        return positions(self.targets + 1, self.targets.max() + 3)


@dataclass(frozen=True)
class Beliefs:
    """One side's documents, as far as they seem to have found partners."""

    claims: Claims
    believed: Sparse  # [queries, targets]: the chances of the likely pairs among unlinked queries
    absent: tuple[float, float]  # the shares of unlinked and of linked queries without a further partner
    partners: Ints  # [queries]: a known partner, or else the best hit, or -1
    chances: Floats  # [queries]: that the partner is right
    cited: Floats  # [queries]: `often cited`, kept so that a typed search need not read every link

    @classmethod
    def none(cls, queries: int, targets: int) -> "Beliefs":
        claims = Claims(
            np.full(targets, -1, np.int32), np.zeros(targets, np.float32), np.ones(targets, np.float32)
        )
        believed = Sparse((queries, targets), dtype=np.float32)
        zeros = np.zeros(queries, np.float32)
        return cls(claims, believed, (0.5, 0.5), np.full(queries, -1, np.int32), zeros, zeros)
