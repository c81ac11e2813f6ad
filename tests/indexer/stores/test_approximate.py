from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from cst_core.retrieval.segments import Segment, Segmented, take
from cst_core.retrieval.store import ExactStore, Scope
from cst_core.retrieval.vectors import Dense, quantised
from cst_indexer.stores import approximate
from cst_indexer.stores.approximate import FolderStore
from cst_indexer.stores.spaces import ELIGIBLE, indexed

TARGETS = 20_000


def clustered(count, seed):
    """Documents around 100 subjects, each with a direction and some terms of its own."""
    rng = np.random.default_rng(seed)
    subjects = rng.integers(100, size=count)
    dense = np.random.default_rng(0).normal(size=(100, 48))[subjects] + rng.normal(size=(count, 48))
    columns = (subjects[:, None] * 30 + rng.integers(60, size=(count, 12))).astype(np.int32)
    rows = np.repeat(np.arange(count, dtype=np.int32), 12)
    words = sparse.csr_array(
        (rng.random(columns.size, np.float32) * 4, (rows, columns.ravel())), (count, 3100)
    )
    return {"topics": Dense.of(dense.astype(np.float32)), "words": words}


@pytest.fixture(scope="module", params=[[], [12_000, 19_950]], ids=["one segment", "three segments"])
def exact(request):
    targets = clustered(TARGETS, 2)
    targets |= {"words": quantised(targets["words"]), ELIGIBLE: np.ones(TARGETS, bool)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(approximate, "INDEXED_FROM", 100)
        numbers = np.arange(TARGETS, dtype=np.int32)
        segments = (
            Segment(part, indexed(take(targets, part), ["topics", "words"]))
            for part in np.split(numbers, request.param)
        )
        return ExactStore(Segmented(tuple(segments), numbers))


def search(exact, queries, scope):
    """What the approximate search finds, and what is right."""
    effort = approximate.ANSWERING if "words" in queries else approximate.ANSWERING_DENSE
    count = len(queries["topics"].scales)
    return (
        each.top(queries, count, 10, scope)
        for each in (FolderStore(exact, replace(effort, exact_up_to=100)), exact)
    )


def test_a_narrow_filter_gives_the_exact_best(exact):
    found, wanted = search(exact, clustered(30, 1), Scope(np.arange(TARGETS) % 1000 == 0))
    assert np.array_equal(found.rows, wanted.rows)


@pytest.mark.parametrize("names", [["topics"], ["topics", "words"]])
@pytest.mark.parametrize(("share", "blocks"), [(1, 0), (0.3, 0), (1, 2)])
def test_a_large_collection_is_searched_approximately_and_scored_exactly(exact, names, share, blocks):
    queries, allowed = clustered(200, 1), np.random.default_rng(3).random(TARGETS) < share
    codes = tuple(np.arange(size, dtype=np.int32) % blocks for size in (200, TARGETS)) if blocks else None
    found, wanted = search(exact, {name: queries[name] for name in names}, Scope(allowed, blocks=codes))
    agree = found.rows == wanted.rows
    assert agree.mean() >= 0.98 and np.array_equal(found.scores[agree], wanted.scores[agree])
    assert allowed[found.rows].all()
    assert not codes or (codes[1][found.rows] == codes[0][:, None]).all()


def test_a_query_for_which_faiss_finds_nothing_still_gets_k_hits(exact):
    nothing = {"topics": Dense.of(np.zeros((1, 48), np.float32))}
    assert (next(search(exact, nothing, Scope(np.ones(TARGETS, bool)))).rows >= 0).all()


def test_faiss_itself_reads_the_stored_index(exact):
    import faiss

    segment = exact.documents.segments[0]
    assert faiss.deserialize_index(segment.content.faiss["topics"].serialised).ntotal == len(segment.numbers)
