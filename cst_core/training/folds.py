"""Cross-validation: a fold hides some links, learns the signals from the rest, and runs the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.corpus import WORDS, Links, no_pairs
from cst_core.ranking.candidates import Beliefs
from cst_core.ranking.graph import Known, facing
from cst_core.ranking.model import PairModel, encode, indexed
from cst_core.ranking.pipeline import DEPTH, Pipeline, Side
from cst_core.ranking.precompute import HEAD, best_first, list_candidates, rerank_jointly
from cst_core.ranking.records import Records, Sample
from cst_core.ranking.scorer import Query
from cst_core.ranking.signals import SIGNALS
from cst_core.ranking.signals.bitext import Bitext
from cst_core.ranking.signals.likelihood import QueryLikelihood
from cst_core.ranking.signals.signal import Signal
from cst_core.retrieval.segments import Segmented, stack
from cst_core.retrieval.store import ExactStore, Indexed
from cst_core.retrieval.top import Top
from cst_core.sparse import pair_matrix, row_lengths, values_at
from cst_core.workers import ONE_THREAD, Workers, blocks

_FOLDS = 4
_ENOUGH_QUERIES, _MOST_QUERIES = 500, 1000
_MOST_PAIRS = 10_000
_GRAPH_ROUNDS = 2


@dataclass(frozen=True)
class Fold:
    sides: tuple[int, ...]  # whose queries it tests
    links: Links  # those left in sight
    hidden: Ints  # [pairs, 2]


def folds_of(links: Links, seed: int) -> list[Fold]:
    """Hide all the links of a quarter of the linked queries at a time, until enough have been hidden."""
    matches = links.matches
    alone = np.all([np.bincount(rows)[rows] == 1 for rows in matches.T], axis=0)
    folds = []
    for sides in [(0, 1)] if alone.sum() >= 0.7 * len(alone) else [(0,), (1,)]:
        queries = np.random.default_rng(seed).permutation(np.unique(matches[:, sides[0]]))
        size = int(np.clip(np.ceil(len(queries) / _FOLDS), 1, _MOST_QUERIES))
        for start in range(0, np.clip(len(queries), 1, _ENOUGH_QUERIES), size):
            hide = np.isin(matches[:, sides[0]], queries[start : start + size])
            folds.append(Fold(sides, replace(links, matches=matches[~hide]), matches[hide]))
    return folds


@dataclass(frozen=True)
class Encoded:
    """A signal, and both sources' samples as it encodes them."""

    signal: Signal
    sides: tuple[Indexed, Indexed]


