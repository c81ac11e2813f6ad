"""The index folder itself as a store."""

from collections.abc import Sequence
from dataclasses import dataclass

from cst_core.search.nearest import Top
from cst_core.search.vectors import Vectors
from cst_core.workers import Workers
from cst_indexer.scoring import Scorer
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition, meeting


@dataclass(frozen=True)
class LocalStore:
    snapshot: Snapshot

    def top(
        self, scorer: Scorer, queries: Vectors, k: int, conditions: Sequence[Condition], workers: Workers
    ) -> Top:
        allowed = meeting(conditions, scorer.target, scorer.eligible)
        return self.snapshot.lookups[scorer.key].top(queries, scorer.targets, allowed, k, workers)
