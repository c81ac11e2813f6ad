"""One solver for all weights: a softmax over each example's choices, with a Gaussian prior."""

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Mask

_MOST_STEPS, _TOLERANCE = 50, 0.003


def logistic(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def fit_softmax(
    features: np.ndarray,  # [examples, choices, weights]
    offsets: np.ndarray,  # [examples, choices]: -inf where there is no choice
    right: Mask,  # [examples, choices]
    prior: tuple[np.ndarray, np.ndarray],  # the weights' means and spreads
    least: float | np.ndarray = 0,
    importance: np.ndarray | None = None,  # [examples]
) -> np.ndarray:
    """The most probable weights. An example with several right choices shares one vote among them."""
    means, spreads = prior
    usable = np.count_nonzero(right, axis=1) > 0
    offered = np.isfinite(offsets) & usable[:, None]
    scaled, shifts, sizes = (
        (features[offered] * spreads).astype(np.float32),
        offsets[offered],
        offered.sum(axis=1)[usable],
    )
    starts, votes = (
        np.cumsum(sizes) - sizes,
        np.repeat((np.ones(len(right)) if importance is None else importance)[usable], sizes),
    )
    wanted = votes * right[offered] / np.repeat(right.sum(axis=1)[usable], sizes)
    centre, floors = means / spreads, least / spreads
    weights = np.maximum(centre, floors)
    if not len(sizes):
        return weights * spreads

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and each choice's chance."""
        logits = scaled @ weights.astype(np.float32) + shifts
        logits -= np.repeat(np.maximum.reduceat(logits, starts), sizes)
        logits -= np.repeat(np.log(np.add.reduceat(np.exp(logits), starts)), sizes)
        return np.square(weights - centre).sum() / 2 - wanted @ logits, np.exp(logits)

    loss, chances = evaluate(weights)
    for _ in range(_MOST_STEPS):  # Newton's method, in the weights that no floor holds back
        gradient = (votes * chances - wanted).astype(np.float32) @ scaled + weights - centre
        expected = (
            csr_array((chances.astype(np.float32), np.arange(len(chances)), np.append(starts, len(chances))))
            @ scaled
        )
        centred = (scaled - np.repeat(expected, sizes, axis=0)) * np.sqrt(votes * chances, dtype=np.float32)[
            :, None
        ]
        free, step = (weights > floors) | (gradient < 0), np.zeros(len(weights))
        step[free] = np.linalg.solve(
            (centred.T @ centred + np.eye(len(weights)))[np.ix_(free, free)], -gradient[free]
        )
        before = loss
        for size in 0.25 ** np.arange(8):
            trial = np.maximum(weights + size * step, floors)
            if (tried := evaluate(trial))[0] < before:
                weights, (loss, chances) = trial, tried
                break
        if before - loss < _TOLERANCE:
            break
    return weights * spreads


def fit_logistic(
    features: np.ndarray,  # [examples, weights]
    outcomes: Mask,
    prior: tuple[np.ndarray, np.ndarray],
    least: float | np.ndarray = -np.inf,
    importance: np.ndarray | None = None,
) -> np.ndarray:
    """A logistic is a softmax between yes and a no that scores zero."""
    choices, right = (
        np.stack([features, np.zeros_like(features)], axis=1),
        np.column_stack([outcomes, ~outcomes]),
    )
    return fit_softmax(choices, np.zeros(right.shape), right, prior, least, importance)
