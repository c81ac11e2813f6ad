"""Documents as named vectors of one byte a value, and the inner products of given pairs.

Products are summed in fixed point, so a pair gets the very same score from a scan, alone or in any batch.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import Parts, csr, parts, read_only, with_values

Vectors: TypeAlias = dict[str, Any]
"""One row per document under each name. A store multiplies those that are `Dense` or sparse.

A target's sparse values are `quantised`. A query's are floats. Neither is ever negative.
"""

UNIT = 2**20
"""A score of 1 in fixed point."""

# A byte is the upper part of a float: 16 octaves up to 16, in 16 steps each. Lucene stores these exactly.
_SHIFT, _BIAS = 19, (127 - 12) << 4
LEVELS = ((np.arange(256, dtype=np.uint32) + _BIAS) << _SHIFT).view(np.float32) * (np.arange(256) > 0)


@dataclass(frozen=True)
class Dense:
    codes: np.ndarray  # [documents, width], int8
    scales: Floats  # [documents]

    @classmethod
    def of(cls, rows: Floats) -> "Dense":
        """Each row keeps its length."""
        peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.float32(1e-30))
        codes = np.rint(rows * (127 / peaks))
        squares = np.square(rows).sum(axis=1) / np.maximum(np.square(codes).sum(axis=1), 1)
        return cls(codes.astype(np.int8), np.sqrt(squares).astype(np.float32))

    def floats(self) -> Floats:
        return self.codes * self.scales[:, None]


def quantised(matrix: Sparse) -> Sparse:
    steps = (matrix.data.view(np.int32) + (1 << _SHIFT - 1) >> _SHIFT) - _BIAS
    return csr(np.clip(steps, 1, 255).astype(np.uint8), matrix.indices, matrix.indptr, matrix.shape)


def restored(matrix: Sparse) -> Sparse:
    return with_values(matrix, LEVELS[matrix.data])


def weighted(vector: Dense | Sparse, weight: float) -> Dense | Sparse:
    if isinstance(vector, Dense):
        return Dense(vector.codes, vector.scales * np.float32(weight))
    return with_values(vector, vector.data * np.float32(weight))


def pair_scores(queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints) -> Floats:
    """The score of each listed pair. It is fastest with each query's pairs together."""
    query_rows, target_rows = query_rows.astype(np.int32), target_rows.astype(np.int32)
    sums = np.zeros(len(query_rows), np.int32)
    for name, query in queries.items():
        if isinstance(query, Dense):
            _add_dense(dense_parts(query), dense_parts(targets[name]), query_rows, target_rows, sums)
        else:
            _add_sparse(parts(query), parts(targets[name]), query_rows, target_rows, sums)
    return (sums / UNIT).astype(np.float32)


def dense_parts(vector: Dense) -> tuple[np.ndarray, Floats]:
    return read_only(vector.codes), read_only(vector.scales)


@kernel
def dense_product(dot: np.int32 | np.float32, query_scale: float, target_scale: float) -> np.int32:
    """In float64 these products round so little that their order cannot show."""
    return np.int32(np.float64(dot) * np.float64(query_scale) * np.float64(target_scale) * UNIT)


@kernel
def integer_dot(first: np.ndarray, second: np.ndarray) -> np.int32:
    total = np.int32(0)
    for dimension in range(len(first)):
        total = np.int32(total + np.int32(first[dimension]) * np.int32(second[dimension]))
    return total


@kernel
def _add_dense(
    queries: tuple[np.ndarray, Floats],
    targets: tuple[np.ndarray, Floats],
    query_rows: Ints,
    target_rows: Ints,
    sums: Ints,
) -> None:
    for pair in range(len(sums)):
        query, target = query_rows[pair], target_rows[pair]
        dot = integer_dot(queries[0][query], targets[0][target])
        sums[pair] += dense_product(dot, queries[1][query], targets[1][target])


@kernel
def _add_sparse(queries: Parts, targets: Parts, query_rows: Ints, target_rows: Ints, sums: Ints) -> None:
    starts, terms, codes = targets
    pair = 0
    while pair < len(sums):
        query = query_rows[pair]
        keys, entries = hash_table(queries[1], queries[0][query], queries[0][query + 1])
        last_slot = np.uint32(len(keys) - 1)
        while pair < len(sums) and query_rows[pair] == query:
            target = target_rows[pair]
            for entry in range(np.uint64(starts[target]), np.uint64(starts[target + 1] if last_slot else 0)):
                slot = np.uint32(terms[entry]) & last_slot
                while keys[slot] >= 0:
                    if keys[slot] == terms[entry]:
                        sums[pair] += np.int32(
                            queries[2][entries[slot]] * LEVELS[codes[entry]] * np.float32(UNIT)
                        )
                    slot = np.uint32(slot + 1) & last_slot
            pair += 1


@kernel
def hash_table(terms: Ints, start: int, stop: int) -> tuple[Ints, Ints]:
    """Terms and their entries, in a small table that is so empty that most probes end at once."""
    size = 1
    while size < 16 * (stop - start):
        size *= 2
    keys, entries = np.full(size, -1, np.int32), np.empty(size, np.int32)
    for entry in range(start, stop):
        slot = terms[entry] & (size - 1)
        while keys[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        keys[slot], entries[slot] = terms[entry], entry
    return keys, entries
