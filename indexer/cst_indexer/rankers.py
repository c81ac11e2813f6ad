"""One score in one direction of an index, ready to rank."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.corpus import WORDS
from cst_core.ranking.graph import Known
from cst_core.ranking.pipeline import Pipeline, Ranked
from cst_core.ranking.precompute import with_blocks
from cst_core.ranking.records import STEMS, Records
from cst_core.ranking.scorer import DOCUMENT, Query
from cst_core.ranking.signals.encoder import ENCODED_TEXT
from cst_core.ranking.signals.latent import LATENT
from cst_core.ranking.signals.likelihood import WORD_VECTOR, linearised
from cst_core.retrieval.store import Scope
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Dense, Vectors, weighted
from cst_core.sparse import row_sums, take_rows
from cst_core.topics import Cst
from cst_core.workers import ONE_THREAD
from cst_indexer.errors import InputError
from cst_indexer.model import TOPIC_SCORES
from cst_indexer.snapshot import Snapshot, known_between
from cst_indexer.stores.spaces import ELIGIBLE, FAMILIAR, Stores, folder_store

SCORES = ("combined", *TOPIC_SCORES)

_LIKENESS = {WORD_VECTOR: 1.0, LATENT: 0.4, ENCODED_TEXT: 0.5}


class Ranker(ABC):
    offset = 0.0  # added to the product that a store computes

    def __init__(
        self, snapshot: Snapshot, score: str, source: int, target: int, same: str | None, stores: Stores
    ) -> None:
        self.snapshot, self.score, self.direction, self.same = snapshot, score, (source, target), same
        self.source, self.target = snapshot.sources[source], snapshot.sources[target]
        self.own_space, self.space = (
            snapshot.space(score, target, source),
            snapshot.space(score, source, target),
        )
        for each in (self.source, self.target) if same else ():
            each.field(str(same))  # a third source may lack it
        self.store, self.blocks = stores(self.space), snapshot.blocks_by(same)

    def __reduce__(self) -> tuple[Any, ...]:
        return ranker_for, (self.snapshot, self.score, *self.direction, self.same)

    @cached_property
    def known(self) -> Known:
        return known_between(self.snapshot.sources, self.snapshot.links, *self.direction)

    @property
    def askable(self) -> Mask:
        """The source's documents that have a word in common with another, or a known partner."""
        return self.own_space.eligible & (self.own_space.flags[FAMILIAR] | self.known.linked)

    def by_id(self, rows: Ints) -> Query:
        own = self.own_space
        familiar = own.flags[FAMILIAR][rows] | self.known.linked[rows]
        return Query(
            DOCUMENT,
            len(rows),
            lambda: own.vectors.vectors(rows),
            rows,
            self.blocks[self.direction[0]][rows] if self.blocks else None,
            familiar,
        )

    def by_content(self, records: Records, kind: str, blocks: Ints | None = None) -> Query:
        """Texts, or records that the index does not hold."""
        return Query(
            kind, records.size, self._encoder(records, kind), None, blocks, self._familiar(records, kind)
        )

    def _familiar(self, records: Records, kind: str) -> Mask:
        keys = self.snapshot.model.vocabulary.keys
        stems, words = records.counts[STEMS], records.counts[WORDS]
        familiar = (
            row_sums(stems, stems.indices < len(keys[STEMS]))
            + row_sums(words, words.indices < len(keys[WORDS]))
            > 0
        )
        if kind != DOCUMENT and not familiar.all():
            spellings = records.spellings()
            familiar[
                spellings.texts[row_sums(spellings.alike, spellings.alike.indices < len(keys[WORDS])) > 0]
            ] = True
        return familiar

    @abstractmethod
    def _encoder(self, records: Records, kind: str) -> Callable[[], Vectors]: ...

    @abstractmethod
    def vectors(self, query: Query) -> Vectors:
        """What a store multiplies with the targets' vectors, to find candidates."""

    @abstractmethod
    def rank(self, query: Query, k: int, narrowed: Scope | None = None, similar: bool = False) -> Ranked:
        """Each query's best k hits."""

    @abstractmethod
    def judge(self, query: Query, rows: Ints) -> Ranked:
        """The listed targets, [queries, k], as `rank` would score them."""


class CombinedRanker(Ranker):
    def __init__(
        self, snapshot: Snapshot, score: str, source: int, target: int, same: str | None, stores: Stores
    ) -> None:
        super().__init__(snapshot, score, source, target, same, stores)
        self.pipeline: Pipeline = snapshot.pipeline(source, target, stores)
        if (same or None) != snapshot.settings.same:
            blocks = (self.blocks[source], self.blocks[target]) if self.blocks else (None, None)
            self.pipeline = with_blocks(self.pipeline, blocks, ONE_THREAD)

    @property
    def known(self) -> Known:
        return self.pipeline.known

    def _encoder(self, records: Records, kind: str) -> Callable[[], Vectors]:
        return self.pipeline.by_content(records, kind).encode

    def vectors(self, query: Query) -> Vectors:
        return self.pipeline.scorers[query.kind].prepare(query).vectors

    def rank(self, query: Query, k: int, narrowed: Scope | None = None, similar: bool = False) -> Ranked:
        return self.pipeline.rank(query, k, narrowed, similar)

    def judge(self, query: Query, rows: Ints) -> Ranked:
        return self.pipeline.judge(query, self.pipeline.shortlist(query), self.pipeline.score(query, rows))


