import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from cst_core.linalg import multiply, truncated_svd, unit_rows
from cst_core.sparse import inverse_frequencies, tfidf_rows
from cst_core.workers import ONE_THREAD, Workers


def sparse(rows):
    return csr_array(np.array(rows, np.float32))


def test_products_equal_scipys_at_any_thread_count():
    left = random_array((2500, 60), density=0.1, dtype=np.float32, rng=0).tocsr()
    right = np.random.default_rng(0).random((60, 37), np.float32)
    product = multiply(left, right, ONE_THREAD)
    np.testing.assert_allclose(product, left @ right, rtol=1e-5)
    np.testing.assert_allclose(multiply(left.toarray(), right, Workers(2)), product, rtol=1e-5)
    np.testing.assert_array_equal(multiply(left, right, Workers(3)), product)
    np.testing.assert_array_equal(multiply(left[[1500]], right, ONE_THREAD)[0], product[1500])


def test_tfidf_rows_have_unit_length_and_favour_rare_words():
    counts = sparse([[1, 1, 0], [0, 0, 0], [3, 0, 1]])
    rows = tfidf_rows(counts, inverse_frequencies(counts)).toarray()
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 0, 1], rtol=1e-6)
    assert rows[0, 1] / rows[0, 0] == pytest.approx((1 + np.log(4 / 2)) / (1 + np.log(4 / 3)))


def test_a_zero_row_stays_zero():
    np.testing.assert_allclose(unit_rows(np.float32([[3, 4], [0, 0]])), [[0.6, 0.8], [0, 0]])


def test_the_svd_finds_the_largest_singular_values():
    random = np.random.default_rng(0)
    dense = (random.normal(size=(1200, 40)) * 0.8 ** np.arange(40)) @ random.normal(size=(40, 300))
    svd = truncated_svd(sparse(dense), 8, 0, ONE_THREAD)
    np.testing.assert_allclose(svd.values, np.linalg.svd(dense, compute_uv=False)[:8], rtol=1e-3)
    np.testing.assert_allclose(svd.right.T @ svd.right, np.eye(8), atol=1e-3)
    np.testing.assert_allclose(dense @ svd.right / svd.values, svd.left, atol=1e-3)
    np.testing.assert_array_equal(truncated_svd(sparse(dense), 8, 0, Workers(2)).right, svd.right)


@pytest.mark.parametrize(
    ("dense", "rank"),
    [([[1, 2, 0], [2, 4, 0], [0, 0, 1]], 2), ([[5]], 1), (np.zeros((2, 3)), 0), (np.zeros((0, 3)), 0)],
)
def test_the_svd_stops_at_the_rank_of_the_matrix(dense, rank):
    svd = truncated_svd(sparse(dense), 10, 0, ONE_THREAD)
    assert len(svd.values) == rank
    np.testing.assert_allclose((svd.left * svd.values) @ svd.right.T, dense, atol=1e-4)
