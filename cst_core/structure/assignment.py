"""One partner each, chosen for all queries at once."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from cst_core.arrays import Floats, Ints, Mask

LEAST_ALONE = 0.01  # no query is surer than this to have a partner, lest it take any leftover

_QUERIES_AT_ONCE = 2000  # SciPy's solver takes quadratic time, so unconnected queries are solved apart


def open_pairs(rows: Ints, matches: Ints) -> Mask:
    """The candidates of which neither side has a known partner."""
    single = ~np.isin(np.arange(len(rows)), matches[:, 0])
    return (rows >= 0) & single[:, None] & ~np.isin(rows, matches[:, 1])


def assign(rows: Ints, probabilities: Floats, matches: Ints) -> Ints:
    """Each query's target in the likeliest one-to-one assignment, or -1 if it stays alone.

    `rows` and `probabilities` are [queries, k], padded with row -1. The chance of staying alone is what
    a query's candidates leave of 1. Known `matches` [pairs, 2] are kept; of a query's several, the first.
    """
    alone = np.maximum(1 - probabilities.sum(axis=1, where=rows >= 0, keepdims=True), LEAST_ALONE)
    queries, places = np.nonzero(open_pairs(rows, matches) & (probabilities > alone))
    targets, gains = rows[queries, places], np.log(probabilities[queries, places] / alone[queries, 0])
    nodes = len(rows) + rows.max(initial=0) + 1
    components = connected_components(
        csr_array((gains + 1, (queries, len(rows) + targets)), (nodes, nodes)), directed=False
    )[1][queries]
    order = np.argsort(components, kind="stable")
    cuts = np.unique(np.searchsorted(components[order], components[order][::_QUERIES_AT_ONCE]))[1:]
    partners = np.full(len(rows), -1, np.int32)
    for part in np.split(order, cuts) if len(order) else ():
        (asking, ours), (offered, theirs) = (
            np.unique(side[part], return_inverse=True) for side in (queries, targets)
        )
        own = np.arange(len(asking))  # each query also has a target of its own, which stands for none
        edges = (
            np.append(gains[part], np.zeros(len(own))) + 1,
            (np.append(ours, own), np.append(theirs, len(offered) + own)),
        )
        chosen = min_weight_full_bipartite_matching(csr_array(edges), maximize=True)[1]
        partners[asking] = np.append(offered, -1).take(chosen, mode="clip")
    linked, first = np.unique(matches[:, 0], return_index=True)
    partners[linked] = matches[first, 1]
    return partners
