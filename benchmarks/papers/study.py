"""A task's words, one split of its links, and the topic models trained on that split."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from benchmarks.papers.rtm import train_rtm
from benchmarks.tasks import DEPTH, Document, Side, Task, read_pairs
from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.ranking.graph import Known
from cst_core.sparse import first_columns, pair_matrix
from cst_core.topics import Cst, TopicSettings, train_blda, train_cst
from cst_core.workers import Workers, blocks
from cst_indexer.words import Vocabulary, learn_dictionary
from cst_indexer.words.views import VIEWS, Texts

PUBLISHED = TopicSettings(topics=50, paper=True, sweeps=100)  # the sweeps are those of plain LDA
DEFAULTS = TopicSettings()
WORKERS = Workers()

_KNOWN_SHARE = 0.3
_BLOCK = 512  # documents


@dataclass(frozen=True)
class InnerProducts:
    """score = query · target + bias, over all of a task's documents. The rows are dense or sparse."""

    queries: Floats | Sparse
    targets: Floats | Sparse
    bias: float = 0.0

    def scores(self, rows: Ints) -> Floats:
        """[rows, targets]."""
        products = self.queries[rows] @ self.targets.T
        return (products if isinstance(products, np.ndarray) else products.toarray()) + np.float32(self.bias)

    def best(self, rows: Ints, k: int = DEPTH) -> Ints:
        """[rows, k] targets."""
        parts = blocks(len(rows), _BLOCK)
        return np.vstack(WORKERS.map(lambda part: best_columns(self.scores(rows[part]), k), parts))

    def of(self, rows: Ints, candidates: Ints) -> Floats:
        """The scores of each row's candidates, [rows, k]. Those of padding mean nothing."""
        queries = self.queries[rows]
        products = [(queries * self.targets[column]).sum(axis=1) for column in candidates.T]
        return np.stack(products, axis=1, dtype=np.float32) + np.float32(self.bias)


@dataclass(frozen=True)
class Study:
    task: Task
    corpora: list[Corpus]
    matches: Ints  # [pairs, 2]: what the models learn from
    hidden: Ints  # [pairs, 2]: what scores them
    _models: dict[TopicSettings, Cst] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, task: Task) -> "Study":
        """The task's own split: all the links of some queries are known, and none of the others'."""
        known, hidden = (
            np.unique(task.rows_of(pairs), axis=0) for pairs in (task.known, read_pairs(task.test))
        )
        return cls(task, corpora_of([task.queries, task.targets]), known, hidden)

    def by_relation(self) -> "Study":
        """The paper's split for Table 2: 30% of the links are known, whichever query they belong to."""
        return self._hiding(self._chances() >= _KNOWN_SHARE)

    def folds(self, count: int) -> Iterator["Study"]:
        """The paper's cross-validation for Table 3."""
        return (self._hiding((self._chances() * count).astype(int) == fold) for fold in range(count))

    @cached_property
    def asked(self) -> Ints:
        return np.unique(self.hidden[:, 0])

    @property
    def everyone(self) -> Ints:
        return np.arange(len(self.corpora[0]))

    @property
    def has_citations(self) -> bool:
        return all(corpus.citations.nnz for corpus in self.corpora)

    def matrix(self, pairs: Ints) -> Sparse:
        return pair_matrix(pairs, (len(self.corpora[0]), len(self.corpora[1])))

    def known(self, matches: Ints) -> Known:
        return Known.of(0, Links((0, 1), matches), (self.corpora[0].citations, self.corpora[1].citations))

    @cached_property
    def lda(self) -> InnerProducts:
        """Cosines from one LDA over both sources together. It sees no links."""
        model = train_blda([self._joined], [], PUBLISHED, WORKERS)
        queries, targets = (model.vectors(0, corpus.counts[WORDS], WORKERS) for corpus in self.corpora)
        return InnerProducts(queries, targets)

    @cached_property
    def rtm(self) -> InnerProducts:
        """Log probabilities of a link."""
        first = len(self.corpora[0])
        shares, eta, nu = train_rtm(self._joined, self.matches + np.array([0, first]), WORKERS)
        return InnerProducts(shares[:first] * eta, shares[first:], nu)

    def cst(self, settings: TopicSettings, partners: bool = True) -> InnerProducts:
        """The `cst` score of indexed documents or, without `partners`, of their texts alone."""
        if settings not in self._models:
            links = [Links((0, 1), self.matches)]
            start = (
                replace(settings, sweeps=1) if settings.paper else settings
            )  # the paper's CST reads no BLDA
            blda = train_blda(self.corpora, links, start, WORKERS)
            self._models[settings] = train_cst(self.corpora, links, blda, settings, WORKERS)
        model, vectors = self._models[settings], []
        for side, corpus in enumerate(self.corpora):
            own = model.vectors(side, corpus.counts[WORDS], WORKERS)
            vectors.append(model.with_fitted(side, np.arange(len(own)), own) if partners else own)
        known = self.matrix(self.matches if partners else self.matches[:0])
        queries, bias = model.linked_query_side(0, 1, vectors[0], known, vectors[1])
        return InnerProducts(queries, vectors[1], bias)

    @property
    def _joined(self) -> Corpus:
        """Both sources as one, with one vocabulary."""
        words = sparse.vstack([corpus.counts[WORDS] for corpus in self.corpora], "csr")
        citations = sparse.block_diag([corpus.citations for corpus in self.corpora], "csr")
        return replace(self.corpora[0], counts={WORDS: words}, citations=citations)

    @cached_property
    def _links(self) -> Ints:
        return np.unique(self.task.rows_of(read_pairs(self.task.everything)), axis=0)

    def _chances(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self._links)) / len(self._links)

    def _hiding(self, hidden: np.ndarray) -> "Study":
        return replace(self, matches=self._links[~hidden], hidden=self._links[hidden])


def corpora_of(sides: list[Side], text: bool = True) -> list[Corpus]:
    """The sides' words, as the product counts them; without `text`, only those of the titles."""
    dictionary = learn_dictionary([whole[:2000] for side in sides for whole in side.texts])

    def batch(documents: list[Document]) -> Texts:
        titles, texts = [each["title"] for each in documents], [each["text"] * text for each in documents]
        return Texts(titles, texts, {}, (), dictionary)

    batches = [[batch(side.documents[part]) for part in blocks(len(side), _BLOCK)] for side in sides]
    vocabulary, counts = Vocabulary.learn(batches, [[*VIEWS]] * len(sides), WORKERS)
    return [
        Corpus(vocabulary.keys, {WORDS: first_columns(own[WORDS], len(vocabulary.words))}, _citations(side))
        for side, own in zip(sides, counts, strict=True)
    ]


def best_columns(scores: Floats, k: int = DEPTH) -> Ints:
    """Each row's best, best first."""
    k = min(k, scores.shape[1])
    best = np.argpartition(-scores, k - 1, axis=1)[:, :k]
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1).astype(np.int32)


def _citations(side: Side) -> Sparse:
    cited = enumerate(document["links"] for document in side.documents)
    pairs = [(row, side.rows[link]) for row, links in cited for link in links if link in side.rows]
    return pair_matrix(np.array(pairs, np.int32).reshape(-1, 2), (len(side), len(side))).sign()
