"""From scores to probabilities, in a world where a query may have no partner, one, or many.

    P(pair) = P(the query has a partner) · P(pair | it has one)

Both are logistic in how high a score is and in how far it leads.
"""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Mask
from cst_core.logistic import fit_logistic, logistic

_TOP_SCORES = 10
_LONE_MARGIN = 3.0  # stands in for the lead over runners-up that do not exist
_EM_ROUNDS = 100
_PRIOR_QUERIES = 10  # the weight of a guess at the share without a partner

# The priors' means and spreads, for the features of `TopScores.features` and `TopScores.pair_features`.
_TYPICAL_BEST = 8.0
_EXISTS = np.array([[-1.0, 0.05, 0.35, -0.25, 0.03, 0.2, 0.0], [1.5, 0.2, 0.25, 0.6, 0.15, 0.25, 0.2]])
_UNCLEAR = np.eye(7)[0]  # where even the clearest hits are contested, there may be no pairs at all
_ONE_OF = np.array([[-0.3, 0.9, 0.05, 0.05], [1.0, 0.3, 0.2, 0.2]])
_ANY_OF = np.array([[-2.0, 0.25, 0.35, 0.3], [1.0, 0.2, 0.15, 0.3]])


@dataclass(frozen=True)
class TopScores:
    """What a query's unfiltered best hits say about it. Each is [queries, 1]."""

    best: np.ndarray
    second: np.ndarray
    others: np.ndarray  # the smooth maximum of all but the best
    background: np.ndarray  # the mean of the third to the tenth
    own_best: np.ndarray  # the same of the scores before the collection had its say
    own_background: np.ndarray

    @classmethod
    def of(cls, scores: Floats, own: Floats) -> "TopScores":
        final, before = _highest(scores), _highest(own)
        others = final[:, 1:2] + np.log(np.exp(final[:, 1:] - final[:, 1:2]).sum(axis=1, keepdims=True))
        backgrounds = (each[:, 2:].sum(axis=1, keepdims=True) / (_TOP_SCORES - 2) for each in (final, before))
        return cls(final[:, :1], final[:, 1:2], others, next(backgrounds), before[:, :1], next(backgrounds))

    @property
    def features(self) -> np.ndarray:
        """That others have claimed its competitors lifts no hit above the query's own background."""
        best = self.best
        lead = np.maximum(best - np.maximum(self.second, self.own_background), 0)
        leads = (best - other for other in (self.background, self.own_best, self.own_background))
        return np.hstack([np.ones_like(best), best - _TYPICAL_BEST, lead, np.log1p(lead), *leads])

    def pair_features(self, scores: Floats) -> tuple[np.ndarray, ...]:
        """One; and a pair's leads over all the query's other hits, over its background, and over its best."""
        behind, rest = np.minimum(scores - self.best, 0), np.exp(self.others - self.best)
        others = np.where(
            behind == 0, self.others, self.best + np.log1p(np.maximum(rest - np.exp(behind), 0))
        )
        return np.ones(1), scores - others, scores - self.background, behind


def _highest(scores: Floats) -> np.ndarray:
    """Each query's best scores, best first, all finite."""
    top_scores = np.full((len(scores), _TOP_SCORES), -np.inf, np.float32)
    top_scores[:, : scores.shape[1]] = np.sort(scores, axis=1)[:, : -_TOP_SCORES - 1 : -1]
    if np.isfinite(top_scores[:, -1]).all():
        return top_scores
    found = np.isfinite(top_scores)
    last = np.where(found[:, 0], np.where(found, top_scores, np.inf).min(axis=1), 0)
    return np.where(found, top_scores, last[:, None] - _LONE_MARGIN)


@dataclass(frozen=True)
class Calibration:
    exists: Floats  # at even prior odds
    pair: Floats

    @classmethod
    def fit(cls, scores: Floats, own: Floats, right: Mask, exclusive: float) -> "Calibration":
        """From held-out queries' candidates, [queries, k]. Without its right ones, a query has no partner."""
        present = TopScores.of(scores, own)
        both = np.vstack(
            [
                present.features,
                TopScores.of(np.where(right, -np.inf, scores), np.where(right, -np.inf, own)).features,
            ]
        )
        centre = both[:, 1].mean() if len(both) else 0.0  # so that the prior holds at any scale of scores
        both[:, 1] -= centre
        exists = fit_logistic(
            both, np.arange(len(both)) < len(scores), (_EXISTS[0] - (1 - exclusive) * _UNCLEAR, _EXISTS[1])
        )
        exists[0] -= exists[1] * centre

        listed = np.isfinite(scores)
        features = np.broadcast_arrays(*present.pair_features(np.where(listed, scores, present.best)))
        means, spreads = exclusive * _ONE_OF + (1 - exclusive) * _ANY_OF
        least = np.array([-np.inf, 0.01, 0, 0])
        pair = fit_logistic(np.stack(features, -1)[listed], right[listed], (means, spreads), least)
        return cls(exists.astype(np.float32), pair.astype(np.float32))

    def less_sure(self, log_odds: float) -> "Calibration":
        return Calibration(
            self.exists, self.pair - np.float32(log_odds) * np.eye(len(self.pair), dtype=np.float32)[0]
        )

    def probabilities(self, scores: Floats, top_scores: TopScores, absent: np.ndarray | float) -> Floats:
        """[queries, k], when a share `absent` of such queries has no partner."""
        return (
            self.given_a_partner(scores, top_scores) * self.has_a_partner(top_scores, absent)[:, None]
        ).astype(np.float32)

    def given_a_partner(self, scores: Floats, top_scores: TopScores) -> np.ndarray:
        features = top_scores.pair_features(np.maximum(scores, -1000))
        return logistic(
            np.asarray(sum(weight * values for weight, values in zip(self.pair, features, strict=True)))
        )

    def has_a_partner(self, top_scores: TopScores, absent: np.ndarray | float) -> np.ndarray:
        # Unlike BLAS, this sum is the same for a query alone and in a batch.
        return logistic((top_scores.features * self.exists).sum(axis=1) - np.log(absent / (1 - absent)))

    def absent_share(self, top_scores: TopScores, among: Mask, guess: float) -> float:
        """The share of these queries without a partner, by EM on the class prior. Copies count once."""
        logits, absent = np.unique((top_scores.features[among] * self.exists).sum(axis=1)), guess
        odds = np.exp(np.minimum(logits, 30))
        for _ in range(_EM_ROUNDS):
            missing = (absent / (absent + (1 - absent) * odds)).sum()
            absent = float(missing + _PRIOR_QUERIES * guess) / (len(odds) + _PRIOR_QUERIES)
        return absent
