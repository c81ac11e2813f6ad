"""The spectral start: cluster the tuples in their latent space, and call each cluster a topic."""

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Sparse
from cst_core.linalg import multiply, truncated_svd, unit_rows
from cst_core.sparse import inverse_frequencies, tfidf_rows
from cst_core.workers import Workers

_MOST_DIMENSIONS = 112
_PASSES = 2
_CLUSTER_ROUNDS = 8
_SHARPNESS = 16.0  # of the softmax over a row's cosines with the centres


def spectral_mixes(counts: Sparse, topics: int, seed: int, workers: Workers) -> Floats:
    """A first topic mix for each row of `counts`, as [rows, topics]."""
    rows = tfidf_rows(counts, inverse_frequencies(counts))
    svd = truncated_svd(rows, min(topics, _MOST_DIMENSIONS), seed, workers, _PASSES)
    points = unit_rows(svd.left * svd.values)
    centres = _spherical_centres(points, topics, np.random.default_rng(seed), workers)
    weights = np.exp(np.float32(_SHARPNESS) * multiply(points, centres.T, workers))
    return weights / weights.sum(axis=1, keepdims=True)


def _spherical_centres(points: Floats, count: int, random: np.random.Generator, workers: Workers) -> Floats:
    centres = points[_spread_seeds(points, count, random)]
    for _ in range(_CLUSTER_ROUNDS):
        nearest = multiply(points, centres.T, workers).argmax(axis=1)
        members = csr_array(
            (np.ones(len(points), np.float32), (nearest, np.arange(len(points)))), (count, len(points))
        )
        sums = members @ points
        centres = np.where(sums.any(axis=1, keepdims=True), unit_rows(sums), centres)
    return centres


def _spread_seeds(points: Floats, count: int, random: np.random.Generator) -> list[int]:
    """k-means++: a point's chance grows with its distance from those already chosen."""
    distances = np.ones(len(points))
    seeds = []
    for _ in range(count):
        chances = np.cumsum(np.maximum(distances, 1e-6))
        seeds.append(int(np.searchsorted(chances, random.random() * chances[-1])))
        distances = np.minimum(distances, 1 - points @ points[seeds[-1]])
    return seeds
