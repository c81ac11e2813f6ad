import numpy as np
import pytest
from scipy.special import log_softmax

from cst_core.linalg import unit_rows
from cst_core.ranking.signals.adapter import fit_adapter, gradient


def test_the_gradient_is_that_of_the_cross_entropy_from_both_sides():
    rng = np.random.default_rng(0)
    first, second, linked = rng.normal(size=(6, 4)), rng.normal(size=(5, 4)), 1.0 * (rng.random((6, 5)) < 0.2)
    adapter, step = np.eye(4) + rng.normal(0, 0.1, (4, 4)), rng.normal(0, 1e-6, (4, 4))

    def loss(matrix):
        ours, theirs = (each @ matrix for each in (first, second))
        logits = 15 * ours @ theirs.T / np.outer(*(np.linalg.norm(each, axis=1) for each in (ours, theirs)))
        return -sum(
            np.mean([log_softmax(row)[own > 0].mean() for row, own in zip(*side, strict=True) if own.any()])
            for side in ((logits, linked), (logits.T, linked.T))
        )

    slope = np.sum(gradient(adapter, first, second, linked) * step)
    assert slope == pytest.approx(loss(adapter + step) - loss(adapter), rel=1e-3)


def test_it_learns_which_directions_partners_share_also_for_pairs_that_it_never_saw():
    rng = np.random.default_rng(0)
    meaning = rng.normal(size=(600, 8))
    first, second = (
        unit_rows(np.hstack([meaning, rng.normal(size=(600, 24))]).astype(np.float32)) for _ in range(2)
    )

    def right(pairs):
        adapter = fit_adapter((first, second), np.column_stack([np.arange(pairs)] * 2), 0)
        cosines = unit_rows(first[400:] @ adapter) @ unit_rows(second[400:] @ adapter).T
        return np.mean(cosines.argmax(axis=1) == np.arange(200))

    assert right(0) < 0.2 and right(400) > 0.9
