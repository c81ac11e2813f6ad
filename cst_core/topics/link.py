"""CST's link term: a pair matches with probability σ(γ · (u ∘ v) + bias), or as published exp of the same."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Ints
from cst_core.kernel import kernel
from cst_core.linalg import multiply
from cst_core.logistic import logistic
from cst_core.topics.pairs import LabelledPairs
from cst_core.workers import Workers

# Gaussian priors. They decide when links are few: γ is then even, and the logit follows the cosine.
_SCALE, _SCALE_SPREAD = 10.0, 5.0  # γ's mean
_TOPIC_SPREAD = 2.0  # each γ_k around that mean
_BIAS, _BIAS_SPREAD = -5.0, 5.0
_STEPS = 40  # of L-BFGS, in a whole fit


@dataclass(frozen=True)
class LogisticLink:
    gamma: Floats  # [K]
    bias: float

    @classmethod
    def prior(cls, topics: int) -> "LogisticLink":
        return cls(np.full(topics, _SCALE, np.float32), _BIAS)

    @classmethod
    def fit(cls, pairs: LabelledPairs, vectors: Floats) -> "LogisticLink":
        return cls.prior(vectors.shape[1]).refitted(pairs, vectors, _STEPS)

    def objective(self, pairs: LabelledPairs, vectors: Floats) -> float:
        """The log probability of the pairs' labels, and of γ and the bias under their priors."""
        return pairs.log_likelihood(self._logits(pairs, vectors)) + self._log_prior()[0]

    def slopes(self, pairs: LabelledPairs, vectors: Floats, workers: Workers) -> Floats:
        """The objective's gradient with respect to each document's vector, [documents, K]."""
        residuals = self._residuals(pairs, self._logits(pairs, vectors))
        both_ways = csr_array(
            (np.repeat(residuals, 2), (pairs.ends.ravel(), pairs.ends[:, ::-1].ravel())), (len(vectors),) * 2
        )
        return multiply(both_ways, vectors, workers) * self.gamma

    def refitted(self, pairs: LabelledPairs, vectors: Floats, steps: int) -> "LogisticLink":
        """Climb the objective from here, by L-BFGS."""
        from scipy.optimize import minimize  # slow to import, and a search never needs it

        def link_at(point: np.ndarray) -> LogisticLink:
            # γ's mean is a coordinate of its own, as the data bear on it far more than on one topic.
            return LogisticLink(
                (self.gamma + _TOPIC_SPREAD * point[2:] + point[1]).astype(np.float32),
                self.bias + float(point[0]),
            )

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            link = link_at(point)
            logits = link._logits(pairs, vectors)
            residuals = link._residuals(pairs, logits)
            log_prior, gamma_slope, bias_slope = link._log_prior()
            gamma_slope += _summed_products(pairs.ends, vectors, residuals)
            slope = np.r_[bias_slope + residuals.sum(), gamma_slope.sum(), _TOPIC_SPREAD * gamma_slope]
            return -pairs.log_likelihood(logits) - log_prior, -slope

        options = {"maxiter": steps, "ftol": 1e-6}
        return link_at(
            minimize(loss, np.zeros(len(self.gamma) + 2), jac=True, method="L-BFGS-B", options=options).x
        )

    def _logits(self, pairs: LabelledPairs, vectors: Floats) -> np.ndarray:
        return pair_products(pairs.ends, vectors, vectors, self.gamma).astype(np.float64) + self.bias

    @staticmethod
    def _residuals(pairs: LabelledPairs, logits: np.ndarray) -> Floats:
        return (pairs.weights * (pairs.matched - logistic(logits))).astype(np.float32)

    def _log_prior(self) -> tuple[float, np.ndarray, float]:
        """The log prior, and its gradients with respect to γ and the bias."""
        gamma = self.gamma.astype(np.float64)
        topics = (gamma - gamma.mean()) / _TOPIC_SPREAD
        scale, bias = (gamma.mean() - _SCALE) / _SCALE_SPREAD, (self.bias - _BIAS) / _BIAS_SPREAD
        gamma_slope = -topics / _TOPIC_SPREAD - scale / _SCALE_SPREAD / len(gamma)
        return -float(topics @ topics + scale**2 + bias**2) / 2, gamma_slope, -bias / _BIAS_SPREAD


def exponential_bias(pairs: LabelledPairs, upsilon: Floats, gamma: Floats) -> float:
    """The log of equation 1's open constant, at which the pairs expect as many matches as they hold.

    One more match and one more non-match keep it finite without pairs.
    """
    expected = pair_products(pairs.ends, upsilon, upsilon, gamma) + np.log(pairs.weights, dtype=np.float64)
    return float(np.log1p(pairs.matched.sum()) - np.logaddexp.reduce(expected, initial=np.log(2)))


@kernel
def pair_products(ends: Ints, left: Floats, right: Floats, gamma: Floats) -> Floats:
    """γ · (u ∘ v) for each pair of a row u of `left` and a row v of `right`."""
    products = np.empty(len(ends), np.float32)
    for pair in range(len(ends)):
        u, v = left[ends[pair, 0]], right[ends[pair, 1]]
        total = np.float32(0)
        for k in range(len(gamma)):
            total += gamma[k] * u[k] * v[k]
        products[pair] = total
    return products


@kernel
def _summed_products(ends: Ints, vectors: Floats, weights: Floats) -> Floats:
    """The sum over the pairs of weight · (u ∘ v)."""
    total = np.zeros(vectors.shape[1], np.float32)
    for pair in range(len(ends)):
        u, v, weight = vectors[ends[pair, 0]], vectors[ends[pair, 1]], weights[pair]
        for k in range(len(total)):
            total[k] += weight * u[k] * v[k]
    return total
