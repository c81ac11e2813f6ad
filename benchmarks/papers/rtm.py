"""Chang and Blei's relational topic model, by variational EM, with its exponential link.

Unlike CST it has one vocabulary and one φ for both sources, and no cross-sampling. A pair is linked with
probability exp(η · (z̄ ∘ z̄′) + ν), which is fitted against ρ imagined non-links at the prior's mean.
"""

import numpy as np
from scipy.special import digamma, softmax

from cst_core.arrays import Floats, Ints
from cst_core.corpus import WORDS, Corpus
from cst_core.sparse import pair_matrix
from cst_core.topics.fold_in import EStep
from cst_core.topics.words import TopicWords
from cst_core.workers import Workers

_TOPICS, _ALPHA, _BETA, _ROUNDS = 50, 1.0, 0.1, 100  # those of the published CST


def train_rtm(corpus: Corpus, links: Ints, workers: Workers) -> tuple[Floats, Floats, float]:
    """Returns each document's expected z̄, η and ν. Like CST's, a topic starts from a random linked pair."""
    random, size = np.random.default_rng(0), len(corpus)
    counts = TopicWords.choose(corpus, np.arange(size), damped=False).select(corpus.counts[WORDS])
    lengths = np.maximum(counts.sum(axis=1), 1)[:, None]
    neighbours = pair_matrix(np.vstack([links, links[:, ::-1]]), (size, size))
    seeds = links[random.integers(len(links), size=_TOPICS)]
    word_counts = (counts[seeds[:, 0]] + counts[seeds[:, 1]]).T.toarray(order="C")
    word_counts += counts.mean(axis=0)[:, None] * random.gamma(100, 0.01, word_counts.shape)
    shares, eta, nu = np.full((size, _TOPICS), 1 / _TOPICS, np.float32), np.zeros(_TOPICS, np.float32), 0.0
    for _ in range(_ROUNDS):
        phi = (word_counts + _BETA) / (word_counts + _BETA).sum(axis=0)
        weights = softmax(digamma(_ALPHA + lengths * shares) + eta * (neighbours @ shares) / lengths, axis=1)
        e_step = EStep.weigh(counts, phi, weights, workers)
        shares, word_counts = weights * e_step.gains / lengths, e_step.word_counts(workers)
        eta, nu = _link_parameters(shares, links, rho=size * (size - 1) / 2 - len(links))
    return shares, eta, nu


def _link_parameters(shares: Floats, links: Ints, rho: float) -> tuple[Floats, float]:
    together = np.sum(shares[links[:, 0]] * shares[links[:, 1]], axis=0, dtype=np.float64) + 1e-9
    apart = len(links) - together.sum()
    nu = np.log(apart) - np.log(apart + rho * (1 - 1 / _TOPICS))
    eta = np.log(together) - np.log(together + rho / _TOPICS**2) - nu
    return eta.astype(np.float32), float(nu)
