"""What is stored beside one score's target vectors to search them, and the choice of how."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cst_core.arrays import Mask, Sparse
from cst_core.search.nearest import ROUNDING, Top, exact_top, inverted, rescore, top_among
from cst_core.search.vectors import Vectors
from cst_core.workers import ONE_THREAD, Workers, blocks
from cst_indexer.folder.spool import spool
from cst_indexer.stores.approximate import ANSWERING, ANSWERING_DENSE, Effort, Shortlister
from cst_indexer.stores.faiss_index import FaissIndex, one_faiss_thread

EXACT_UP_TO = 120_000
"""More targets than this are searched approximately. Fewer are scanned as quickly."""

NARROW = 5_000
"""A filter that keeps no more targets than this is always answered exactly."""

_SPARE = 8  # asked of FAISS beyond k, to see that no tie or ineligible target lies across the cut


@dataclass(frozen=True)
class Lookup:
    postings: dict[str, Sparse]
    flat: FaissIndex | None = None  # for a small collection whose score is one dense product
    shortlister: Shortlister | None = None  # for a large collection

    @classmethod
    def build(
        cls,
        targets: Vectors,
        queries: Callable[[], Vectors],
        scratch: Path,
        workers: Workers,
        previous: "Lookup | None" = None,
        approximate: bool = False,
    ) -> "Lookup":
        """`queries` gives a sample. An earlier lookup for the same model lends its trained quantiser."""
        spooled = workers.map(lambda block: spool([inverted(block)], scratch), [*targets.sparse.values()])
        postings = dict(zip(targets.sparse, spooled, strict=True))
        if approximate or len(targets) > EXACT_UP_TO:
            trained = (previous and previous.shortlister) or Shortlister.train(queries(), targets)
            return cls(postings, shortlister=trained.filled(targets, workers))
        if len(targets.dense) == 1 and not postings:
            return cls(postings, flat=FaissIndex.flat(*targets.dense.values()))
        return cls(postings)

    def top(
        self,
        queries: Vectors,
        targets: Vectors,
        allowed: Mask,
        k: int,
        workers: Workers,
        effort: Effort | None = None,
    ) -> Top:
        count = np.count_nonzero(allowed)
        narrow = count <= max(NARROW, 4 * k)
        # Scoring one pair costs as much as scanning this many targets.
        if count <= len(targets) // (64 if targets.sparse else 8) and (narrow or not self.shortlister):
            return top_among(queries, targets, np.flatnonzero(allowed), k, workers)
        if self.shortlister and not narrow:
            effort = effort or (ANSWERING if targets.sparse else ANSWERING_DENSE)
            search = partial(self._shortlisted_top, targets=targets, allowed=allowed, k=k, effort=effort)
        elif self.flat and len(targets) - count <= _SPARE:
            search = partial(self._flat_top, targets=targets, allowed=allowed, k=k)
        else:
            return exact_top(queries, targets, k, workers, allowed, self.postings)
        return Top.stack(workers.map(lambda rows: search(queries[rows]), blocks(len(queries), 512)), k)

    def _flat_top(self, queries: Vectors, targets: Vectors, allowed: Mask, k: int) -> Top:
        assert self.flat
        asked = min(k + 2 * _SPARE, len(targets))
        with one_faiss_thread():
            scores, rows = self.flat.index.search(*queries.dense.values(), asked)
        query_rows, places = np.nonzero(allowed[rows] & (rows >= 0))
        top = rescore(queries, targets, query_rows, rows[query_rows, places], k)
        unsure = top.scores[:, -1] - scores[:, -1] <= ROUNDING * (1 + abs(scores[:, -1]))
        return self._redone(top, unsure & (asked < len(targets)), queries, targets, allowed)

    def _shortlisted_top(
        self, queries: Vectors, targets: Vectors, allowed: Mask, k: int, effort: Effort
    ) -> Top:
        assert self.shortlister
        top = self.shortlister.top(queries, targets, self.postings, allowed, k, effort)
        return self._redone(top, top.rows[:, -1] < 0, queries, targets, allowed)

    def _redone(self, top: Top, doubtful: Mask, queries: Vectors, targets: Vectors, allowed: Mask) -> Top:
        """Scan for the queries whose answer may be incomplete."""
        if doubtful.any():
            again = exact_top(
                queries[doubtful], targets, top.rows.shape[1], ONE_THREAD, allowed, self.postings
            )
            top.rows[doubtful], top.scores[doubtful] = again.rows, again.scores
        return top
