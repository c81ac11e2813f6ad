"""The stages that look at two records alone: a store retrieves candidates, and the other signals re-rank."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.ranking.records import Records
from cst_core.ranking.signals.signal import Features, InnerProduct, Signal, Weights
from cst_core.retrieval.segments import take
from cst_core.retrieval.store import ExactStore, Scope, Store
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Vectors

DOCUMENT, SENTENCE, PHRASE = KINDS = "document", "sentence", "phrase"
"""The kinds of query. Each has its own weights."""

_LONGEST_PHRASE, _LONGEST_SENTENCE = 5, 40  # words


def kinds_of(words: Ints, titled: Mask) -> np.ndarray:
    """The kinds of texts with so many words. One that has a title above its text is a document."""
    return np.where(
        titled | (words > _LONGEST_SENTENCE), DOCUMENT, np.where(words > _LONGEST_PHRASE, SENTENCE, PHRASE)
    )


def signals_with(features: Weights, signals: Sequence[Signal]) -> list[Signal]:
    """Those that have a say under these weights."""
    return [signal for signal in signals if any(features.get(name) for name in signal.features)]


@dataclass(frozen=True)
class Query:
    """A batch of queries of one kind: documents of the index, or texts and records that it does not hold."""

    kind: str
    count: int
    encode: Callable[[], Vectors]  # run only if the candidate cache cannot answer
    rows: Ints | None = None  # in their source
    blocks: Ints | None = None  # only targets of the same block can match
    familiar: Mask | None = None  # those with a word that the collection knows
    thorough: bool = False  # whether to search the store too, where the candidate cache is approximate

    @cached_property
    def encoded(self) -> Vectors:
        return self.encode()

    def __getitem__(self, numbers: Ints) -> "Query":
        if np.array_equal(numbers, np.arange(self.count)):
            return self
        rows, blocks = (None if each is None else each[numbers] for each in (self.rows, self.blocks))
        familiar = None if self.familiar is None else self.familiar[numbers]
        return Query(self.kind, len(numbers), lambda: take(self.encoded, numbers), rows, blocks, familiar)


@dataclass(frozen=True)
class Scorer:
    """One direction's weighted sum of signals, for one kind of query."""

    signals: Sequence[Signal]  # those that have a weight
    weights: Weights
    side: int  # of the queries
    targets: ExactStore

    def encode(self, records: Records) -> Vectors:
        return {
            name: vector
            for signal in self.signals
            for name, vector in signal.encode_query(self.side, records).items()
        }

    def prepare(self, query: Query) -> "Search":
        vectors: Vectors = {}
        estimates: Vectors = {}
        for signal in self.signals:
            asked = signal.ask(self.side, query.encoded, self.weights)
            vectors |= asked
            estimates |= {} if isinstance(signal, InnerProduct) else asked
        return Search(self, query, vectors, estimates)

    def features(self, query: Query, rows: Ints, signals: Sequence[Signal] | None = None) -> Features:
        """Unweighted, for the listed targets of each query, [queries, k]."""

        def compare(targets: Vectors, *pairs: Ints) -> Features:
            found: Features = {}
            for signal in self.signals if signals is None else signals:
                found |= signal.compare(self.side, query.encoded, targets, *pairs)
            return found

        return self.targets.compare(rows, compare)


@dataclass(frozen=True)
class Search:
    """Queries with the vectors that a store multiplies."""

    scorer: Scorer
    query: Query
    vectors: Vectors
    estimates: Vectors  # those among them that only find candidates, and are no part of the score

    def retrieve(self, store: Store, k: int, scope: Scope) -> Top:
        return self._reranked(store.top(self.vectors, self.query.count, k, scope))

    def score(self, rows: Ints) -> Top:
        """The listed targets, with the very scores that retrieval would give them."""
        return self._reranked(self.scorer.targets.score(self.vectors, rows))

    def _reranked(self, top: Top) -> Top:
        scorer = self.scorer
        scores = top.scores
        if self.estimates:
            scores = scores - np.where(
                top.rows >= 0, scorer.targets.score(self.estimates, top.rows).scores, 0
            )
        if rerankers := [signal for signal in scorer.signals if not isinstance(signal, InnerProduct)]:
            scores = scores + weighted_sum(scorer.features(self.query, top.rows, rerankers), scorer.weights)
        return replace(top, scores=scores)


def weighted_sum(features: Features, weights: Weights) -> Floats:
    terms = (np.float32(weights[name]) * values for name, values in features.items() if weights.get(name))
    return sum(terms, np.zeros(1, np.float32))
