"""Which terms of one source go with which of the other, judged by the linked pairs that hold them."""

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import parts, unit_length, with_values

_MUTUALITY = 6
_WEAKEST = 0.08


def associate(first: Sparse, second: Sparse) -> tuple[Ints, Floats]:
    """Pair the terms of two [pairs, terms] matrices whose rows are linked documents, with strengths up to 1.

    Each term proposes the term whose column has the largest cosine with its own. A pair is damped
    unless it is nearly the best for both, which removes words that merely share a subject.
    """
    columns = unit_length(first.T.tocsr())
    norms = np.sqrt(np.bincount(second.indices, second.data**2, second.shape[1]))
    second = with_values(second, second.data / norms[second.indices])
    partners, best = _best_partners(parts(columns), parts(second), second.shape[1], first.shape[1])
    proposals = [np.flatnonzero(cosines) for cosines in best]
    left = np.concatenate([proposals[0], partners[1][proposals[1]]])
    right = np.concatenate([partners[0][proposals[0]], proposals[1]])
    cosines = np.concatenate([best[0][proposals[0]], best[1][proposals[1]]])
    _, distinct = np.unique(left << 32 | right, return_index=True)
    left, right, cosines = left[distinct], right[distinct], cosines[distinct]
    strengths = np.sqrt(cosines) * (cosines**2 / (best[0][left] * best[1][right])) ** _MUTUALITY
    kept = strengths > _WEAKEST
    left, right, strengths = left[kept], right[kept], strengths[kept]
    strengths /= np.sqrt(_crowding(left, strengths) * _crowding(right, strengths))
    return np.column_stack([left, right]).astype(np.int32), strengths.astype(np.float32)


def _crowding(terms: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """How many times each entry's term is spoken for, so that a term with many partners counts once."""
    largest = np.zeros(terms.max(initial=0) + 1, strengths.dtype)
    np.maximum.at(largest, terms, strengths)
    return np.bincount(terms, strengths)[terms] / largest[terms]


@kernel
def _best_partners(
    columns: tuple[Ints, Ints, Floats],  # [first terms, pairs]
    documents: tuple[Ints, Ints, Floats],  # [pairs, second terms]
    second_terms: int,
    first_terms: int,
) -> tuple[tuple[Ints, Ints], tuple[Floats, Floats]]:
    """Per side, each term's best partner and their cosine, shrunk by (n - 1) / n for n shared pairs."""
    column_starts, pairs, column_values = columns
    starts, terms, values = documents
    partners = np.zeros(first_terms, np.int32), np.zeros(second_terms, np.int32)
    best = np.zeros(first_terms, np.float32), np.zeros(second_terms, np.float32)
    sums = np.zeros((second_terms, 2), np.float32)  # the cosine and the count share a cache line
    met = np.empty(second_terms + 1, np.uint32)
    for term in range(first_terms):
        if column_starts[term + 1] - column_starts[term] < 2:
            continue
        found = 0
        for place in range(column_starts[term], column_starts[term + 1]):
            pair, value = pairs[place], column_values[place]
            for entry in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
                other = np.uint32(terms[entry])
                met[found] = other
                found += sums[other, 1] == 1
                sums[other, 0] += value * values[entry]
                sums[other, 1] += 1
        for other in met[:found]:
            cosine = sums[other, 0] * (1 - 1 / sums[other, 1])
            if cosine > best[0][term]:
                partners[0][term], best[0][term] = other, cosine
            if cosine > best[1][other]:
                partners[1][other], best[1][other] = term, cosine
        for place in range(column_starts[term], column_starts[term + 1]):
            for entry in range(np.uint64(starts[pairs[place]]), np.uint64(starts[pairs[place] + 1])):
                sums[np.uint32(terms[entry]), 0] = sums[np.uint32(terms[entry]), 1] = 0
    return partners, best
