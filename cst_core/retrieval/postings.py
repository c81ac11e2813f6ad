"""The inverted form of sparse vectors, and the scan that scores every target of a segment."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.retrieval.top import NO_KEY, Top, rank_key, replace_least
from cst_core.retrieval.vectors import LEVELS, UNIT, Dense, Vectors, dense_parts, dense_product, integer_dot
from cst_core.sparse import Parts, csr, lower_bound, parts, read_only

_LONGEST_GAP = 2**16 - 1
_FEW_QUERIES = 8  # more repay turning the targets' codes into floats for BLAS
_TARGETS_AT_ONCE = 4096
_RUN = 128


@dataclass(frozen=True)
class Postings:
    """Three bytes a posting. A gap that is too long is crossed by postings whose value is zero."""

    terms: Ints  # ascending
    starts: Ints  # [terms + 1]
    gaps: np.ndarray  # uint16: from one target of a term to its next
    codes: np.ndarray  # uint8

    @classmethod
    def of(cls, vectors: Sparse) -> "Postings":
        terms, columns = _distinct(vectors.indices)
        inverted = csr(vectors.data, columns, vectors.indptr, (vectors.shape[0], len(terms))).tocsc()
        return cls(terms, *_gaps(parts(inverted)))

    @property
    def parts(self) -> tuple[Ints, Ints, np.ndarray, np.ndarray]:
        return read_only(self.terms), read_only(self.starts), read_only(self.gaps), read_only(self.codes)


def _distinct(terms: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse. A table serves the low terms, which are nearly all."""
    high = terms >= 2**20
    present = np.zeros(terms.max(initial=0, where=~high) + 2, bool)
    present.put(terms, True, mode="clip")
    low = np.flatnonzero(present[:-1])
    places = (np.cumsum(present, dtype=np.int32) - np.int32(1)).take(terms, mode="clip")
    others, inverse = np.unique(terms[high], return_inverse=True)
    places[high] = len(low) + inverse
    return np.concatenate([low, others]).astype(np.int32), places


@kernel
def _gaps(inverted: Parts) -> tuple[Ints, np.ndarray, np.ndarray]:
    firsts, rows, values = inverted
    size = len(rows)
    for term in range(len(firsts) - 1):
        size += rows[firsts[term + 1] - 1] // _LONGEST_GAP
    starts, gaps, codes = np.zeros(len(firsts), np.int32), np.empty(size, np.uint16), np.zeros(size, np.uint8)
    written = 0
    for term in range(len(firsts) - 1):
        row = 0
        for entry in range(firsts[term], firsts[term + 1]):
            while rows[entry] - row > _LONGEST_GAP:
                gaps[written], row, written = _LONGEST_GAP, row + _LONGEST_GAP, written + 1
            gaps[written], codes[written], row = rows[entry] - row, values[entry], rows[entry]
            written += 1
        starts[term + 1] = written
    return starts, gaps[:written], codes[:written]


def scan(
    queries: Vectors,
    targets: Vectors,
    postings: dict[str, Postings],
    rows: Ints,  # [targets]: each one's row in its source, or -1 if it may not be a hit
    blocks: tuple[Ints, Ints],  # [queries], [targets]: only equal ones can match
    k: int,
) -> Top:
    """Each query's exact best k."""
    sums = np.zeros((len(blocks[0]), len(rows)), np.int32)
    for name, query in queries.items():
        if not isinstance(query, Dense):
            _add_postings(parts(query), postings[name].parts, sums)
        elif len(sums) <= _FEW_QUERIES or query.codes.shape[1] * 127**2 > 2**24:
            _add_dots(dense_parts(query), dense_parts(targets[name]), sums)
        else:  # these sums of integers are exact in float32
            floats, (codes, scales) = query.codes.astype(np.float32), dense_parts(targets[name])
            for start in range(0, len(rows), _TARGETS_AT_ONCE):
                dots = floats @ codes[start : start + _TARGETS_AT_ONCE].astype(np.float32).T
                _add_scaled(dots, read_only(query.scales), scales, start, sums)
    keys = np.full((len(sums), k), NO_KEY)
    _collect(sums, read_only(rows), read_only(blocks[0]), read_only(blocks[1]), keys)
    return Top.of_keys(keys, k, UNIT)


@kernel
def _add_postings(queries: Parts, postings: tuple[Ints, Ints, np.ndarray, np.ndarray], sums: Ints) -> None:
    terms, starts, gaps, codes = postings
    for query in range(len(sums)):
        line = sums[query]
        for entry in range(queries[0][query], queries[0][query + 1]):
            term = lower_bound(terms, queries[1][entry], 0, len(terms))
            if term < len(terms) and terms[term] == queries[1][entry]:
                add_term(gaps, codes, starts[term], starts[term + 1], queries[2][entry], line)


@kernel
def add_term(gaps: np.ndarray, codes: np.ndarray, start: int, stop: int, weight: float, sums: Ints) -> None:
    factor, row = np.float32(weight) * np.float32(UNIT), np.uint64(0)
    for posting in range(np.uint64(start), np.uint64(stop)):
        row += gaps[posting]
        sums[row] += np.int32(factor * LEVELS[codes[posting]])


@kernel
def _add_dots(queries: tuple[np.ndarray, Floats], targets: tuple[np.ndarray, Floats], sums: Ints) -> None:
    for query in range(len(sums)):
        for target in range(sums.shape[1]):
            dot = integer_dot(queries[0][query], targets[0][target])
            sums[query, target] += dense_product(dot, queries[1][query], targets[1][target])


@kernel
def _add_scaled(dots: Floats, query_scales: Floats, target_scales: Floats, start: int, sums: Ints) -> None:
    for query in range(len(sums)):
        line, scales = sums[query, start:], target_scales[start:]
        for target in range(dots.shape[1]):
            line[target] += dense_product(dots[query, target], query_scales[query], scales[target])


@kernel
def _collect(sums: Ints, rows: Ints, query_blocks: Ints, target_blocks: Ints, keys: np.ndarray) -> None:
    for query in range(len(sums)):
        keep_best(sums[query], rows, target_blocks, query_blocks[query], np.int32(-(2**31)), keys[query])


@kernel
def keep_best(sums: Ints, rows: Ints, blocks: Ints, block: np.int32, floor: np.int32, heap: Ints) -> None:
    """Put the block's best targets on the heap. Most runs of targets are passed over by their maximum."""
    for start in range(0, len(sums), _RUN):
        first, stop, highest = np.uint64(start), np.uint64(min(start + _RUN, len(sums))), sums[start]
        for target in range(first, stop):
            highest = max(highest, sums[target])
        for target in range(first, stop if highest >= floor else first):
            if sums[target] >= floor and rows[target] >= 0 and blocks[target] == block:
                key = rank_key(sums[target], rows[target])
                if key > heap[0]:
                    replace_least(heap, key)
                    floor = max(floor, np.int32(heap[0] >> 32))
