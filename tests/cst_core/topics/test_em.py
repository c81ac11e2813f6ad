from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from cst_core.topics.em import Parameters, PosteriorMode, row_shares
from cst_core.topics.estimate import PhiEstimator, find_ties
from cst_core.topics.link import LogisticLink
from cst_core.topics.pairs import LabelledPairs
from cst_core.workers import ONE_THREAD
from tests.cst_core.topics.planted import pairs

RANDOM = np.random.default_rng(0)
ALPHA, BETA = 0.2, 0.05
COUNTS = RANDOM.poisson(1, (5, 8)).astype(np.float32)  # documents 0 to 2 are one source, 3 and 4 the other
SOURCES = np.array([0, 0, 0, 1, 1])
PHI = [RANDOM.dirichlet(np.ones(8), 3).T.astype(np.float32, order="C") for _ in range(2)]
THETA = RANDOM.dirichlet(np.ones(3), 5).astype(np.float32)
E = np.float32([[4, 0, 0, 1, 1], [0, 4, 0, 1, 0], [0, 0, 4, 0, 0], [1, 1, 0, 4, 0], [1, 0, 0, 0, 4]])
PROBLEM = PosteriorMode(
    [csr_array(COUNTS[:3]), csr_array(COUNTS[3:])],
    [slice(0, 3), slice(3, 5)],
    np.full((5, 1), ALPHA, np.float32),
    csr_array(E),
    PhiEstimator(BETA),
    LabelledPairs.of(),
    [np.zeros(3, np.float32)] * 2,
    ONE_THREAD,
)
STATE = Parameters(THETA, PROBLEM.vectors(THETA), row_shares(csr_array(E)), PHI, LogisticLink.prior(3))


def shares(counts, axis):
    return counts / counts.sum(axis=axis, keepdims=True)


def test_a_round_equals_the_expected_counts_of_the_generative_story():
    joint = np.einsum("dc,ck,dwk->dwck", shares(E, 1), THETA, np.array(PHI)[SOURCES])
    drawn = COUNTS[:, :, None, None] * shares(joint, (2, 3))  # [writer, word, lender, topic]
    e_steps = PROBLEM.expect(STATE)
    after = PROBLEM.maximise(STATE, e_steps)

    np.testing.assert_allclose(after.theta, shares(ALPHA + drawn.sum(axis=(0, 1)), 1), rtol=1e-4)
    np.testing.assert_allclose(after.lambdas.toarray(), shares(E + drawn.sum(axis=(1, 3)), 1), rtol=1e-4)
    for source, phi in enumerate(after.phi):
        np.testing.assert_allclose(
            phi, shares(BETA + drawn[source == SOURCES].sum(axis=(0, 2)), 0), rtol=1e-4
        )
    posterior = np.sum(COUNTS * np.log(joint.sum(axis=(2, 3)))) + ALPHA * np.log(THETA).sum()
    posterior += BETA * np.log(PHI).sum() + np.sum(E[E > 0] * np.log(shares(E, 1)[E > 0]))
    assert np.isclose(PROBLEM.objective(STATE, e_steps), posterior / COUNTS.sum(), rtol=1e-5)


def test_the_link_term_draws_a_match_together_and_pushes_a_non_match_apart():
    def cosine(labelled):
        problem = replace(PROBLEM, pairs=labelled)
        vectors = problem.maximise(STATE, problem.expect(STATE)).vectors
        return vectors[2] @ vectors[4]

    match, non_match = (LabelledPairs.of((pairs([2, 4]), matched, 1)) for matched in (True, False))
    assert cosine(non_match) < cosine(LabelledPairs.of()) < cosine(match)


def test_words_spelt_alike_pool_their_counts_and_keep_each_sources_share():
    ties = find_ties([np.uint64([10, 20, 30]), np.uint64([20, 30, 40])])
    counts = [np.float32([[4], [3], [0]]), np.float32([[0], [0], [7]])]
    first, second = PhiEstimator(1, ties).topics(counts, ONE_THREAD)
    np.testing.assert_allclose(first.ravel(), [0.5, 0.5 * 5 / 7, 0.5 * 2 / 7], rtol=1e-5)
    np.testing.assert_allclose(second.ravel(), [0.2 * 5 / 7, 0.2 * 2 / 7, 0.8], rtol=1e-5)
