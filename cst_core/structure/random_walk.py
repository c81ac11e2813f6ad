"""Random walk with restart over both sources' links and their likely matches (the paper's RW+CST)."""

import numpy as np
from scipy.sparse import block_array, diags_array

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.kernel import kernel
from cst_core.ranking.graph import Known, undirected
from cst_core.sparse import matrix_of
from cst_core.workers import ONE_THREAD, Workers, blocks

RESTART = 0.5
THRESHOLD = 0.05  # the least probability at which a pair is an edge in both directions
TOLERANCE = 1e-5  # a walk crosses at most 1 / (RESTART · TOLERANCE) edges, in a graph of any size


def walk(
    rows: Ints, probabilities: Floats, known: Known, queries: Ints, workers: Workers = ONE_THREAD
) -> Floats:
    """The share of its time that a walk from each of `queries` spends at each of its candidates.

    `rows` and `probabilities` are [all queries, k], padded with row -1. The result is [len(queries), k].
    """
    steps = transitions(rows, probabilities, known)
    nodes = np.where(rows[queries] < 0, -1, rows[queries] + len(rows))
    shares = np.zeros(nodes.shape, np.float32)

    def walk_block(block: slice) -> None:
        # Zeroed pages cost nothing until they are touched, so this does not grow with the graph either.
        scratch = [np.zeros(steps.shape[0], kind) for kind in (np.float32, np.float32, np.int32, np.int32)]
        _walk(steps.indptr, steps.indices, steps.data, queries[block], nodes[block], shares[block], *scratch)

    workers.map(walk_block, blocks(len(queries), 256), "Walking the links")
    return shares


def transitions(rows: Ints, probabilities: Floats, known: Known) -> Sparse:
    """The chance of each step between nodes, which are the queries followed by the targets.

    A query leads to all its candidates, so that those which no other path reaches keep their order.
    """

    def edges(chosen: Mask) -> Sparse:
        chosen = chosen & (rows >= 0)
        return matrix_of(
            chosen.nonzero()[0], rows[chosen], probabilities[chosen], known.matches.shape
        ).maximum(known.matches)

    ours, theirs = map(undirected, known.citations)
    weights = block_array(
        [[ours, edges(probabilities > 0)], [edges(probabilities >= THRESHOLD).T, theirs]], format="csr"
    )
    totals = np.maximum(weights.sum(axis=1), np.finfo(np.float32).tiny)
    return (diags_array(1 / totals) @ weights).tocsr()


@kernel
def _walk(
    starts: Ints,
    ends: Ints,
    chances: Floats,
    queries: Ints,
    candidates: Ints,
    shares: Floats,
    arrived: Floats,
    waiting: Floats,
    seen: Ints,
    queue: Ints,
) -> None:
    """Local push (Andersen, Chung and Lang): pass mass on only from nodes where enough of it waits."""
    for position, query in enumerate(queries):
        arrived[query] = waiting[query] = 1
        seen[0] = queue[0] = query
        seen_count, head, tail = 1, 0, 1
        while head < tail:
            node = queue[head % len(queue)]
            head += 1
            leaving = (1 - RESTART) * waiting[node]
            waiting[node] = 0
            for edge in range(starts[node], starts[node + 1]):
                end, mass = ends[edge], np.float32(leaving * chances[edge])
                if arrived[end] == 0 and mass > 0:
                    seen[seen_count] = end
                    seen_count += 1
                arrived[end] += mass
                before = waiting[end]
                waiting[end] += mass
                if before <= TOLERANCE * (starts[end + 1] - starts[end]) < waiting[end]:
                    queue[tail % len(queue)] = end
                    tail += 1
        for column, candidate in enumerate(candidates[position]):
            if candidate >= 0:
                shares[position, column] = RESTART * arrived[candidate]
        for node in seen[:seen_count]:
            arrived[node] = waiting[node] = 0
