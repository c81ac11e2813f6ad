"""Retrieval that skips: only the postings of a query's strongest terms are read."""

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.retrieval.postings import Postings, add_term, keep_best
from cst_core.retrieval.top import NO_KEY, Top
from cst_core.retrieval.vectors import LEVELS, UNIT
from cst_core.sparse import Parts, lower_bound, parts, read_only


def by_strongest_terms(
    queries: dict[str, Sparse],
    postings: dict[str, Postings],
    rows: Ints,  # [targets]: each one's row in its source, or -1 if it may not be a hit
    named: Ints,  # [queries, any]: candidates from elsewhere, by their places in the segment; -1 pads
    k: int,
    budget: int,
) -> Top:
    """The named targets and each query's best k others, by the part of their products that was read.

    Terms are read from the one that adds most per posting down, until `budget` postings are spent.
    """
    lists, asked = tuple(postings[name].parts for name in queries), tuple(map(parts, queries.values()))
    keys, sums = np.full((len(named), k), NO_KEY), np.zeros(named.shape, np.int32)
    _search(asked, lists, read_only(rows), read_only(named), budget, keys, sums)
    given = Top(rows[named], (sums / UNIT).astype(np.float32)).where(named >= 0)
    return Top.beside([given, Top.of_keys(keys, k, UNIT)])


@kernel
def _search(
    queries: tuple[Parts, ...], postings: tuple, rows: Ints, named: Ints, budget: int, keys: Ints, found: Ints
) -> None:
    sums, blocks = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.int32)
    for query in range(len(keys)):
        merits, spans, weights = _located(queries, postings, query)
        left = budget
        for entry in np.argsort(-merits):
            vector, start, stop = spans[entry]
            left -= stop - start
            if left < 0:
                break
            add_term(postings[vector][2], postings[vector][3], start, stop, weights[entry], sums)
        for place, target in enumerate(named[query]):
            if target >= 0:
                found[query, place], sums[target] = sums[target], 0
        keep_best(sums, rows, blocks, np.int32(0), np.int32(1), keys[query])
        sums[:] = 0


@kernel
def _located(queries: tuple[Parts, ...], postings: tuple, query: int) -> tuple[Floats, Ints, Floats]:
    """For each query term that some target has: its merit, its vector and postings, and its weight."""
    size = 0
    for firsts, _, _ in queries:
        size += firsts[query + 1] - firsts[query]
    merits, weights = np.empty(size, np.float32), np.empty(size, np.float32)
    spans, found = np.empty((size, 3), np.int32), 0
    for vector in range(len(queries)):
        (firsts, columns, values), (terms, starts, _, codes) = queries[vector], postings[vector]
        for entry in range(firsts[query], firsts[query + 1]):
            term = lower_bound(terms, columns[entry], 0, len(terms))
            if term < len(terms) and terms[term] == columns[entry]:
                start, stop = starts[term], starts[term + 1]
                spans[found, 0], spans[found, 1], spans[found, 2] = vector, start, stop
                weights[found] = values[entry]
                merits[found] = values[entry] * LEVELS[codes[stop - 1]] / np.sqrt(stop - start)
                found += 1
    return merits[:found], spans, weights
