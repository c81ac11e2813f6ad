"""A stratified random sample of ranked pairs, and what its labels say of the precision down to each rank."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from cst_core.arrays import Floats, Ints, Mask

CONFIDENCE = 0.9
"""Of an interval. Each of its ends fails half as often."""


def stratified(probabilities: Floats, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Cut descending probabilities into strata of equal sum. Returns a random member and the last of each."""
    steps = np.arange(min(count, len(probabilities)))
    sums = np.cumsum(probabilities, dtype=np.float64)
    lasts = np.searchsorted(sums, sums[-1:] * (steps + 1) / max(len(steps), 1)).clip(max=len(sums) - 1)
    lasts = np.maximum.accumulate(lasts - steps) + steps  # none is empty
    return random.integers(np.append(0, lasts + 1)[:-1], lasts + 1), lasts


@dataclass(frozen=True)
class AuditSample:
    """Labelled pairs, best first. Its figures are [pairs]: those of a cut just below each pair's stratum."""

    weights: Ints  # how many pairs each stands for, itself included
    right: Mask
    indexed: Mask  # whether the index has its label, and so keeps or drops it at any threshold
    available: float = math.inf  # the pairs that the lowest threshold keeps

    @property
    def kept(self) -> np.ndarray:
        return np.cumsum(self.weights - self.indexed) + np.count_nonzero(self.indexed & self.right)

    @property
    def precision(self) -> np.ndarray:
        return 1 - np.cumsum((self.weights - self.indexed) * ~self.right) / self.kept.clip(1)

    @property
    def matches_cut(self) -> np.ndarray:
        matches = (self.weights - self.indexed) * self.right
        return matches.sum() - np.cumsum(matches)

    def interval(self, growth: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """Of the precision, or as it would be from a sample `growth` times as large.

        Only the errors among unseen pairs are in doubt. Their weighted count gets the gamma interval of Fay
        and Feuer (1997), whose upper end allows for one more error of the largest weight.
        """
        unseen, tail = np.maximum(self.weights / growth - 1, 0), (1 - CONFIDENCE) / 2
        errors, variance = (growth * np.cumsum(unseen**power * ~self.right) for power in (1, 2))
        largest = np.maximum.accumulate(unseen)
        most = _gamma_quantile(1 - tail, errors + largest, variance + largest**2)
        ends = np.minimum(most, growth * np.cumsum(unseen)), _gamma_quantile(tail, errors, variance)
        low, high = (self.precision - (end - errors) / self.kept.clip(1) for end in ends)
        return low, high

    def kept_at(self, precision: float, growth: float = 1) -> int:
        """The most pairs that a cut keeps, of those whose interval lies at or above this precision."""
        return self.most_kept(self.interval(growth)[0] >= precision)

    def most_kept(self, cuts: Mask) -> int:
        reachable = np.searchsorted(self.kept, self.available) + 1
        return int(self.kept[:reachable][cuts[:reachable]].max(initial=0))


def _gamma_quantile(share: float, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    scale = np.divide(variance, mean, out=np.ones_like(mean), where=mean > 0)
    return np.where(mean > 0, scale * gammaincinv(mean / scale, share), 0)
