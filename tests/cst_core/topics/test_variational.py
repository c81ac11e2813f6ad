from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import digamma, softmax
from scipy.stats import dirichlet, entropy, rankdata

from cst_core.corpus import WORDS, Links
from cst_core.topics import TopicSettings, train_blda, train_cst
from cst_core.topics.settings import Priors
from cst_core.topics.variational import VariationalEm, _exponentiate
from cst_core.workers import ONE_THREAD
from tests.cst_core.topics.planted import corpus_of, pairs

ALPHA, SMOOTHING = 0.4, 0.05
COUNTS = np.random.default_rng(0).poisson(1, (5, 8)).astype(np.float32)
SOURCES = [0, 0, 0, 1, 1]
BETA = np.float32([[4, 0, 0, 1, 1], [0, 4, 0, 1, 0], [0, 0, 4, 0, 0], [1, 1, 0, 4, 0], [1, 0, 0, 0, 4]])
LABELS = np.float32(BETA == 1)
LABELS[2, 4] = LABELS[4, 2] = -1
EM = VariationalEm(
    [csr_array(COUNTS[:3]), csr_array(COUNTS[3:])],
    [slice(0, 3), slice(3, 5)],
    Priors(3, ALPHA, SMOOTHING),
    csr_array(BETA),
    csr_array(LABELS),
    ONE_THREAD,
)


def epsilon_of(posterior):
    """[documents, words, documents]."""
    epsilon = np.zeros((5, 8, 5))
    epsilon[COUNTS > 0] = np.vstack([part.toarray() for part in posterior.epsilon])
    return epsilon


def dirichlet_terms(fitted, prior):
    """E log p − E log q."""
    fitted, prior = np.float64(fitted), np.float64(prior)
    if len(fitted) == 1:
        return 0
    even = np.full(len(prior), 1 / len(prior))
    logs = digamma(fitted) - digamma(fitted.sum())
    return dirichlet.logpdf(even, prior) + (prior - 1) @ (logs - np.log(even)) + dirichlet.entropy(fitted)


def test_a_round_equals_the_equations_and_its_elbo_the_definition():
    rounds = EM.rounds(EM.start(np.random.default_rng(0)))
    _, old = list(islice(rounds, 3))[-1]
    old_epsilon, eta, lengths = epsilon_of(old), old.eta.toarray(), COUNTS.sum(axis=1, keepdims=True)
    elbo, new = next(rounds)

    log_theta = digamma(old.tau) - digamma(old.tau.sum(axis=1, keepdims=True))
    log_lambda = np.where(BETA > 0, digamma(eta) - digamma(eta.sum(axis=1, keepdims=True)), -1e9)
    log_phi = np.log(old.phi)[SOURCES]
    upsilon, vartheta = old.upsilon.copy(), np.zeros((5, 8, 3))
    for d in range(5):
        pull = old.gamma * (LABELS[d] @ upsilon) / lengths[d]
        vartheta[d] = softmax(log_phi[d] + old_epsilon[d] @ log_theta + pull, axis=1)
        upsilon[d] = COUNTS[d] @ vartheta[d] / lengths[d]
    epsilon = softmax(log_lambda[:, None] + vartheta @ log_theta.T, axis=2) * (COUNTS > 0)[:, :, None]
    agreement = np.einsum("de,dk,ek->k", np.triu(LABELS), upsilon, upsilon)
    by_word = [SMOOTHING + np.einsum("dw,dwk->wk", COUNTS[span], vartheta[span]) for span in EM.spans]
    for found, expected in (
        (new.eta.toarray(), BETA + np.einsum("dw,dwc->dc", COUNTS, epsilon)),
        (new.tau, ALPHA + np.einsum("dw,dwc,dwk->ck", COUNTS, epsilon, vartheta)),
        (epsilon_of(new), epsilon),
        (new.upsilon, upsilon),
        (new.phi, [part / part.sum(axis=0) for part in by_word]),
        (new.gamma, agreement / (2 * EM.zeta)),
    ):
        np.testing.assert_allclose(found, expected, rtol=2e-4)

    per_token = np.sum(vartheta * (log_phi + old_epsilon @ log_theta), axis=2) + entropy(vartheta, axis=2)
    per_token += np.sum(old_epsilon * (log_lambda[:, None] - np.log(old_epsilon + 1e-300)), axis=2)
    bound = np.sum(COUNTS * per_token) + old.gamma @ agreement - EM.zeta * old.gamma @ old.gamma
    bound += SMOOTHING * np.log(old.phi).sum()
    for d, chosen in enumerate(BETA > 0):
        bound += dirichlet_terms(old.tau[d], [ALPHA] * 3) + dirichlet_terms(eta[d, chosen], BETA[d, chosen])
    assert elbo == pytest.approx(bound / COUNTS.sum(), rel=1e-5)


