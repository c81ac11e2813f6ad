"""Training the Cross-Source Topic model, by default or as published: the start, the rounds, and the link."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.sparse import entry_rows, with_values
from cst_core.topics.cross_fit import CrossFit, partner_weights
from cst_core.topics.em import PosteriorMode
from cst_core.topics.estimate import PhiEstimator, find_ties, source_topics
from cst_core.topics.fold_in import FoldIn
from cst_core.topics.link import LogisticLink, exponential_bias
from cst_core.topics.model import Blda, Cst, FittedMixes, SourceTopics, centre_of
from cst_core.topics.pairs import TrainingSet
from cst_core.topics.settings import Priors, TopicSettings, refuse_if_too_large
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.topics.variational import VariationalEm
from cst_core.topics.words import TopicWords, word_keys
from cst_core.workers import Workers

Fit = TypeVar("Fit")

PAPER_TOPICS = 50
_OWN_RATIO = 4.0
_PRIOR_STRENGTH, _PAPER_PRIOR_STRENGTH = 1000.0, 1.0
_MOST_ROUNDS, _PAPER_MOST_ROUNDS = 30, 100
_TOLERANCE, _PAPER_TOLERANCE = 0.03, 1e-4  # gain in the objective per token and round
_PAPER_FOLD_IN_ROUNDS = 20
_UNMATCHED_WEIGHT = 0.3  # at full weight, unmatched documents pull each source's topics their own way
_LABEL = "Training CST"


def train_cst(
    corpora: Sequence[Corpus], links: Sequence[Links], blda: Blda, settings: TopicSettings, workers: Workers
) -> Cst:
    """By default from the topics of `blda`, so that topic k is one subject in both. The paper needs none."""
    random = np.random.default_rng(settings.seed)
    priors = settings.priors(sum(map(len, corpora)), PAPER_TOPICS)
    sample = TrainingSet.draw(corpora, links, random)

    def read(source: int) -> tuple[TopicWords, Sparse]:
        words = TopicWords.choose(corpora[source], sample.rows[source], damped=not settings.paper)
        return words, words.select(corpora[source].counts[WORDS][sample.rows[source]])

    words, counts = zip(*workers.map(read, range(len(corpora))), strict=True)
    trainer = _CstTrainer(corpora, sample, words, counts, priors, settings, random, workers)
    model = trainer.as_published() if settings.paper else trainer.starting_from(blda)
    workers.report(_LABEL, len(model.history), len(model.history))
    return model


@dataclass(frozen=True)
class _CstTrainer:
    """The sequences have an item for each source."""

    corpora: Sequence[Corpus]
    sample: TrainingSet
    words: Sequence[TopicWords]
    counts: Sequence[Sparse]  # [the sample's documents, words]
    priors: Priors
    settings: TopicSettings
    random: np.random.Generator
    workers: Workers

    @property
    def own_ratio(self) -> float:
        return self.settings.own_ratio or _OWN_RATIO

    def as_published(self) -> Cst:
        sample, labels = self.sample, self.sample.labels()
        prior = self._lambda_prior(_PAPER_PRIOR_STRENGTH)
        entries = np.concatenate([np.diff(part.indptr) for part in self.counts], dtype=np.int64)
        epsilons = entries @ np.diff(prior.indptr)
        refuse_if_too_large(self.priors.topics, sum(map(len, self.words)), prior.nnz, epsilons)
        em = VariationalEm(self.counts, sample.spans, self.priors, prior, labels, self.workers)
        history, fit = self._converge(em.rounds(em.start(self.random)), _PAPER_MOST_ROUNDS, _PAPER_TOLERANCE)
        labelled = np.diff(labels.indptr) > 0
        return Cst(
            tuple(
                SourceTopics(*pair, None) for pair in zip(self.words, map(SparsePhi.of, fit.phi), strict=True)
            ),
            FoldIn(self.priors.alpha, _PAPER_FOLD_IN_ROUNDS, "variational"),
            history,
            fit.gamma,
            exponential_bias(
                sample.ranking_pairs(fit.upsilon, self.random, self.workers), fit.upsilon, fit.gamma
            ),
            np.zeros((len(self.corpora),) * 2, np.float32),
            tuple(
                FittedMixes(rows[labelled[span]], fit.upsilon[span][labelled[span]])
                for rows, span in zip(sample.rows, sample.spans, strict=True)
            ),
        )

    def starting_from(self, blda: Blda) -> Cst:
        sample, workers = self.sample, self.workers
        refuse_if_too_large(blda.topics, sum(map(len, self.words)), len(sample))
        estimator = PhiEstimator(self.priors.beta, find_ties(word_keys(self.corpora, self.words)))
        fold_in = FoldIn.for_matching(blda.topics)
        phi = workers.map(lambda pair: _widened(*pair), list(zip(blda.sources, self.words, strict=True)))
        starts = zip(self.counts, workers.map(SparsePhi.of, phi), strict=True)
        mixes = np.vstack([fold_in.mixes(*pair, workers) for pair in starts])
        weights = np.full(len(sample), _UNMATCHED_WEIGHT, np.float32)
        weights[sample.matches] = 1
        em = PosteriorMode(
            [_weighted(part, weights[span]) for part, span in zip(self.counts, sample.spans, strict=True)],
            sample.spans,
            self.priors.alpha * weights[:, None],
            self._lambda_prior(_PRIOR_STRENGTH),
            estimator,
            sample.training_pairs(self.random),
            [centre_of(mixes[span]) for span in sample.spans],
            workers,
        )
        history, e_steps = self._converge(em.rounds(em.start(mixes, phi)), _MOST_ROUNDS, _TOLERANCE)
        sources = tuple(
            source_topics(*parts, fold_in, workers)
            for parts in zip(self.corpora, self.words, estimator.from_e_steps(e_steps, workers), strict=True)
        )
        cross_fit = CrossFit(sample, self.counts, e_steps, estimator, fold_in, workers)
        vectors = cross_fit.vectors(sources, self.settings.folds, self.random)
        link = LogisticLink.fit(sample.ranking_pairs(vectors, self.random, workers), vectors)
        partners = partner_weights(sample, vectors, link.gamma, 1 / self.own_ratio, self.random)
        return Cst(sources, fold_in, history, link.gamma, link.bias, partners * self.settings.cross_sampling)

    def _converge(
        self, rounds: Iterator[tuple[float, Fit]], most: int, tolerance: float
    ) -> tuple[tuple[float, ...], Fit]:
        """Returns the objective at each round, and what the last one gave."""
        most = self.settings.rounds or most
        history: list[float] = []
        while True:
            objective, fit = next(rounds)
            history.append(objective)
            self.workers.report(_LABEL, len(history) - 1, most)
            settled = len(history) > 1 and history[-1] - history[-2] < tolerance
            if len(history) == most or (settled and not self.settings.rounds):
                return tuple(history), fit

    def _lambda_prior(self, usual_strength: float) -> Sparse:
        """e1 for a document itself, and e2 for each of its matches."""
        e2 = self.settings.prior_strength or usual_strength
        matches = self.sample.matches if self.settings.cross_sampling else self.sample.matches[:0]
        own = np.arange(len(self.sample), dtype=np.int32)
        ends = np.r_[own, matches[:, 0], matches[:, 1]], np.r_[own, matches[:, 1], matches[:, 0]]
        values = np.repeat(np.array([e2 * self.own_ratio, e2], np.float32), [len(own), matches.size])
        return csr_array((values, ends), (len(own), len(own)))


def _weighted(counts: Sparse, weights: Floats) -> Sparse:
    return with_values(counts, counts.data * weights[entry_rows(counts)])


def _widened(source: SourceTopics, words: TopicWords) -> Floats:
    """BLDA's φ over CST's words. A word that BLDA does not know is equally likely in every topic."""
    known = np.isin(words.columns, source.words.columns)
    phi = np.full((len(words), source.phi.topics), 1 / max(1, len(words)), np.float32)
    phi[known] = source.phi.dense(source.words.places[words.columns[known]])
    return phi
