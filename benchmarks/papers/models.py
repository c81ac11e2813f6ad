"""The topic models that the paper compares, trained on one task."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from benchmarks.tasks import DEPTH, Task
from cst_core.arrays import Floats, Ints
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.search.nearest import Top, exact_top
from cst_core.search.vectors import Vectors, pair_scores
from cst_core.structure import Network
from cst_core.topics import Blda, TopicSettings, train_blda, train_cst
from cst_core.workers import Workers
from cst_indexer.sources.source import Source
from cst_indexer.words import Vocabulary

PUBLISHED = TopicSettings(topics=50, paper=True, sweeps=100)  # the sweeps are those of the Gibbs start
DEFAULTS = TopicSettings()
WORKERS = Workers()


@dataclass(frozen=True)
class Similarity:
    """score = query · target + bias, over all of a task's documents."""

    queries: Vectors
    targets: Vectors
    bias: float = 0.0

    def top(self, rows: Ints | slice = slice(None), k: int = DEPTH) -> Top:
        top = exact_top(self.queries[rows], self.targets, k, WORKERS)
        return Top(top.rows, top.scores + np.float32(self.bias))

    def of(self, candidates: Ints) -> Floats:
        """The scores of each query's candidates, [all queries, k]. Those of padding mean nothing."""
        queries = np.repeat(np.arange(len(candidates)), candidates.shape[1])
        scores = pair_scores(self.queries, self.targets, queries, candidates.ravel().clip(0))
        return scores.reshape(candidates.shape) + np.float32(self.bias)


@dataclass(frozen=True)
class Study:
    """A task's word counts, and the models trained on them so far."""

    task: Task
    vocabulary: Vocabulary
    corpora: tuple[Corpus, Corpus]
    matches: Ints  # [pairs, 2]: what the models learn from
    _starts: dict[TopicSettings, Blda] = field(default_factory=dict)
    _trained: dict[tuple[str, TopicSettings], Similarity] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task) -> "Study":
        tables = task.queries.table, task.targets.table
        vocabulary, counts = Vocabulary.learn(tables, WORKERS)
        first, second = (
            Corpus(vocabulary.keys, words, Source.of("", table).citations)
            for words, table in zip(counts, tables, strict=True)
        )
        return cls(task, vocabulary, (first, second), np.unique(task.rows_of(task.known), axis=0))

    @cached_property
    def examples(self) -> Ints:
        """Every other linked query. Classifiers learn from these, with features blind to their links."""
        return np.unique(self.matches[:, 0])[::2]

    @cached_property
    def without_examples(self) -> "Study":
        rest = self.matches[~np.isin(self.matches[:, 0], self.examples)]
        return Study(self.task, self.vocabulary, self.corpora, rest)

    @property
    def has_citations(self) -> bool:
        return all(corpus.citations.nnz for corpus in self.corpora)

    def network(self, matches: Ints) -> Network:
        return Network(self.corpora[0].citations, self.corpora[1].citations, matches)

    def lda(self, settings: TopicSettings) -> Similarity:
        """Cosines from one LDA over both sources together. It sees no links."""
        if ("lda", settings) not in self._trained:
            words = [corpus.counts[WORDS] for corpus in self.corpora]
            citations = sparse.block_diag([corpus.citations for corpus in self.corpora], "csr")
            both = Corpus(self.vocabulary.keys, {WORDS: sparse.vstack(words, "csr")}, citations)
            model = train_blda([both], [], settings, WORKERS)
            ends = (Vectors({"topics": model.vectors(0, counts, WORKERS)}) for counts in words)
            self._trained["lda", settings] = Similarity(*ends)
        return self._trained["lda", settings]

    def rtm(self, settings: TopicSettings) -> Similarity:
        """The relational topic model is CST without cross-sampling."""
        return self.cst(replace(settings, cross_sampling=False))

    def cst(self, settings: TopicSettings) -> Similarity:
        """Link logits."""
        if ("cst", settings) not in self._trained:
            links = [Links((0, 1), self.matches)]
            start = TopicSettings(settings.topics, settings.paper, sweeps=settings.sweeps)
            if start not in self._starts:
                self._starts[start] = train_blda(self.corpora, links, start, WORKERS)
            model = train_cst(self.corpora, links, self._starts[start], settings, WORKERS)
            vectors = [model.vectors(side, self.corpora[side].counts[WORDS], WORKERS) for side in (0, 1)]
            queries, bias = model.query_side(0, 1, vectors[0])
            self._trained["cst", settings] = Similarity(
                Vectors({"topics": queries}), Vectors({"topics": vectors[1]}), bias
            )
        return self._trained["cst", settings]
