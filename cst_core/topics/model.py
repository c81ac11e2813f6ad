"""The trained models: from a document's words to its topic mix, its vector and its scores."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.linalg import unit_rows
from cst_core.logistic import logistic
from cst_core.topics.fold_in import FoldIn
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.topics.words import TopicWords
from cst_core.workers import Workers, blocks

_ROWS_PER_BLOCK = 512


@dataclass(frozen=True)
class SourceTopics:
    """The topics in one source's words."""

    words: TopicWords
    phi: SparsePhi
    centre: Floats | None  # [K]: the source's mean √θ; None compares θ itself, as the papers do


@dataclass(frozen=True)
class TopicModel:
    sources: tuple[SourceTopics, ...]
    fold_in: FoldIn
    history: tuple[float, ...]  # the objective per token, at each sweep or round

    @property
    def topics(self) -> int:
        return self.sources[0].phi.topics

    def mixes(self, source: int, counts: Sparse, workers: Workers) -> Floats:
        """θ, [documents, K], from counts of the WORDS view. A document with no known word gets zeros."""
        part = self.sources[source]
        return self.fold_in.mixes(part.words.select(counts), part.phi, workers)

    def vectors_of(self, source: int, mixes: Floats) -> Floats:
        """Vectors for matching, [documents, K], of length at most one. A zero mix stays zero."""
        return to_vectors(mixes, self.sources[source].centre)

    def vectors(self, source: int, counts: Sparse, workers: Workers) -> Floats:
        mixes = self.mixes(source, counts, workers)

        def convert(rows: slice) -> None:
            mixes[rows] = self.vectors_of(source, mixes[rows])

        workers.map(convert, blocks(len(mixes), _ROWS_PER_BLOCK))
        return mixes

    def query_side(self, source: int, target: int, vectors: Floats) -> tuple[Floats, float]:
        """Vectors and a bias such that a pair's score is query side · the target's vector + bias."""
        return vectors, 0.0

    def linked_query_side(
        self, source: int, target: int, vectors: Floats, known: Sparse, partners: Floats
    ) -> tuple[Floats, float]:
        """`query_side` for indexed documents, which may have known partners in the target source.

        `known` is [documents, partners], 1 for a match, and `partners` holds their vectors. A document
        without a partner gets exactly its `query_side`, and no row depends on another.
        """
        return self.query_side(source, target, vectors)

    def top_words(self, source: int, count: int) -> tuple[Ints, Floats]:
        """Each topic's likeliest words as WORDS columns, and their probabilities: both [K, ≤ count]."""
        part = self.sources[source]
        phi, count = part.phi.dense(), min(count, len(part.words))
        best = np.zeros((self.topics, count), np.intp)
        for topic in range(self.topics if count else 0):
            weights = -phi[:, topic]
            leaders = np.sort(np.argpartition(weights, count - 1)[:count])
            best[topic] = leaders[np.argsort(weights[leaders], kind="stable")]
        return part.words.columns[best], np.take_along_axis(phi.T, best, axis=1)


@dataclass(frozen=True)
class Blda(TopicModel):
    """Bilingual LDA. A pair's score is the cosine of its vectors."""


@dataclass(frozen=True)
class FittedMixes:
    """The Υ that variational EM fitted to one source's labelled documents, with their partners' help."""

    rows: Ints  # ascending, in the corpus that was trained on
    mixes: Floats  # [rows, K]


@dataclass(frozen=True)
class Cst(TopicModel):
    """The Cross-Source Topic model. A pair's score is γ · (u ∘ v) + bias.

    By default that is the logit of a match. As published it is the log probability, and the vectors are Υ.
    """

    gamma: Floats  # [K]
    bias: float
    partner_weights: Floats  # [sources, sources]: of each known partner beside the query's own 1
    fitted: tuple[FittedMixes, ...] = ()  # per source, only as published

    def vectors_of(self, source: int, mixes: Floats) -> Floats:
        return mixes if self.fitted else super().vectors_of(source, mixes)

    def with_fitted(self, source: int, rows: Ints, vectors: Floats) -> Floats:
        """The `vectors` of these rows of the training corpus, with the fitted Υ of those that have one."""
        if not self.fitted:
            return vectors
        fitted, vectors = self.fitted[source], vectors.copy()
        found = np.isin(rows, fitted.rows)
        vectors[found] = fitted.mixes[np.searchsorted(fitted.rows, rows[found])]
        return vectors

    def query_side(self, source: int, target: int, vectors: Floats) -> tuple[Floats, float]:
        return vectors * self.gamma, self.bias

    def linked_query_side(
        self, source: int, target: int, vectors: Floats, known: Sparse, partners: Floats
    ) -> tuple[Floats, float]:
        """Cross-sampling: a document draws on its partners too. A fitted Υ has done so already."""
        if weight := self.partner_weights[source, target]:
            mixed = unit_rows(vectors + weight * (known @ partners))
            vectors = np.where(np.diff(known.indptr)[:, None] > 0, mixed, vectors)
        return self.query_side(source, target, vectors)

    def probability(self, scores: Floats) -> Floats:
        """The chance that a pair with this score is a match. As published, equation 12 cut off at 1."""
        return np.exp(np.minimum(scores, 0)) if self.fitted else logistic(scores)


def centre_of(mixes: Floats) -> Floats:
    """The mean √θ, shrunk a little, so that a source's only document keeps a direction."""
    return np.sqrt(mixes).sum(axis=0) / np.float32(1 + np.count_nonzero(mixes[:, 0]))


def to_vectors(mixes: Floats, centre: Floats | None) -> Floats:
    if centre is None:
        return unit_rows(mixes)
    return unit_rows((np.sqrt(mixes) - centre) * (mixes[:, :1] > 0))
