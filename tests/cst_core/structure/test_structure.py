import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.special import softmax

from cst_core.corpus import Links, no_pairs
from cst_core.ranking.graph import LINKED_ALIKE, Graph, Known, undirected
from cst_core.ranking.rivals import exclusive_marginals
from cst_core.structure import assign, factor_graph, walk
from cst_core.structure.assignment import LEAST_ALONE
from cst_core.structure.random_walk import RESTART, transitions
from cst_core.workers import Workers

COUNT, KNOWN = 300, 100
EVERY_QUERY = np.arange(COUNT, dtype=np.int32)


def twin_sources(alike=True):
    """Query i matches target i, its first candidate. The text is a weak hint, and the links may be alike."""
    random = np.random.default_rng(0)
    links, other_links = random.random((2, COUNT, COUNT)) < 0.03
    citations = [
        csr_array(side & (random.random(side.shape) < 0.8), dtype=np.float32)
        for side in (links, links if alike else other_links)
    ]
    offsets = [[0, *random.choice(np.arange(1, COUNT), 9, replace=False)] for _ in range(COUNT)]
    rows = ((EVERY_QUERY[:, None] + offsets) % COUNT).astype(np.int32)
    rows[::2, -1] = -1
    logits = (random.normal(size=rows.shape) + 1.5 * (np.arange(10) == 0)).astype(np.float32)
    return rows, logits, Known.of(0, Links((0, 1), np.column_stack([EVERY_QUERY[:KNOWN]] * 2)), citations)


def accuracy(scores):
    return np.mean(scores[KNOWN:].argmax(axis=1) == 0)


def test_local_push_agrees_with_the_exact_walk():
    rows, logits, known = twin_sources()
    probabilities = softmax(logits, axis=1)
    steps = transitions(rows, probabilities, known).toarray()
    exact = RESTART * np.linalg.inv(np.eye(2 * COUNT) - (1 - RESTART) * steps)[:COUNT, COUNT:]

    shares = walk(rows, probabilities, known, EVERY_QUERY)

    assert shares == pytest.approx(np.take_along_axis(exact, rows, axis=1) * (rows >= 0), abs=2e-4)
    assert accuracy(shares) > accuracy(logits)


def test_a_walk_is_the_same_alone_and_on_two_threads():
    rows, logits, known = twin_sources()
    together = walk(rows, softmax(logits, axis=1), known, EVERY_QUERY, Workers(2))
    alone = walk(rows, softmax(logits, axis=1), known, EVERY_QUERY[[280, 7]])
    assert np.array_equal(alone, together[[280, 7]])


def test_agreement_is_its_dense_formula():
    rows, _, known = twin_sources()
    ours, theirs = (undirected(each).toarray() for each in known.citations)
    rarity = (1 + np.log((1 + COUNT) / (1 + theirs.sum(axis=0)))) * known.partners
    carried, held = ours @ known.matches.toarray() * rarity, theirs * rarity
    lengths = np.outer(np.linalg.norm(carried, axis=1), np.linalg.norm(held, axis=1))
    expected = np.take_along_axis(carried @ held.T / np.maximum(lengths, 1e-9), rows, axis=1) * (rows >= 0)
    agreement = Graph(known, 0 * known.matches).agreement(LINKED_ALIKE)
    assert agreement.cosines(EVERY_QUERY, rows) == pytest.approx(expected, rel=1 / 30)  # weights are bytes


@pytest.mark.parametrize("one_to_one", [True, False])
@pytest.mark.parametrize("with_text", [True, False])
def test_matching_neighbours_find_the_partner(one_to_one, with_text):
    rows, logits, known = twin_sources()
    marginals = factor_graph(rows, logits if with_text else None, known, one_to_one=one_to_one)
    assert accuracy(logits) < 0.6
    assert np.mean(marginals[KNOWN:, 0] > 0.5) > 0.95
    assert (marginals[:KNOWN, 0] == 1).all()
    assert (marginals[rows < 0] == 0).all()


def test_links_that_mean_nothing_do_no_harm():
    rows, logits, known = twin_sources(alike=False)
    assert accuracy(factor_graph(rows, logits, known, one_to_one=False)) > accuracy(logits) - 0.03


@pytest.mark.parametrize("one_to_one", [True, False])
def test_without_links_or_known_matches_the_score_stands(one_to_one):
    empty = csr_array((2, 2), dtype=np.float32)
    rows, logits = np.array([[1], [-1]], np.int32), np.array([[np.log(3)], [-np.inf]], np.float32)
    marginals = factor_graph(rows, logits, Known(empty, empty, (empty, empty)), one_to_one=one_to_one)
    assert marginals.ravel() == pytest.approx([0.75, 0])


def test_rivals_share_one_target():
    # The possible worlds weigh 1 (nobody), 6 and 3.
    marginals = exclusive_marginals(np.zeros((2, 1), np.int32), np.log([[6.0], [3.0]]))
    assert marginals.ravel() == pytest.approx([0.6, 0.3])


def test_assignment_keeps_known_pairs_and_leaves_the_unmatched_alone():
    rows = np.array([[0, 1], [0, -1], [2, 3], [3, -1], [4, -1]], np.int32)
    probabilities = np.array([[0.6, 0.4], [0.9, 0], [0.2, 0.1], [0.9, 0], [0.9, 0]], np.float32)
    assert assign(rows, probabilities, np.array([[4, 3]], np.int32)).tolist() == [1, 0, -1, -1, 3]


def test_the_assignment_is_the_best_one():
    rows, logits, _ = twin_sources()
    probabilities = softmax(np.where(rows < 0, -np.inf, 3 * logits), axis=1)
    gains = np.zeros((COUNT, COUNT + 1))  # row -1 lands in the last column
    np.put_along_axis(gains, rows, np.log(np.maximum(probabilities / LEAST_ALONE, 1)), axis=1)

    partners = assign(rows, probabilities, no_pairs())

    assert np.bincount(partners[partners >= 0]).max() == 1
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert gains[EVERY_QUERY, partners].sum() == pytest.approx(best, rel=1e-5)
