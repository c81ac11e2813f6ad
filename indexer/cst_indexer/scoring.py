"""One score in one direction, as the vectors that any store multiplies."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.combined import LEADERS, Route
from cst_core.search.vectors import Vectors
from cst_core.topics import Cst
from cst_indexer.errors import InputError
from cst_indexer.model import Embedding
from cst_indexer.snapshot import Snapshot

SCORES = ("combined", "cst", "blda")


class Scorer(ABC):
    """score = query · target + offset."""

    leaders: ClassVar[int] = 0  # how many of a query's unfiltered best scores `probabilities` needs
    key: str  # names the target vectors: scorers that share them share it
    targets: Vectors
    offset: float = 0.0

    def __init__(self, snapshot: Snapshot, score: str, source: int, target: int) -> None:
        self.snapshot, self.score = snapshot, score
        self.direction = source, target
        self.source, self.target = snapshot.sources[source], snapshot.sources[target]
        self.eligible = snapshot.embeddings[target].askable[score]
        embedding, linked = snapshot.embeddings[source], np.zeros(len(self.source), bool)
        linked[snapshot.known(source, target)[:, 0]] = True
        self.askable = embedding.askable[score] & (embedding.telling | linked)

    def __reduce__(self) -> tuple[Any, ...]:
        return scorer_for, (self.snapshot, self.score, *self.direction)

    def leaders_of(self, rows: Ints) -> Floats:
        """Indexed documents' best scores, [rows, leaders], without a search."""
        return np.empty((len(rows), 0), np.float32)

    def shortlists(self, rows: Ints) -> Ints:
        """[rows, any]: targets, or -1, that were found ahead and that outrank each document's others."""
        return np.empty((len(rows), 0), np.int32)

    @abstractmethod
    def by_id(self, rows: Ints) -> Vectors:
        """The query vectors of indexed documents."""

    @abstractmethod
    def by_text(self, texts: Embedding) -> Vectors:
        """The query vectors of typed texts."""

    @abstractmethod
    def probabilities(self, queries: Vectors, scores: Floats, leaders: Floats) -> Floats:
        """[queries, k], like `scores`; NaN where the score has no probability."""


class TopicScorer(Scorer):
    def __init__(self, snapshot: Snapshot, score: str, source: int, target: int) -> None:
        super().__init__(snapshot, score, source, target)
        self.key = f"{score}-{target}"
        self.model = snapshot.model.cst if score == "cst" else snapshot.model.blda
        self.targets = Vectors({score: snapshot.embeddings[target].topics[score]})
        self._vectors = snapshot.embeddings[source].topics[score]
        self.offset = self.model.query_side(source, target, self._vectors[:1])[1]

    def by_id(self, rows: Ints) -> Vectors:
        return self._queries(self._vectors[rows])

    def by_text(self, texts: Embedding) -> Vectors:
        return self._queries(texts.topics[self.score])

    def probabilities(self, queries: Vectors, scores: Floats, leaders: Floats) -> Floats:
        return self.model.probability(scores) if isinstance(self.model, Cst) else np.full_like(scores, np.nan)

    def _queries(self, vectors: Floats) -> Vectors:
        return Vectors({self.score: self.model.query_side(*self.direction, vectors)[0]})


class CombinedScorer(Scorer):
    leaders = LEADERS

    def __init__(self, snapshot: Snapshot, source: int, target: int) -> None:
        super().__init__(snapshot, "combined", source, target)
        first, second = sorted(self.direction)
        position = [span.sources for span in snapshot.model.spans].index((first, second))
        self.key = f"combined-{source}-{target}"
        self.side = int(source > target)
        self.span, self.standing = snapshot.model.spans[position], snapshot.standings[position]
        contents = snapshot.embeddings[first].contents[second], snapshot.embeddings[second].contents[first]
        self.route = Route(self.span.bridge, self.standing, contents, self.side)
        self.targets = self.route.targets

    def leaders_of(self, rows: Ints) -> Floats:
        return self.standing.best[self.side].scores[rows]

    def shortlists(self, rows: Ints) -> Ints:
        # An update patches the lists and may miss a newcomer, which a store that scans would not.
        if self.snapshot.drift.updates and not self.snapshot.lookups[self.key].shortlister:
            return super().shortlists(rows)
        return self.standing.outlooks[self.side].shortlist.rows[rows]

    def by_id(self, rows: Ints) -> Vectors:
        return self.route.by_id(rows)

    def by_text(self, texts: Embedding) -> Vectors:
        return self.route.by_text(texts.contents[self.direction[1]])

    def probabilities(self, queries: Vectors, scores: Floats, leaders: Floats) -> Floats:
        return self.route.probabilities(queries, scores, leaders)


def scorer_for(snapshot: Snapshot, score: str, source: int, target: int) -> Scorer:
    if score not in SCORES:
        raise InputError(f"There is no score {score!r}. Choose one of: {', '.join(SCORES)}.")
    if all({source, target} != set(span.sources) for span in snapshot.model.spans):
        raise InputError(
            f"{snapshot.sources[source].name} and {snapshot.sources[target].name} share too little to be "
            "matched. Give links between them, or from both to a third source, and train again."
        )
    if score == "combined":
        return CombinedScorer(snapshot, source, target)
    return TopicScorer(snapshot, score, source, target)


def all_scorers(snapshot: Snapshot) -> list[Scorer]:
    """Every score in every direction that the model can match."""
    pairs = [span.sources for span in snapshot.model.spans]
    return [
        scorer_for(snapshot, score, *ends)
        for pair in pairs
        for ends in (pair, pair[::-1])
        for score in SCORES
    ]


def distinct_scorers(snapshot: Snapshot) -> list[Scorer]:
    """One for each set of target vectors."""
    return list({scorer.key: scorer for scorer in all_scorers(snapshot)}.values())
