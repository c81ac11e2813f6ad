"""Candidates with their features and the truth about them, and the weights that they teach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Mask
from cst_core.logistic import fit_softmax
from cst_core.ranking.calibration import TopScores
from cst_core.ranking.scorer import weighted_sum
from cst_core.ranking.signals.signal import Features, Weights
from cst_core.retrieval.segments import stack
from cst_core.retrieval.top import Top

_SPREAD_SHARE = 0.4  # a prior's spread is this share of its mean, plus a floor
_FLOOR = 1.0
_NEGLIGIBLE = 0.02
_WITHOUT_PARTNER = 0.25
_NO_PARTNER_PRIOR = np.array(
    [[3.0, 1.0], [20.0, 1.0]]
)  # of its score's constant, and of its rise with the background


@dataclass(frozen=True)
class Examples:
    """A query with no right candidate has only known non-matches listed."""

    features: Features  # each [queries, k]
    listed: Mask
    right: Mask
    refuted: Mask  # [queries]: those of which only non-matches are known
    background: Floats  # [queries]: the score of the runners-up, under the weights that found them

    @classmethod
    def of(cls, features: Features, top: Top, right: Mask) -> "Examples":
        listed = top.rows >= 0
        return cls(
            features,
            listed,
            right & listed,
            np.zeros(len(listed), bool),
            TopScores.of(top.scores, top.scores).background[:, 0],
        )

    def scores(self, weights: Weights) -> Floats:
        return np.where(self.listed, weighted_sum(self.features, weights), np.float32(-np.inf))


def fit_weights(
    parts: Sequence[Examples], defaults: Weights, floors: Weights, open_world: float = _WITHOUT_PARTNER
) -> dict[str, float]:
    """Weights that put the hidden partners first, and stay near their defaults where links say little.

    Having no partner is one more choice. It is right among known non-matches, and once a query's partners are
    taken away. So the weights also learn what makes a pair good in itself.
    """
    examples = stack(parts)
    names = [name for name in defaults if name in examples.features]
    means = np.array([defaults[name] for name in names], float)
    spreads = _SPREAD_SHARE * means + [floors.get(name, _FLOOR) for name in names]
    count, depth = examples.listed.shape
    features = np.zeros((count, depth + 1, len(names) + 2), np.float32)
    features[:, :-1, :-2] = np.stack([examples.features[name] for name in names], -1)
    features[:, -1, -2], features[:, -1, -1] = 1, examples.background
    found = examples.right.any(axis=1)
    yes, no = np.ones((count, 1), bool), np.zeros((count, 1), bool)
    offered = np.block([[examples.listed, yes & bool(open_world)], [examples.listed & ~examples.right, yes]])
    right = np.block(
        [
            [examples.right, no],
            [np.zeros_like(examples.right), ((found | examples.refuted) & bool(open_world))[:, None]],
        ]
    )
    importance = np.concatenate([np.ones(count), np.where(found, open_world, 1)])
    prior = np.append(means, _NO_PARTNER_PRIOR[0]), np.append(spreads, _NO_PARTNER_PRIOR[1])
    least = np.append(np.zeros(len(names)), [-np.inf, 0])
    weights = fit_softmax(
        np.concatenate([features, features]), np.where(offered, 0, -np.inf), right, prior, least, importance
    )[:-2]
    return dict(zip(names, np.where(weights < _NEGLIGIBLE, 0, weights).tolist(), strict=True))
