import numpy as np
import pytest
from scipy.sparse import csr_array

from cst_core.topics.fold_in import EStep, FoldIn
from cst_core.workers import ONE_THREAD

RANDOM = np.random.default_rng(0)
PHI = RANDOM.dirichlet(np.full(30, 0.3), 19).T.astype(np.float32, order="C")
COUNTS = (RANDOM.integers(1, 5, (12, 30)) * np.tri(12, 30)).astype(np.float32)  # 1 to 12 distinct words


@pytest.mark.parametrize("per_token", [False, True])
def test_projection_equals_its_equation(per_token):
    alpha = 0.1 * (COUNTS.sum(axis=1, keepdims=True) if per_token else 1)
    theta = np.full((12, 19), 1 / 19)
    for _ in range(5):
        theta = alpha + theta * (COUNTS / (theta @ PHI.T) @ PHI)
        theta /= theta.sum(axis=1, keepdims=True)
    mixes = FoldIn(0.1, 5, per_token=per_token).mixes(csr_array(COUNTS), PHI, ONE_THREAD)
    np.testing.assert_allclose(mixes, theta, rtol=1e-4)


def test_the_evidence_equals_its_equations():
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
    phi, alpha, copies = np.float32([[0.7, 0.2], [0.3, 0.8]]), 0.5, 2000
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
    mixes = FoldIn(alpha, 20, sampled=True).mixes(counts, np.tile(phi, (copies, 1)), ONE_THREAD)
    assert mixes[:, 0].mean() == pytest.approx((first_topic + alpha) / (2 + 2 * alpha), abs=0.015)