@pytest.mark.parametrize("alpha", [0.01, 1, 50])
@pytest.mark.parametrize("seed", range(3))
def test_the_elbo_never_falls(alpha, seed):
    em = replace(EM, priors=Priors(4, alpha, SMOOTHING))
    history = [elbo for elbo, _ in islice(em.rounds(em.start(np.random.default_rng(seed))), 40)]
    assert np.diff(history).min() > -1e-5
    assert history[-1] > history[0]


def test_the_series_is_the_exponential():
    values = np.linspace(-35, 5, 1001, dtype=np.float32)
    expected = np.exp(np.float64(values) - 5)
    assert _exponentiate(values) == 5
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def area_under_curve(scores, right):
    return (rankdata(scores)[right].mean() - (right.sum() + 1) / 2) / (~right).sum()


def test_topics_and_links_drawn_from_the_model_are_recovered():
    """Links follow equation 1, words the cross-sampling of Algorithm 1, and the sources share no word."""
    random, topics, size = np.random.default_rng(0), 5, 200
    theta, phi = random.dirichlet([0.1] * topics, (2, size)), random.dirichlet([0.05] * 500, (2, topics))
    true_scores = 6 * theta[0] @ theta[1].T - 7
    links = random.random((size, size)) < np.exp(true_scores)
    known = links & (random.random(links.shape) < 0.3)
    corpora = []
    for source, matches in enumerate((known, known.T)):
        lambdas = np.array([random.dirichlet(np.r_[4, row]) for row in matches])
        psi = lambdas[:, :1] * theta[source] + lambdas[:, 1:] @ theta[1 - source]
        corpora.append(corpus_of(random.multinomial(40, psi @ phi[source])))
    given = [Links((0, 1), pairs(np.argwhere(known)))]
    settings = TopicSettings(topics, paper=True, alpha=0.1, sweeps=1)
    blda = train_blda(corpora, given, settings, ONE_THREAD)
    fits = (train_cst(corpora, given, blda, replace(settings, seed=seed), ONE_THREAD) for seed in range(10))
    cst = max(fits, key=lambda fit: fit.history[-1])  # a random start can miss a topic

    overlaps = []
    for true, part in zip(phi, cst.sources, strict=True):
        read = true[:, part.words.columns]
        overlaps.append(np.sqrt(read / read.sum(axis=1, keepdims=True)) @ np.sqrt(part.phi.dense()))
    assert np.minimum(*overlaps).max(axis=1).min() > 0.8  # under one number in both sources

    projected = [cst.vectors(side, corpora[side].counts[WORDS], ONE_THREAD) for side in (0, 1)]
    queries, targets = (cst.with_fitted(side, np.arange(size), projected[side]) for side in (0, 1))
    assert np.array_equal((queries != projected[0]).any(axis=1), known.any(axis=1))
    query_side, bias = cst.linked_query_side(0, 1, queries, csr_array(known, dtype=np.float32), targets)
    scores = query_side @ targets.T + bias
    np.testing.assert_allclose(
        cst.probability(scores), np.exp(queries * cst.gamma @ targets.T + bias), rtol=1e-4
    )
    assert cst.probability(scores)[known.any(axis=1)].sum() == pytest.approx(known.sum(), rel=0.2)
    found, best = (area_under_curve(each[~known], links[~known]) for each in (scores, true_scores))
    assert found > best - 0.05