class ProductRanker(Ranker):
    """A score that is a store's product and nothing more."""

    def rank(self, query: Query, k: int, narrowed: Scope | None = None, similar: bool = False) -> Ranked:
        scope = narrowed or Scope(self.space.eligible)
        if query.blocks is not None:
            scope = scope.within_blocks(query.blocks, self.blocks[self.direction[1]])
        itself = query.rows is not None and self.source is self.target
        top = self.store.top(self.vectors(query), query.count, k + itself, scope)
        kept = self._answerable(query)[:, None] & (top.rows != (query.rows[:, None] if itself else -1))  # type: ignore[index]
        return self._ranked(query, top.where(kept).best(k) if itself else top.where(kept))

    def judge(self, query: Query, rows: Ints) -> Ranked:
        return self._ranked(query, self.space.vectors.score(self.vectors(query), rows))

    def _ranked(self, query: Query, top: Top) -> Ranked:
        return Ranked(top.rows, top.scores, np.full_like(top.scores, np.nan))

    def _answerable(self, query: Query) -> Mask:
        return query.familiar & query.encoded.get(ELIGIBLE, True)


class TopicRanker(ProductRanker):
    """A topic model's score. Within one source it is the cosine."""

    def __init__(
        self, snapshot: Snapshot, score: str, source: int, target: int, same: str | None, stores: Stores
    ) -> None:
        super().__init__(snapshot, score, source, target, same, stores)
        self.model = snapshot.model.topic_model(score)
        if source != target:
            self.offset = self.model.query_side(source, target, np.zeros((1, self.model.topics), np.float32))[
                1
            ]

    def _encoder(self, records: Records, kind: str) -> Callable[[], Vectors]:
        return lambda: self.snapshot.model.topic_vectors(self.score, self.direction[0], records)

    def vectors(self, query: Query) -> Vectors:
        if not isinstance(self.model, Cst) or self.source is self.target:
            return {self.score: query.encoded[self.score]}
        return {self.score: Dense.of(self.query_side(query))}

    def query_side(self, query: Query) -> Floats:
        vectors = query.encoded[self.score].floats()
        if query.rows is None or not (known := take_rows(self.known.matches, query.rows)).nnz:
            return self.model.query_side(*self.direction, vectors)[0]
        partners = np.unique(known.indices)
        theirs = self.space.vectors.vectors(partners, [self.score])[self.score].floats()
        return self.model.linked_query_side(*self.direction, vectors, known[:, partners], theirs)[0]

    def _ranked(self, query: Query, top: Top) -> Ranked:
        if not isinstance(self.model, Cst) or self.source is self.target:
            return super()._ranked(query, top)
        scores = top.scores + np.float32(self.offset)
        labels = 0 if query.rows is None else self.known.labels(query.rows, top.rows)
        return Ranked(top.rows, scores, np.where(labels == 0, self.model.probability(scores), labels > 0))


class LikenessRanker(ProductRanker):
    """The combined score's word vectors and dense spaces, within one source."""

    def _encoder(self, records: Records, kind: str) -> Callable[[], Vectors]:
        _, pair, side = self.snapshot.model.sides(self.direction[0])[0]
        signals = [signal for signal in pair.model.signals if _LIKENESS.keys() & signal.searched]
        encoders = [signal.encode if kind == DOCUMENT else signal.encode_query for signal in signals]
        return lambda: {name: vector for encode in encoders for name, vector in encode(side, records).items()}

    def vectors(self, query: Query) -> Vectors:
        found = {name: query.encoded[name] for name in _LIKENESS if name in query.encoded}
        _, pair, side = self.snapshot.model.sides(self.direction[0])[0]
        words, likelihood = found[WORD_VECTOR], pair.model.likelihood
        found[WORD_VECTOR] = (
            likelihood.likeness(side, query.encoded) if query.kind == DOCUMENT else linearised(words, 0.2, 0)
        )
        return {name: weighted(vector, _LIKENESS[name]) for name, vector in found.items()}


def ranker_for(
    snapshot: Snapshot, score: str, source: int, target: int, same: str | None, stores: Stores = folder_store
) -> Ranker:
    if score not in SCORES:
        raise InputError(f"There is no score {score!r}. Choose one of: {', '.join(SCORES)}.")
    if not (snapshot.model.sides(source) if source == target else snapshot.model.pair(source, target)):
        raise InputError(
            f"{snapshot.sources[source].name} and {snapshot.sources[target].name} share too little to be "
            "matched. Give links between them, or from both to a third source, and train again."
        )
    kind = TopicRanker if score != "combined" else LikenessRanker if source == target else CombinedRanker
    return kind(snapshot, score, source, target, same, stores)
