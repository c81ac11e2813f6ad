import numpy as np
import pytest
from scipy import sparse

from cst_core.search.nearest import exact_top
from cst_core.search.vectors import Vectors
from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.stores import lookup
from cst_indexer.stores.lookup import Lookup


def clustered(count, seed, terms=True):
    """Documents around 100 subjects, each with a direction and some terms of its own."""
    rng = np.random.default_rng(seed)
    subjects = rng.integers(100, size=count)
    dense = np.random.default_rng(0).normal(size=(100, 48))[subjects] + rng.normal(size=(count, 48))
    columns = subjects[:, None] * 30 + rng.integers(60, size=(count, 12))
    words = sparse.csr_array(
        (rng.random(columns.size, np.float32) * 4, (np.repeat(np.arange(count), 12), columns.ravel())),
        (count, 3100),
    )
    return Vectors({"topics": dense.astype(np.float32)}, {"words": words} if terms else {})


@pytest.mark.parametrize("terms", [False, True])
@pytest.mark.parametrize("exact_up_to", [100, 40_000])
def test_a_narrow_filter_gives_the_exact_best(tmp_path, monkeypatch, terms, exact_up_to):
    monkeypatch.setattr(lookup, "EXACT_UP_TO", exact_up_to)
    queries, targets = clustered(30, 1, terms), clustered(5000, 2, terms)
    allowed = np.arange(5000) % 250 == 0
    top = Lookup.build(targets, lambda: queries, tmp_path, ONE_THREAD).top(
        queries, targets, allowed, 10, ONE_THREAD
    )
    assert np.array_equal(top.rows, exact_top(queries, targets, 10, ONE_THREAD, allowed).rows)


def test_faiss_breaks_ties_as_the_exact_scan_does(tmp_path):
    queries, targets = clustered(30, 1, False), clustered(10, 2, False)[np.arange(400) % 10]
    allowed = np.arange(400) != 3
    flat = Lookup.build(targets, lambda: queries, tmp_path, ONE_THREAD)
    assert flat.flat
    assert np.array_equal(
        flat.top(queries, targets, allowed, 5, ONE_THREAD).rows,
        exact_top(queries, targets, 5, ONE_THREAD, allowed).rows,
    )


@pytest.mark.parametrize("share", [1, 0.3])
def test_a_large_collection_is_searched_approximately_and_scored_exactly(tmp_path, monkeypatch, share):
    monkeypatch.setattr(lookup, "EXACT_UP_TO", 100)
    queries, targets = clustered(200, 1), clustered(20_000, 2)
    allowed = np.random.default_rng(3).random(20_000) < share
    large = Lookup.build(targets, lambda: queries, tmp_path, Workers(2))
    assert large.shortlister
    top, exact = (
        large.top(queries, targets, allowed, 10, Workers(2)),
        exact_top(queries, targets, 10, ONE_THREAD, allowed),
    )
    agree = top.rows == exact.rows
    assert agree.mean() >= 0.98 and np.array_equal(top.scores[agree], exact.scores[agree])
    assert allowed[top.rows].all()


def test_a_query_for_which_faiss_finds_nothing_still_gets_k_hits(tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "EXACT_UP_TO", 100)
    targets = clustered(6000, 2, terms=False)
    large = Lookup.build(targets, lambda: targets[:200], tmp_path, ONE_THREAD)
    nothing = Vectors({"topics": np.zeros((1, 48), np.float32)})
    assert (large.top(nothing, targets, np.ones(6000, bool), 10, ONE_THREAD).rows >= 0).all()
