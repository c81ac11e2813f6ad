"""Sparse and dense products and a truncated SVD, the same at any thread count."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.sparse import parts, read_only
from cst_core.workers import Workers, blocks

_ROWS_PER_BLOCK = 1024
_SPARE_DIRECTIONS = 16  # the last directions of a randomised SVD are its least exact
_NEGLIGIBLE = 1e-6  # a squared singular value this far below the largest is float32 rounding


@dataclass(frozen=True)
class Svd:
    """matrix ≈ left · diag(values) · rightᵀ."""

    left: Floats  # [rows, rank]
    values: Floats  # [rank], descending and positive
    right: Floats  # [columns, rank]


def multiply(left: Sparse | Floats, right: np.ndarray, workers: Workers) -> Floats:
    """left · right, over blocks of rows. A sparse row's result does not depend on the other rows."""
    right = read_only(right)
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)

    def fill(rows: slice) -> None:
        if isinstance(left, np.ndarray):
            np.matmul(left[rows], right, out=product[rows])
        else:
            starts, columns, values = parts(left)
            _add_rows(starts[rows.start : rows.stop + 1], columns, values, right, product[rows])

    workers.map(fill, blocks(len(product), _ROWS_PER_BLOCK))
    return product


@kernel
def _add_rows(starts: Ints, columns: Ints, values: Floats, dense: Floats, product: Floats) -> None:
    for row in range(len(product)):
        total = product[row]
        at, stop = starts[row], starts[row + 1]
        while at + 4 <= stop:  # four rows at a time overlap their cache misses
            a, b, c, d = (
                dense[columns[at]],
                dense[columns[at + 1]],
                dense[columns[at + 2]],
                dense[columns[at + 3]],
            )
            p, q, r, s = values[at], values[at + 1], values[at + 2], values[at + 3]
            for k in range(len(total)):
                total[k] += (
                    p * np.float32(a[k]) + q * np.float32(b[k]) + r * np.float32(c[k]) + s * np.float32(d[k])
                )
            at += 4
        for rest in range(at, stop):
            a, p = dense[columns[rest]], values[rest]
            for k in range(len(total)):
                total[k] += p * np.float32(a[k])


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    lengths = np.sqrt(np.square(matrix).sum(axis=1, keepdims=True))
    lengths[lengths == 0] = 1
    return matrix / lengths


def truncated_svd(matrix: Sparse, rank: int, seed: int, workers: Workers, passes: int = 2) -> Svd:
    """The largest singular triplets, by randomised subspace iteration. Fewer if the rank is lower.

    Only the side of the rows is orthonormalised, so it is fastest on a wide matrix.
    """
    transposed = matrix.T.tocsr()
    width = min(rank + _SPARE_DIRECTIONS, *matrix.shape)
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], width), np.float32)
    for _ in range(passes):
        basis = _orthonormal(multiply(matrix, multiply(transposed, basis, workers), workers))
    image = multiply(transposed, basis, workers)  # [columns, width]
    values, rotation = _principal_axes(image, workers)
    values, rotation = values[:rank], rotation[:, :rank]
    return Svd(multiply(basis, rotation, workers), values, multiply(image, rotation / values, workers))


def _orthonormal(vectors: Floats) -> Floats:
    """An orthonormal basis of the columns. In float64, as this Gram matrix holds fourth powers."""
    precise = vectors.astype(np.float64)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    kept = squares > _NEGLIGIBLE**2 * squares.max(initial=0)
    return (precise @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)


def _principal_axes(matrix: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """A tall matrix's singular values, descending, and its right singular vectors as columns."""
    gram = np.zeros((matrix.shape[1], matrix.shape[1]))
    for part in workers.stream(lambda rows: matrix[rows].T @ matrix[rows], blocks(len(matrix), 8192)):
        gram += part
    squares, axes = np.linalg.eigh(gram)
    kept = np.flatnonzero(squares > _NEGLIGIBLE * squares.max(initial=0))[::-1]
    return np.sqrt(squares[kept]).astype(np.float32), axes[:, kept].astype(np.float32)
