"""When a target has one partner at most, it is worth less to a query the more other queries claim it.

This is belief propagation for matchings, over candidate lists alone. It also corrects for hubs.
"""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.kernel import kernel

_ROUNDS = 12
_WIDEST_ODDS = 40.0


@dataclass(frozen=True)
class Claims:
    """Per target: its strongest claimant and that claim, and 1 plus all other claims."""

    claimants: Ints
    largest: Floats
    rest: Floats

    @classmethod
    def of(cls, rows: Ints, log_odds: Floats, targets: int) -> "Claims":
        """`log_odds`, [queries, k], compare each pair with the query's having no partner; pads are -inf."""
        _, claimants, largest, rest = _propagate(np.maximum(rows, 0), _odds(log_odds), targets)
        return cls(claimants, largest.astype(np.float32), rest.astype(np.float32))

    def against(self, queries: Ints, rows: Ints) -> Floats:
        """log(1 + the rivals' claims) on each listed target, [queries, k].

        Only the strongest claimant's own claim is known, and left out. Another's adds log 2 at most.
        """
        return np.log(self.rest[rows] + self.largest[rows] * (self.claimants[rows] != queries[:, None]))


def exclusive_marginals(rows: Ints, log_odds: np.ndarray) -> Floats:
    """[queries, k]: each pair's chance, under the rule that no query and no target has two partners."""
    claims, _, largest, rest = _propagate(np.maximum(rows, 0), _odds(log_odds), rows.max(initial=0) + 1)
    return claims / (largest[rows] + rest[rows])


def _odds(log_odds: np.ndarray) -> Floats:
    return np.exp(np.minimum(log_odds, _WIDEST_ODDS)).astype(np.float32)


def exclusive_chances(log_odds: Floats) -> Floats:
    """[queries, k]: each choice's chance, if a query makes one or none."""
    peak = np.maximum(log_odds.max(axis=1, keepdims=True), 0)
    odds = np.exp(log_odds - peak)
    return odds / (odds.sum(axis=1, keepdims=True) + np.exp(-peak))


@kernel
def _propagate(rows: Ints, odds: Floats, targets: int) -> tuple[Floats, Ints, np.ndarray, np.ndarray]:
    """claim_qt = o_qt / (1 + Σ_{t'≠t} o_qt' / r_qt'), where r_qt = 1 + Σ_{q'≠q} claim_q't."""
    claims, worth = np.zeros_like(odds), np.empty(rows.shape[1])
    claimants, largest, rest = np.full(targets, -1, np.int32), np.zeros(targets), np.ones(targets)
    for _ in range(_ROUNDS):
        # A sum is kept as its largest term and the rest: subtracting that term would leave only rounding.
        for query in range(len(rows)):
            most, others = 0.0, 1.0
            for place, target in enumerate(rows[query]):
                worth[place] = odds[query, place] / _without(
                    claims[query, place], largest[target], rest[target]
                )
                most, others = max(most, worth[place]), others + min(most, worth[place])
            for place in range(rows.shape[1]):
                claims[query, place] = odds[query, place] / _without(worth[place], most, others)
        largest[:], rest[:] = 0, 1
        for query in range(len(rows)):
            for place, target in enumerate(rows[query]):
                rest[target] += min(largest[target], claims[query, place])
                if claims[query, place] > largest[target]:
                    claimants[target], largest[target] = query, claims[query, place]
    return claims, claimants, largest, rest


@kernel
def _without(term: float, largest: float, rest: float) -> float:
    return rest if term >= largest else rest + largest - term
