"""Each kernel beside a plain twin."""

import numpy as np
import pytest
from scipy import sparse

from cst_core.retrieval.postings import Postings
from cst_core.retrieval.pruning import by_strongest_terms
from cst_core.retrieval.segments import Segment, Segmented, take
from cst_core.retrieval.store import ExactStore, Indexed, Scope
from cst_core.retrieval.top import Top, top_of_product
from cst_core.retrieval.vectors import LEVELS, Dense, quantised, restored


def random_queries(count, seed):
    rng = np.random.default_rng(seed)
    dense = {name: Dense.of(rng.normal(size=(count, width))) for name, width in [("a", 33), ("b", 2)]}
    terms = sparse.random_array((count, 90), density=0.1, format="csr", dtype=np.float32, rng=rng)
    return dense | {"c": terms}


def random_targets(count, seed):
    vectors = random_queries(count, seed)
    return vectors | {"c": quantised(vectors["c"])}


def indexed(vectors):
    return Indexed(vectors, {"c": Postings.of(vectors["c"])})


def store_of(targets):
    return ExactStore(Segmented.of(indexed(targets), targets["c"].shape[0]))


def everything(count):
    return Scope(np.ones(count, bool))


def assert_best(top, scores):
    k = top.rows.shape[1]
    assert np.allclose(top.scores, -np.sort(-scores)[:, :k], atol=1e-4)
    assert np.allclose(
        top.scores, np.where(top.rows < 0, -np.inf, np.take_along_axis(scores, top.rows, 1)), atol=1e-4
    )


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("share", [1, 0.2, 0.01])
@pytest.mark.parametrize("blocks", [1, 3])
def test_it_finds_what_a_full_sort_finds(count, share, blocks):
    queries, targets = random_queries(count, 0), random_targets(500, 1)
    allowed = np.random.default_rng(2).random(500) < share
    ours, theirs = (np.arange(size, dtype=np.int32) % blocks for size in (count, 500))
    scores = sum(queries[name].floats() @ targets[name].floats().T for name in "ab")
    scores += (queries["c"] @ restored(targets["c"]).T).toarray()
    top = store_of(targets).top(queries, count, 7, Scope(allowed, blocks=(ours, theirs)))
    assert_best(top, np.where(allowed & (ours[:, None] == theirs), scores, -np.inf))


def test_a_score_is_the_same_alone_in_a_batch_and_as_a_given_pair():
    queries, store = random_queries(40, 0), store_of(random_targets(100, 1))
    alone, batch = (
        store.top(take(queries, np.array([17])), 1, 3, everything(100)),
        store.top(queries, 40, 50, everything(100)),
    )
    assert np.array_equal(alone.scores[0], batch.scores[17, :3])
    assert np.array_equal(store.score(queries, batch.rows).scores, batch.scores)


def test_ties_go_to_the_lower_row_and_short_lists_are_padded():
    store = store_of(take(random_targets(1, 1), np.zeros(3, np.int32)))
    assert store.top(random_queries(1, 0), 1, 2, everything(3)).rows.tolist() == [[0, 1]]
    assert store.top(random_queries(1, 0), 1, 5, everything(3)).rows.tolist() == [[0, 1, 2, -1, -1]]


def test_segments_with_deletions_answer_as_one_segment_of_the_live_documents():
    queries, targets = random_queries(20, 0), random_targets(90, 1)
    parts = np.split(np.arange(90, dtype=np.int32), [60, 80])
    live = np.random.default_rng(0).permutation(90)[:50].astype(np.int32)
    pieces = ExactStore(Segmented(tuple(Segment(part, indexed(take(targets, part))) for part in parts), live))
    found, wanted = (
        each.top(queries, 20, 9, everything(50)) for each in (pieces, store_of(take(targets, live)))
    )
    assert np.array_equal(found.rows, wanted.rows) and np.array_equal(found.scores, wanted.scores)
    assert np.array_equal(pieces.score(queries, found.rows).scores, found.scores)


def test_postings_cross_long_gaps_and_hold_hashed_terms():
    rows, term = np.array([5, 200_000], np.int32), np.int32(2**31 - 2)
    targets = sparse.csr_array((np.float32([1, 2]), (rows, np.full(2, term))), (200_001, 2**31 - 1))
    top = store_of({"c": quantised(targets)}).top({"c": targets[rows[:1]]}, 1, 3, everything(200_001))
    assert (top.rows.tolist(), top.scores.tolist()) == ([[200_000, 5, 0]], [[2, 1, 0]])


def test_with_budget_enough_the_strongest_terms_give_the_exact_best():
    queries, targets, allowed = (
        random_queries(30, 0)["c"],
        random_targets(400, 1)["c"],
        np.arange(400) % 3 > 0,
    )
    scores = (queries @ restored(targets).T).toarray()
    rows, named = np.where(allowed, np.arange(400), -1).astype(np.int32), np.full((30, 1), 7, np.int32)
    top = by_strongest_terms({"c": queries}, {"c": Postings.of(targets)}, rows, named, 5, 10**6)
    assert top.scores[:, 0] == pytest.approx(scores[:, 7], abs=1e-4)
    assert_best(top[:, 1:], np.where(allowed & (scores > 0) & (rows != 7), scores, -np.inf))


def test_the_top_of_a_product():
    left, right = random_queries(30, 0)["c"], random_queries(40, 1)["c"].T.tocsr()
    scores = (left @ right).toarray()
    assert_best(top_of_product(left, right, 30), np.where(scores > 0, scores, -np.inf))


def test_lacking_leaves_each_new_target_once():
    listed, offered = np.random.default_rng(0).integers(-1, 12, (2, 20, 8), np.int32)
    found = Top(listed, np.zeros((20, 8), np.float32)).lacking(offered)
    for new, ours, theirs in zip(found, listed, offered, strict=True):
        assert new[new >= 0].tolist() == sorted({*theirs} - {*ours, -1})


def test_a_byte_keeps_a_weight_to_within_a_thirtieth():
    weights = np.geomspace(LEVELS[1], LEVELS[-1], 1000, dtype=np.float32)[None]
    assert np.allclose(restored(quantised(sparse.csr_array(weights))).toarray(), weights, rtol=1 / 30)


def test_the_targets_of_a_filter_give_the_same_hits_when_they_are_indexed_apart():
    queries, store = random_queries(40, 0), store_of(random_targets(300, 1))
    allowed = np.random.default_rng(2).random(300) < 0.3
    blocks = np.arange(40, dtype=np.int32) % 2, np.arange(300, dtype=np.int32) % 2
    scope = Scope(allowed, blocks=blocks, subsets={})
    apart, whole = store.top(queries, 40, 50, scope), store.top(queries, 40, 50, Scope(allowed, (), blocks))
    assert len(scope.subsets) == 1
    assert np.array_equal(apart.rows, whole.rows) and np.array_equal(apart.scores, whole.scores)
