import numpy as np
import pytest

from cst_core.topics.sparse_phi import SparsePhi


def smoothed(words, topics, rate):
    counts = np.random.default_rng(0).poisson(rate, (words, topics)).astype(np.float32) + 0.01
    return counts / counts.sum(axis=0)


@pytest.mark.parametrize(("words", "topics", "rate"), [(3000, 400, 0.02), (50, 2, 1), (1, 1, 1), (0, 3, 1)])
def test_a_word_keeps_its_total_and_every_topic_that_wrote_it(words, topics, rate):
    phi = smoothed(words, topics, rate)
    stored = SparsePhi.of(phi).dense()
    np.testing.assert_allclose(stored.sum(axis=1), phi.sum(axis=1), rtol=0.004)
    assert np.all((stored < 8 * phi) & (phi < 8 * stored))


def test_sparse_topics_are_nearly_exact_in_a_twentieth_of_the_space():
    phi = smoothed(3000, 400, 0.02)
    stored = SparsePhi.of(phi)
    assert sum(part.nbytes for part in stored.arrays) < phi.nbytes / 20
    np.testing.assert_allclose(stored.dense(np.array([7, 2999, 7])), phi[[7, 2999, 7]], rtol=0.004)
