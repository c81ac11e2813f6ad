"""Queries' best targets under filters, with their probabilities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.search.nearest import Top, rescore
from cst_core.search.vectors import Vectors, pair_scores
from cst_core.workers import Workers
from cst_indexer.scoring import Scorer
from cst_indexer.sources.filters import Condition, meeting, same_as
from cst_indexer.stores.local import LocalStore
from cst_indexer.stores.store import Store
from cst_query.search.hits import Ranked

_STABLE_K = 80  # up to here, a store's approximate best hits do not depend on k


@dataclass(frozen=True)
class Ranker:
    scorer: Scorer
    store: Store
    conditions: tuple[Condition, ...]
    same: str | None  # the field in which a document asked by id and its hits agree

    def by_id(self, rows: Ints, k: int, workers: Workers) -> Ranked:
        queries = self.scorer.by_id(rows)
        groups: dict[tuple[Condition, ...], list[int]] = defaultdict(list)
        for number, conditions in enumerate(self.conditions_of(rows)):
            if conditions is not None and self.scorer.askable[rows[number]]:
                groups[conditions].append(number)
        return self._rank(queries, groups, k, workers, rows)

    def by_vectors(self, queries: Vectors, askable: Mask, k: int, workers: Workers) -> Ranked:
        groups = {self.conditions: np.flatnonzero(askable).tolist()} if askable.any() else {}
        return self._rank(queries, groups, k, workers)

    def pairs(self, queries: Vectors, rows: Ints | None, targets: Ints, workers: Workers) -> Ranked:
        """Each query with one given target, [queries, 1]. `rows` are the documents that ask, if any do."""
        scores = pair_scores(queries, self.scorer.targets, np.arange(len(targets)), targets)
        leaders = (
            self._leaders(queries, workers) if rows is None else self._leaders_of(rows, queries, workers)
        )
        return self._priced(queries, Top(targets[:, None], scores[:, None]), leaders)

    def conditions_of(self, rows: Ints) -> Sequence[tuple[Condition, ...] | None]:
        """What each document's hits must meet; None if it lacks the value that they must share."""
        if not self.same:
            return [self.conditions] * len(rows)
        sames = same_as(self.same, self.scorer.source, rows, self.scorer.target)
        return [(*self.conditions, same) if same else None for same in sames]

    def allows(self, rows: Ints, targets: Ints) -> Mask:
        """Whether each target could be a hit of its row."""
        allowed = (
            self.scorer.askable[rows]
            & meeting(self.conditions, self.scorer.target, self.scorer.eligible)[targets]
        )
        if self.same:
            wanted = same_as(self.same, self.scorer.source, rows, self.scorer.target)
            found = same_as(self.same, self.scorer.target, targets, self.scorer.target)
            allowed &= np.array([a is not None and a == b for a, b in zip(wanted, found, strict=True)], bool)
        return allowed

    def _rank(
        self,
        queries: Vectors,
        groups: dict[tuple[Condition, ...], list[int]],
        k: int,
        workers: Workers,
        rows: Ints | None = None,
    ) -> Ranked:
        k = min(k, len(self.scorer.target))
        ranked = Ranked.empty(len(queries), k)
        for conditions, numbers in groups.items():
            asked = queries if len(numbers) == len(queries) else queries[np.array(numbers, np.int32)]
            if rows is not None and not conditions and isinstance(self.store, LocalStore):
                top = self._listed_top(rows[numbers], asked, k, workers)
            else:
                top = self.store.top(self.scorer, asked, max(k, self.scorer.leaders), conditions, workers)
            if rows is not None:
                leaders = self._leaders_of(rows[numbers], asked, workers)
            elif conditions or k > _STABLE_K:
                leaders = self._leaders(asked, workers)
            else:
                leaders = top.scores[:, : self.scorer.leaders]
            for whole, part in zip(ranked.arrays, self._priced(asked, top, leaders).arrays, strict=True):
                whole[numbers] = part[:, :k]
        return ranked

    def _listed_top(self, rows: Ints, queries: Vectors, k: int, workers: Workers) -> Top:
        """A document whose stored shortlist is well longer than k needs no search."""
        listed = self.scorer.shortlists(rows)
        short = np.count_nonzero(listed >= 0, axis=1) < 2 * k
        if short.all():
            return self.store.top(self.scorer, queries, k, (), workers)
        numbers, places = np.nonzero(listed >= 0)
        top = rescore(queries, self.scorer.targets, numbers, listed[numbers, places], k)
        if short.any():
            searched = self.store.top(self.scorer, queries[short], k, (), workers)
            top.rows[short], top.scores[short] = searched.rows, searched.scores
        return top

    def _leaders_of(self, rows: Ints, queries: Vectors, workers: Workers) -> Floats:
        leaders = self.scorer.leaders_of(rows)
        if len(unlisted := np.flatnonzero(np.isinf(leaders[:, :1]))):
            leaders[unlisted] = self._leaders(queries[unlisted], workers)
        return leaders

    def _leaders(self, queries: Vectors, workers: Workers) -> Floats:
        if not self.scorer.leaders:
            return np.empty((len(queries), 0), np.float32)
        return self.store.top(self.scorer, queries, self.scorer.leaders, (), workers).scores

    def _priced(self, queries: Vectors, top: Top, leaders: Floats) -> Ranked:
        scores = top.scores + np.float32(self.scorer.offset)
        return Ranked(top.rows, scores, self.scorer.probabilities(queries, scores, leaders))
