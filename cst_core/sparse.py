"""Row by row work on sparse matrices. No row's result depends on another row."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel

Parts: TypeAlias = tuple[Ints, Ints, np.ndarray]
"""A sparse matrix as kernels take it: row starts, columns and values."""

_FEW_ROWS = 64


def csr(values: np.ndarray, columns: Ints, starts: Ints, shape: tuple[int, int]) -> Sparse:
    """The matrix of arrays known to be right. SciPy's checks take 25 µs, and one search makes dozens."""
    if shape[0] > _FEW_ROWS:
        return csr_array((values, columns, starts), shape=shape)
    matrix = object.__new__(csr_array)
    matrix.__dict__.update(vars(_empty(shape)))
    matrix.data, matrix.indices, matrix.indptr = values, columns, starts.astype(columns.dtype, copy=False)
    return matrix


@lru_cache(maxsize=512)
def _empty(shape: tuple[int, int]) -> Sparse:
    return csr_array(shape, dtype=np.float32)


def matrix_of(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> Sparse:
    """The matrix with these entries; repeated ones add up."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((values.astype(np.float32), places), shape=shape)


def pair_matrix(pairs: Ints, shape: tuple[int, int]) -> Sparse:
    """1 at each of the [pairs, 2]."""
    return matrix_of(pairs[:, 0], pairs[:, 1], np.ones(len(pairs)), shape)


def with_values(matrix: Sparse, values: np.ndarray) -> Sparse:
    """A matrix with other values in the same places."""
    return csr(values.astype(np.float32, copy=False), matrix.indices, matrix.indptr, matrix.shape)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that numba types like a mapped file, so that one compiled kernel serves both."""
    flags = array.flags
    if flags.c_contiguous and not flags.writeable:
        return array
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def parts(matrix: Sparse) -> Parts:
    return read_only(matrix.indptr), read_only(matrix.indices), read_only(matrix.data)


def row_lengths(matrix: Sparse) -> Ints:
    return matrix.indptr[1:] - matrix.indptr[:-1]


def entry_rows(matrix: Sparse) -> Ints:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), row_lengths(matrix))


def row_sums(matrix: Sparse, values: np.ndarray) -> Floats:
    """Of values that stand in for the matrix's own."""
    return np.bincount(entry_rows(matrix), values, matrix.shape[0]).astype(np.float32)


def ranges(begins: np.ndarray, counts: np.ndarray) -> tuple[Ints, Ints]:
    """The ranges `begin, begin + 1, …` laid end to end, and where each of them starts."""
    counts, starts = np.maximum(counts, 0), np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return (np.arange(starts[-1]) + np.repeat(begins - starts[:-1], counts)).astype(np.int32), starts


def take_rows(matrix: Sparse, rows: Ints) -> Sparse:
    if len(rows) > _FEW_ROWS:
        return matrix[rows]
    entries, starts = ranges(matrix.indptr[rows], matrix.indptr[rows + 1] - matrix.indptr[rows])
    return csr(matrix.data[entries], matrix.indices[entries], starts, (len(rows), matrix.shape[1]))


def listed_columns(matrix: Sparse) -> Ints:
    """[rows, longest row], padded with -1."""
    lengths = row_lengths(matrix)
    columns = np.full((len(lengths), lengths.max(initial=0)), -1, np.int32)
    columns[np.arange(columns.shape[1]) < lengths[:, None]] = matrix.indices
    return columns


def expanded(matrix: Sparse, table: Sparse) -> Sparse:
    """matrix @ table, but repeated columns stay apart. Columns beyond the table share its last row."""
    return csr(*_expanded(parts(matrix), parts(table)), (matrix.shape[0], table.shape[1]))


@kernel
def _expanded(matrix: Parts, table: Parts) -> tuple[Floats, Ints, Ints]:
    (starts, terms, times), (firsts, entries, weights) = matrix, table
    size, last = 0, len(firsts) - 2
    for term in terms:
        size += firsts[min(term, last) + 1] - firsts[min(term, last)]
    values, columns, rows = (
        np.empty(size, np.float32),
        np.empty(size, np.int32),
        np.zeros(len(starts), np.int32),
    )
    written = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            for entry in range(firsts[min(terms[at], last)], firsts[min(terms[at], last) + 1]):
                values[written], columns[written] = times[at] * weights[entry], entries[entry]
                written += 1
        rows[row + 1] = written
    return values, columns, rows


def first_columns(matrix: Sparse, count: int) -> Sparse:
    kept = strongest(matrix, matrix.shape[1], (matrix.indices < count).astype(np.float32))
    return csr(kept.data, kept.indices, kept.indptr, (matrix.shape[0], count))


