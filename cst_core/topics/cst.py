"""Training the Cross-Source Topic model: the start, the rounds, and the last fit of the link term."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.csr import with_values
from cst_core.linalg import entry_rows, multiply
from cst_core.topics.blda import train_blda
from cst_core.topics.cross_fit import CrossFit
from cst_core.topics.em import Parameters, PosteriorMode, row_shares
from cst_core.topics.estimate import PhiEstimator, find_ties, source_topics
from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.link import LogisticLink
from cst_core.topics.model import Blda, Cst, SourceTopics, centre_of
from cst_core.topics.pairs import TrainingSet
from cst_core.topics.settings import TopicSettings, refuse_if_too_large
from cst_core.topics.words import TopicWords, word_keys
from cst_core.workers import Workers

PAPER_TOPICS = 50
_OWN_RATIO = 4.0
_PRIOR_STRENGTH, _PAPER_PRIOR_STRENGTH = 1000.0, 1.0
_MOST_ROUNDS, _PAPER_MOST_ROUNDS = 30, 200
_TOLERANCE, _PAPER_TOLERANCE = 0.03, 1e-4  # gain in the objective per token and round
_PAPER_FOLD_IN_ROUNDS = 20
_UNMATCHED_WEIGHT = 0.3  # at full weight, unmatched documents pull each source's topics their own way
_START_SWEEPS = 100
_LABEL = "Training CST"


def train_cst(
    corpora: Sequence[Corpus], links: Sequence[Links], blda: Blda, settings: TopicSettings, workers: Workers
) -> Cst:
    """Start from `blda`, so that topic k is one subject in both; if K differs, from a BLDA of its own.

    From random topics, each source's topic k would settle on a subject of its own.
    """
    random = np.random.default_rng(settings.seed)
    priors = settings.priors(sum(map(len, corpora)), PAPER_TOPICS)
    if blda.topics != priors.topics:
        brief = replace(settings, topics=priors.topics, sweeps=min(len(blda.history), _START_SWEEPS))
        blda = train_blda(corpora, links, brief, workers)
    sample = TrainingSet.draw(corpora, links, random)

    def read(source: int) -> tuple[TopicWords, Sparse]:
        words = TopicWords.choose(corpora[source], sample.rows[source], damped=not settings.paper)
        return words, words.select(corpora[source].counts[WORDS][sample.rows[source]])

    words, counts = zip(*workers.map(read, range(len(corpora))), strict=True)
    refuse_if_too_large(priors.topics, sum(map(len, words)), len(sample))
    if settings.paper:
        estimator = PhiEstimator(priors.beta)
        fold_in = FoldIn(priors.alpha, _PAPER_FOLD_IN_ROUNDS)
    else:
        estimator = PhiEstimator(priors.beta, find_ties(word_keys(corpora, words)))
        fold_in = FoldIn.for_matching(priors.topics)
    phi = workers.map(lambda source: _widened(blda.sources[source], words[source]), range(len(words)))
    mixes = np.vstack([fold_in.mixes(*pair, workers) for pair in zip(counts, phi, strict=True)])
    weights = np.full(len(sample), 1 if settings.paper else _UNMATCHED_WEIGHT, np.float32)
    weights[sample.matches] = 1
    problem = PosteriorMode(
        [_weighted(part, weights[span]) for part, span in zip(counts, sample.spans, strict=True)],
        sample.spans,
        priors.alpha * weights[:, None],
        _lambda_prior(sample, settings),
        estimator,
        sample.training_pairs(random),
        [None if settings.paper else centre_of(mixes[span]) for span in sample.spans],
        workers,
    )
    history, e_steps = _climb(problem, _start(problem, mixes, phi), settings)
    sources = tuple(
        source_topics(*parts, fold_in, settings.paper, workers)
        for parts in zip(corpora, words, estimator.from_e_steps(e_steps, workers), strict=True)
    )
    cross_fit = CrossFit(sample, counts, e_steps, estimator, fold_in, workers)
    link = cross_fit.link(sources, settings.folds, random)
    workers.report(_LABEL, len(history), len(history))
    return Cst(sources, fold_in, tuple(history), link.gamma, link.bias, settings.own_ratio or _OWN_RATIO)


def _climb(
    problem: PosteriorMode, state: Parameters, settings: TopicSettings
) -> tuple[list[float], list[EStep]]:
    """Returns the objective at each round, and the last E-step."""
    most = settings.rounds or (_PAPER_MOST_ROUNDS if settings.paper else _MOST_ROUNDS)
    tolerance = _PAPER_TOLERANCE if settings.paper else _TOLERANCE
    history: list[float] = []
    while True:
        e_steps = problem.expect(state)
        history.append(problem.objective(state, e_steps))
        problem.workers.report(_LABEL, len(history) - 1, most)
        settled = len(history) > 1 and history[-1] - history[-2] < tolerance
        if len(history) == most or (settled and not settings.rounds):
            return history, e_steps
        state = problem.maximise(state, e_steps)


def _start(problem: PosteriorMode, mixes: Floats, phi: list[Floats]) -> Parameters:
    """The state after one estimate of φ, which ties spellings and learns the words that are new."""
    mixes[mixes[:, 0] == 0] = 1 / mixes.shape[1]
    lambdas = row_shares(problem.lambda_prior)
    theta = multiply(lambdas, mixes, problem.workers)
    state = Parameters(theta, problem.vectors(theta), lambdas, phi, LogisticLink.prior(mixes.shape[1]))
    phi = problem.estimator.from_e_steps(problem.expect(state), problem.workers)
    return replace(state, phi=phi)


def _lambda_prior(sample: TrainingSet, settings: TopicSettings) -> Sparse:
    """e1 for a document itself, and e2 for each of its matches."""
    e2 = settings.prior_strength or (_PAPER_PRIOR_STRENGTH if settings.paper else _PRIOR_STRENGTH)
    e1 = e2 * (settings.own_ratio or _OWN_RATIO)
    matches = sample.matches if settings.cross_sampling else sample.matches[:0]
    own = np.arange(len(sample), dtype=np.int32)
    ends = np.r_[own, matches[:, 0], matches[:, 1]], np.r_[own, matches[:, 1], matches[:, 0]]
    values = np.repeat(np.array([e1, e2], np.float32), [len(own), matches.size])
    return csr_array((values, ends), (len(own), len(own)))


def _weighted(counts: Sparse, weights: Floats) -> Sparse:
    return with_values(counts, counts.data * weights[entry_rows(counts)])


def _widened(source: SourceTopics, words: TopicWords) -> Floats:
    """BLDA's φ over CST's words. A word that BLDA does not know is equally likely in every topic."""
    places = source.words.places[words.columns]
    phi = np.full((len(words), source.phi.shape[1]), 1 / max(1, len(words)), np.float32)
    phi[places >= 0] = source.phi[places[places >= 0]]
    return phi