def encode_sample(sample: Sample, pairs: Ints | None) -> list[Encoded]:
    """By all signals or, for None, by those that need no pair."""

    def encoded(kinds: list[type[Signal]], pairs: Ints) -> list[Encoded]:
        tasks = [task for kind in kinds for task in kind.fit(sample, pairs)]
        signals = sample.workers.map(lambda task: task(), tasks)
        jobs = [([signal], side) for signal in signals for side in (0, 1)]
        parts = sample.workers.map(lambda job: indexed(job[0], encode(*job, sample.records[job[1]])), jobs)
        return [*map(Encoded, signals, zip(parts[::2], parts[1::2], strict=True))]

    learning = [kind for kind in SIGNALS.values() if kind.learned]
    others = [kind for kind in SIGNALS.values() if not kind.learned]
    fixed = sample.once(Encoded, partial(encoded, others, no_pairs()))
    if pairs is None:
        return fixed + encoded([kind for kind in learning if kind.pretrained], no_pairs())
    return fixed + encoded(learning, pairs[:: len(pairs) // _MOST_PAIRS + 1])


def pipeline_over(
    sample: Sample, encoded: Sequence[Encoded], model: PairModel, side: int, known: Known
) -> Pipeline:
    ours, theirs = (_side(sample, encoded, each) for each in (side, 1 - side))
    return Pipeline(
        replace(model, signals=tuple(each.signal for each in encoded)), side, ours, theirs, lambda: known
    )


def with_translations(
    signals: Sequence[Signal], bitext: Bitext, asked: Mapping[int, Sequence[Records]], workers: Workers
) -> tuple[Signal, ...]:
    """Only typed queries need them, and they change no document's vectors."""
    return tuple(
        each.translating(bitext, asked, workers) if isinstance(each, QueryLikelihood) else each
        for each in signals
    )


def joined(encoded: Sequence[Encoded], side: int) -> Indexed:
    vectors = {name: vector for each in encoded for name, vector in each.sides[side].vectors.items()}
    return Indexed(
        vectors, {name: postings for each in encoded for name, postings in each.sides[side].postings.items()}
    )


@dataclass(frozen=True)
class FoldRun:
    """One fold in one direction: the pipeline, and the candidates of the documents that look unlinked."""

    pipeline: Pipeline
    pairs: Ints  # that the signals learned from
    hidden: Sparse  # [queries, targets]
    rows: Ints  # those that ask: the tested ones, and then their rivals
    tested: int  # how many of them are tested
    lists: Top

    @classmethod
    def of(
        cls,
        sample: Sample,
        fold: Fold,
        pairs: Ints,
        encoded: Sequence[Encoded],
        model: PairModel,
        side: int,
        most_rivals: int,
        workers: Workers,
    ) -> "FoldRun":
        known = Known.of(side, fold.links, sample.citations)
        pipeline = pipeline_over(sample, encoded, model, side, known)
        hidden = pair_matrix(facing(side, fold.hidden), known.matches.shape)
        asking = ~known.linked & pipeline.queries.eligible
        tested = np.flatnonzero(asking & (row_lengths(hidden) > 0) & (side in fold.sides)).astype(np.int32)
        rivals = np.random.default_rng(0).permutation(np.setdiff1d(np.flatnonzero(asking), tested))
        rivals = np.sort(rivals[:most_rivals]).astype(np.int32)
        shallow = Top.beside(
            [list_candidates(pipeline, rivals, 2 * HEAD, workers), Top.empty(len(rivals), DEPTH - 2 * HEAD)]
        )
        lists = stack([list_candidates(pipeline, tested, DEPTH, workers), shallow])
        return cls(pipeline, pairs, hidden, np.concatenate([tested, rivals]), len(tested), lists).reranked(
            _GRAPH_ROUNDS, workers
        )

    def reranked(self, rounds: int, workers: Workers) -> "FoldRun":
        heads = Top.empty(self.hidden.shape[0], HEAD)
        pipeline, lists = rerank_jointly(self.pipeline, heads, self.rows, self.lists, rounds, workers)
        return replace(self, pipeline=pipeline, lists=lists)

    def under(self, model: PairModel, rescore: bool) -> "FoldRun":
        """The same candidates under other weights."""
        pipeline = replace(self.pipeline, model=replace(model, signals=self.pipeline.model.signals))

        def rescored(batch: slice) -> Top:
            listed = self.lists.rows[batch].copy()
            listed[max(self.tested - batch.start, 0) :, HEAD + HEAD * self.pipeline.known.has_graphs :] = -1
            return best_first(
                pipeline, self.rows[batch], pipeline.score(pipeline.by_id(self.rows[batch]), listed), DEPTH
            )

        lists = (
            stack([self.lists[:0], *map(rescored, blocks(len(self.rows), 1024))]) if rescore else self.lists
        )
        return replace(self, pipeline=pipeline, lists=lists).reranked(0, ONE_THREAD)

    @cached_property
    def query(self) -> Query:
        """The tested queries."""
        return self.pipeline.by_id(self.rows[: self.tested])

    @cached_property
    def shortlist(self) -> Top:
        """Theirs, without known non-matches."""
        top = self.lists[: self.tested]
        return top.where(self.pipeline.known.labels(self.rows[: self.tested], top.rows) == 0)

    @property
    def best_hits_right(self) -> float:
        """By the pairs' own scores. A handful of queries cannot come near 1."""
        return self.right(self.rows[: self.tested], self.shortlist.best(1).rows).sum() / (self.tested + 2)

    def right(self, queries: Ints, rows: Ints) -> Mask:
        return values_at(self.hidden, queries, rows) > 0


def _side(sample: Sample, encoded: Sequence[Encoded], side: int) -> Side:
    records = sample.records[side]
    store = ExactStore(Segmented.of(joined(encoded, side), records.size))
    beliefs = Beliefs.none(records.size, sample.records[1 - side].size)
    return Side(
        store, store, row_lengths(records.counts[WORDS]) > 0, sample.blocks and sample.blocks[side], beliefs
    )
