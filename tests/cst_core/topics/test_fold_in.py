import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import digamma, softmax

from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.workers import ONE_THREAD

RANDOM = np.random.default_rng(0)
STORED = SparsePhi.of(RANDOM.dirichlet(np.full(30, 0.3), 19).T.astype(np.float32))
PHI = STORED.dense()
COUNTS = (RANDOM.integers(1, 5, (12, 30)) * np.tri(12, 30)).astype(np.float32)  # 1 to 12 distinct words


def test_folding_in_equals_its_equation():
    alpha = 0.1 * COUNTS.sum(axis=1, keepdims=True)
    theta = np.full((12, 19), 1 / 19)
    for _ in range(5):
        theta = alpha + theta * (COUNTS / (theta @ PHI.T) @ PHI)
        theta /= theta.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(FoldIn(0.1, 5).mixes(csr_array(COUNTS), STORED, ONE_THREAD), theta, rtol=1e-4)


def test_variational_folding_in_equals_its_equations():
    tau = np.ones((12, 19))
    for _ in range(5):
        vartheta = softmax(np.log(PHI) + digamma(tau)[:, None], axis=2)
        tau = 0.5 + np.einsum("dw,dwk->dk", COUNTS, vartheta)
    mixes = FoldIn(0.5, 5, "variational").mixes(csr_array(COUNTS), STORED, ONE_THREAD)
    np.testing.assert_allclose(mixes, (tau - 0.5) / COUNTS.sum(axis=1, keepdims=True), atol=1e-5)


def test_the_e_step_equals_its_equations():
    theta = np.random.default_rng(1).dirichlet(np.ones(19), 12).astype(np.float32)
    e_steps = EStep.weigh(csr_array(COUNTS), PHI, theta, ONE_THREAD)
    ratios = COUNTS / (theta @ PHI.T)
    np.testing.assert_allclose(e_steps.gains, ratios @ PHI, rtol=1e-4)
    np.testing.assert_allclose(e_steps.word_counts(ONE_THREAD), PHI * (ratios.T @ theta), rtol=1e-4)
    some = np.arange(12) % 2 == 0
    np.testing.assert_allclose(
        e_steps.word_counts(ONE_THREAD, some).sum(axis=1), COUNTS[some].sum(axis=0), rtol=1e-4
    )


def test_sampled_mixes_average_to_the_exact_posterior_mean():
    phi, alpha, copies = np.float32([[0.7, 0.05], [0.3, 0.95]]), 0.5, 2000
    stored = SparsePhi.of(np.tile(phi, (copies, 1)))
    phi = stored.dense()
    # Two words; P(z1, z2) ∝ φ·φ · α · (α + [z1 = z2]). Copies under other word numbers get other seeds.
    joint = np.outer(phi[0], phi[1]) * (alpha + np.eye(2))
    first_topic = (joint[0].sum() + joint[:, 0].sum()) / joint.sum()
    counts = csr_array(
        (
            np.ones(2 * copies, np.float32),
            np.arange(2 * copies, dtype=np.int32),
            np.arange(copies + 1, dtype=np.int32) * 2,
        )
    )
    mixes = FoldIn(alpha, 20, "gibbs").mixes(counts, stored, ONE_THREAD)
    assert mixes[:, 0].mean() == pytest.approx((first_topic + alpha) / (2 + 2 * alpha), abs=0.015)