def scale_rows(matrix: Sparse, factors: np.ndarray) -> Sparse:
    return with_values(matrix, matrix.data * np.repeat(factors, row_lengths(matrix)))


def row_norms(matrix: Sparse) -> Floats:
    return np.sqrt(row_sums(matrix, matrix.data**2))


def unit_length(matrix: Sparse) -> Sparse:
    return scale_rows(matrix, 1 / np.maximum(row_norms(matrix), 1e-12))


def unit_sum(matrix: Sparse) -> Sparse:
    return scale_rows(matrix, 1 / np.maximum(row_sums(matrix, matrix.data), 1e-12))


def document_frequencies(counts: Sparse) -> Ints:
    """The number of rows that hold each column."""
    return np.bincount(counts.indices, minlength=counts.shape[1]).astype(np.int32)


def inverse_frequencies(counts: Sparse) -> Floats:
    """Each column's smoothed IDF, 1 + log((1 + rows) / (1 + rows that hold it))."""
    return (1 + np.log((1 + counts.shape[0]) / (1 + document_frequencies(counts)))).astype(np.float32)


def tfidf(counts: Sparse, weights: Floats) -> Sparse:
    """(1 + log count) · the column's weight. Columns beyond the weights share the last."""
    return with_values(counts, (1 + np.log(counts.data)) * weights.take(counts.indices, mode="clip"))


def tfidf_rows(counts: Sparse, weights: Floats) -> Sparse:
    return unit_length(tfidf(counts, weights))


def strongest(matrix: Sparse, count: int, merits: Floats | None = None) -> Sparse:
    """Each row's `count` largest positive entries, or those of most merit. Ties go to the earlier."""
    merits = read_only(matrix.data if merits is None else merits)
    return csr(*_strongest(parts(matrix), merits, count), matrix.shape)


@kernel
def _strongest(matrix: Parts, merits: Floats, count: int) -> tuple[Floats, Ints, Ints]:
    starts, columns, values = matrix
    kept_values, kept_columns = np.empty(len(values), np.float32), np.empty(len(values), np.int32)
    kept_starts = np.zeros(len(starts), np.int32)
    kept = 0
    for row in range(len(starts) - 1):
        line = merits[starts[row] : starts[row + 1]]
        floor = largest(line, count) if len(line) > count else np.float32(0)
        ties = count - _count_from(line, np.nextafter(floor, np.float32(np.inf))) if floor > 0 else 0
        for entry in range(starts[row], starts[row + 1]):
            tied = (merits[entry] == floor) & (ties > 0)
            ties -= tied
            kept_values[kept], kept_columns[kept] = values[entry], columns[entry]
            kept += (merits[entry] > floor) | tied
        kept_starts[row + 1] = kept
    return kept_values[:kept].copy(), kept_columns[:kept].copy(), kept_starts


@kernel
def largest(line: Floats, rank: int) -> np.float32:
    """The `rank`-th largest value, or 0. Positive floats sort as their bits do, so it is found bit by bit."""
    bits = np.int32(0)
    for bit in range(30, -1, -1):
        trial = np.int32(bits | 1 << bit)
        if _count_from(line, trial.view(np.float32)) >= rank:
            bits = trial
    return np.int32(bits).view(np.float32)


@kernel
def _count_from(line: Floats, floor: np.float32) -> int:
    count = 0
    for position in range(len(line)):
        count += line[position] >= floor
    return count


@kernel
def lower_bound(ascending: np.ndarray, value: int, low: int, high: int) -> int:
    """The first place from `low` to `high` at which the value could stand."""
    place, size = np.uint64(low), np.uint64(high - low)
    while size > 1:  # without a branch that depends on the data
        half = size >> np.uint64(1)
        place += half * np.uint64(ascending[place + half - np.uint64(1)] < value)
        size -= half
    return int(np.int64(place) + (size > 0 and ascending[place] < value))


def values_at(matrix: Sparse, rows: Ints, columns: Ints) -> Floats:
    """matrix[rows[i], columns[i, j]], and 0 for a column of -1. Each row's columns ascend."""
    values = np.zeros(columns.shape, np.float32)
    if matrix.nnz:
        _values_at(parts(matrix), rows.astype(np.int32), columns.astype(np.int32), values)
    return values


@kernel
def _values_at(matrix: Parts, rows: Ints, wanted: Ints, out: Floats) -> None:
    starts, columns, values = matrix
    for line, row in enumerate(rows):
        for place in range(wanted.shape[1] if starts[row] < starts[row + 1] else 0):
            entry = lower_bound(columns, wanted[line, place], starts[row], starts[row + 1])
            if entry < starts[row + 1] and columns[entry] == wanted[line, place]:
                out[line, place] = values[entry]
