"""What a query needs of any store."""

from collections.abc import Sequence
from typing import Protocol

from cst_core.search.nearest import Top
from cst_core.search.vectors import Vectors
from cst_core.workers import Workers
from cst_indexer.scoring import Scorer
from cst_indexer.sources.filters import Condition


class Store(Protocol):
    def top(
        self, scorer: Scorer, queries: Vectors, k: int, conditions: Sequence[Condition], workers: Workers
    ) -> Top:
        """Each query's best k among the scorer's eligible targets that meet every condition."""
        ...
