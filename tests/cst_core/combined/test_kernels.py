"""Each kernel beside a plain twin."""

from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

from cst_core.combined.ranking.rivalry import rival_claims
from cst_core.sparse import strongest
from cst_core.ranking.signals.association import associate


@pytest.mark.parametrize("count", [1, 5, 40])
def test_strongest_keeps_each_rows_largest_and_the_earlier_of_equals(count):
    values = np.random.default_rng(0).integers(0, 9, (30, 20)).astype(np.float32) / 7
    wanted = np.zeros_like(values)
    places = np.argsort(-values, axis=1, kind="stable")[:, :count]
    np.put_along_axis(wanted, places, np.take_along_axis(values, places, 1), 1)
    assert np.array_equal(strongest(csr_array(values), count).toarray(), wanted)


def test_terms_that_are_best_for_each_other_are_associated_by_their_shrunk_cosine():
    rng = np.random.default_rng(0)
    first = (rng.random((80, 12)) < 0.2) * rng.random((80, 12), np.float32)
    second = (first * (rng.random(first.shape) < 0.8))[:, ::-1]
    together = (first > 0).T.astype(float) @ (second > 0)
    cosines = first.T @ second / np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    cosines *= 1 - 1 / np.maximum(together, 1)
    found = associate(csr_array(first), csr_array(second))
    assert found.terms.tolist() == [[term, 11 - term] for term in range(12)]
    assert np.allclose(found.strengths, np.sqrt(cosines.max(axis=1)), rtol=1e-4)


def test_rival_claims_give_the_exact_chances_of_a_matching_without_cycles():
    rows = np.array([[0, 1], [1, 2], [2, 3]], np.int32)
    odds = np.array([[2, 30], [50, 4], [9, 1]], np.float32)
    exact = np.zeros((3, 3))
    for choices in product(range(3), repeat=3):  # the third choice is to have no partner
        taken = [(query, place) for query, place in enumerate(choices) if place < 2]
        if len({rows[pair] for pair in taken}) == len(taken):
            exact[range(3), choices] += np.prod([odds[pair] for pair in taken])
    worth = odds / np.exp(rival_claims(rows, np.log(odds), np.ones(3, bool), 4))
    assert np.allclose(worth, exact[:, :2] / exact[:, 2:], rtol=1e-4)
