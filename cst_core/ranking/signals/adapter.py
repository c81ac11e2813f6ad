"""Tuning a pretrained encoder on the known links: a linear map after it, trained contrastively.

It gains about as much as training the encoder itself, in a second. So every fold can have its own, and the
encoder's vectors never change.
"""

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.sparse import pair_matrix

_STEPS, _RATE, _MOMENTUM = 30, 0.12, 0.9
_SHARPNESS = 15
_PAIRS, _NEGATIVES = 1536, 512  # in a step; further documents of each source
_PAIRS_FOR_HALF_RATE = 50


def fit_adapter(vectors: tuple[Floats, Floats], pairs: Ints, seed: int) -> Floats:
    """[width, width], for both sources. It starts as the identity, and few steps keep it near."""
    random, adapter = np.random.default_rng(seed), np.eye(vectors[0].shape[1], dtype=np.float32)
    velocity, known = np.zeros_like(adapter), pair_matrix(pairs, (len(vectors[0]), len(vectors[1])))
    for _ in range(_STEPS if len(pairs) else 0):
        first, second = (
            np.union1d(linked, random.integers(len(each), size=_NEGATIVES))
            for linked, each in zip(random.permutation(pairs)[:_PAIRS].T, vectors, strict=True)
        )
        linked = known[first][:, second].toarray()
        velocity = _MOMENTUM * velocity + gradient(adapter, vectors[0][first], vectors[1][second], linked)
        adapter -= _RATE * len(pairs) / (len(pairs) + _PAIRS_FOR_HALF_RATE) * velocity
    return adapter


def gradient(adapter: Floats, first: Floats, second: Floats, linked: Floats) -> Floats:
    """Of the cross-entropy with which each linked document picks its partners by cosine, from both sides."""
    mapped = first @ adapter, second @ adapter
    lengths = [np.maximum(np.linalg.norm(each, axis=1, keepdims=True), 1e-6) for each in mapped]
    ours, theirs = mapped[0] / lengths[0], mapped[1] / lengths[1]
    odds = np.exp(_SHARPNESS * (ours @ theirs.T))
    errors = _SHARPNESS * (_errors(odds, linked) + _errors(odds.T, linked.T).T)
    sides = (first, ours, errors @ theirs, lengths[0]), (second, theirs, errors.T @ ours, lengths[1])
    forward, backward = (
        given.T @ ((pull - unit * (pull * unit).sum(axis=1, keepdims=True)) / length)
        for given, unit, pull, length in sides
    )
    return forward + backward


def _errors(odds: Floats, linked: Floats) -> Floats:
    partners = linked.sum(axis=1, keepdims=True)
    shares = (partners > 0) / np.float32(np.count_nonzero(partners))
    return odds * (shares / odds.sum(axis=1, keepdims=True)) - linked * (shares / np.maximum(partners, 1))
