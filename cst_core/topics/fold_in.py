"""What words say about a topic mix when the topics φ are fixed.

The gain g_k = Σ_w n_w · φ_kw / (θ·φ_w) is the slope of a document's log likelihood, and θ_k · g_k the
expected number of its words that topic k wrote. Folding in and both models' training rest on it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.kernel import kernel
from cst_core.linalg import multiply
from cst_core.sparse import parts, read_only, with_values
from cst_core.topics.draws import advance, draw, padded, uniform
from cst_core.topics.sparse_phi import PhiArrays, SparsePhi, expand
from cst_core.workers import ONE_THREAD, Workers, blocks

_ROWS_PER_BLOCK = 256
_MATCHING_ROUNDS = 2
_PRIOR_SHARE = 0.05
_EVERY_ROW = slice(None)


@dataclass(frozen=True)
class FoldIn:
    """How a document's mix is found. It depends on that document alone; one without words gets zeros."""

    alpha: float  # under "em", per token of the document
    rounds: int
    method: str = "em"  # or as the papers do: "gibbs" for BLDA, "variational" for CST

    @classmethod
    def for_matching(cls, topics: int) -> "FoldIn":
        """Stopped early, a mix keeps its lesser topics, and those tell neighbours apart.

        A fixed α would drown a typed query's few words, so the prior is a share of the length.
        """
        return cls(_PRIOR_SHARE / topics, _MATCHING_ROUNDS)

    def mixes(self, counts: Sparse, phi: SparsePhi, workers: Workers) -> Floats:
        starts, words, values = parts(counts)
        mixes = np.zeros((counts.shape[0], phi.topics), np.float32)
        find = _sample if self.method == "gibbs" else _iterate

        def fill(rows: slice) -> None:
            if self.method == "variational":
                mixes[rows] = self._upsilon(counts[rows], phi)
            else:
                edges = starts[rows.start : rows.stop + 1]
                find(edges, words, values, phi.arrays, np.float32(self.alpha), self.rounds, mixes[rows])

        workers.map(fill, blocks(len(mixes), _ROWS_PER_BLOCK))
        return mixes

    def _upsilon(self, counts: Sparse, phi: SparsePhi) -> Floats:
        """CST's equations 7 and 9 without a match: τ = α + Σ ϑ, and ϑ_k ∝ φ_kw · exp E log θ_k."""
        from scipy.special import digamma  # slow to import, and only this method needs it

        words, places = np.unique(counts.indices, return_inverse=True)
        counts = csr_array(
            (counts.data, places.astype(np.int32), counts.indptr), (counts.shape[0], len(words))
        )
        rows, drawn = phi.dense(words), np.zeros((counts.shape[0], phi.topics), np.float32)
        for _ in range(self.rounds):
            log_theta = digamma(drawn + np.float32(self.alpha))
            weights = np.exp(log_theta - log_theta.max(axis=1, keepdims=True))
            drawn = weights * EStep.weigh(counts, rows, weights, ONE_THREAD).gains
        return drawn / np.maximum(counts.sum(axis=1), 1)[:, None]


@dataclass(frozen=True)
class EStep:
    """The E-step for one source: what its words say about the topics and mixes that wrote them."""

    phi: Floats  # [words, K]
    mixes: Floats  # [documents, K]
    gains: Floats  # [documents, K]
    ratios: Sparse  # [documents, words]: n_w / (θ·φ_w)

    @classmethod
    def weigh(cls, counts: Sparse, phi: Floats, mixes: Floats, workers: Workers) -> "EStep":
        starts, words, values = parts(counts)
        gains, ratios = np.empty_like(mixes), np.empty(len(values), np.float32)

        def fill(rows: slice) -> None:
            edges = starts[rows.start : rows.stop + 1]
            _weigh(edges, words, values, read_only(phi), mixes[rows], gains[rows], ratios)

        workers.map(fill, blocks(len(mixes), _ROWS_PER_BLOCK))
        return cls(phi, mixes, gains, with_values(counts, ratios))

    def word_counts(self, workers: Workers, rows: Mask | slice = _EVERY_ROW) -> Floats:
        """How often each topic wrote each word of `rows`: φ_kw · Σ_d θ_dk · n_dw / (θ_d·φ_w)."""
        counts = multiply(self.ratios[rows].T.tocsr(), self.mixes[rows], workers)
        counts *= self.phi
        return counts


@kernel
def _gains(words: Ints, values: Floats, phi: Floats, mix: Floats, gains: Floats, ratios: Floats) -> None:
    """One document's g and its ratios. Four words at a time share the loads of θ and the stores of g."""
    gains[:] = 0
    last = len(words) - 1
    for at in range(0, len(words), 4):
        second, third, fourth = min(at + 1, last), min(at + 2, last), min(at + 3, last)
        a, b, c, d = phi[words[at]], phi[words[second]], phi[words[third]], phi[words[fourth]]
        p = q = r = s = np.float32(0)
        for k in range(len(mix)):
            p += mix[k] * a[k]
            q += mix[k] * b[k]
            r += mix[k] * c[k]
            s += mix[k] * d[k]
        p, q, r, s = values[at] / p, values[second] / q, values[third] / r, values[fourth] / s
        ratios[at], ratios[second], ratios[third], ratios[fourth] = p, q, r, s
        q, r, s = q * np.float32(at < last), r * np.float32(at + 1 < last), s * np.float32(at + 2 < last)
        for k in range(len(mix)):
            gains[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]


@kernel
def _weigh(
    starts: Ints, words: Ints, values: Floats, phi: Floats, mixes: Floats, gains: Floats, ratios: Floats
) -> None:
    for row in range(len(mixes)):
        span = slice(starts[row], starts[row + 1])
        _gains(words[span], values[span], phi, mixes[row], gains[row], ratios[span])


@kernel
def _iterate(
    starts: Ints, words: Ints, values: Floats, phi: PhiArrays, share: np.float32, rounds: int, mixes: Floats
) -> None:
    """θ_k ∝ α + θ_k · g_k from an even mix, where α is `share` times the document's length."""
    longest, size = np.diff(starts).max(), mixes.shape[1]
    rows, places = np.empty((longest, size), np.float32), np.arange(longest, dtype=np.int32)
    gains, ratios = np.empty(size, np.float32), np.empty(longest, np.float32)
    for row in range(len(mixes)):
        span, mix = slice(starts[row], starts[row + 1]), mixes[row]
        if span.start == span.stop:
            continue
        expand(phi, words[span], rows)
        alpha = share * values[span].sum()
        mix[:] = 1 / size
        for _ in range(rounds):
            _gains(places[: span.stop - span.start], values[span], rows, mix, gains, ratios)
            total = np.float32(0)
            for k in range(len(mix)):
                mix[k] = alpha + mix[k] * gains[k]
                total += mix[k]
            for k in range(len(mix)):
                mix[k] /= total


@kernel
def _sample(
    starts: Ints, words: Ints, values: Floats, phi: PhiArrays, alpha: np.float32, sweeps: int, mixes: Floats
) -> None:
    """Draw each token's topic from p(z = k) ∝ (n_k + α) · φ_kw, with the document's words as the seed.

    A first pass places the tokens one by one.
    """
    size = mixes.shape[1]
    weights, rows = padded(2, size), np.empty((np.diff(starts).max(), size), np.float32)
    for row in range(len(mixes)):
        span = slice(starts[row], starts[row + 1])
        expand(phi, words[span], rows)
        tokens = np.repeat(np.arange(span.stop - span.start), values[span].astype(np.intp))
        topics, counts = np.empty(len(tokens), np.int32), padded(1, size)
        state = np.uint64(0)
        for place in tokens:
            state = advance(state ^ np.uint64(words[span.start + place]))
        for sweep in range(sweeps + 1):
            for token, place in enumerate(tokens):
                if sweep:
                    counts[0, topics[token]] -= 1
                for k in range(size):
                    weights[0, k] = rows[place, k]
                state = advance(state)
                topics[token], _ = draw(counts, 0, alpha, weights, 0, size, uniform(state))
                counts[0, topics[token]] += 1
        for k in range(size if len(tokens) else 0):
            mixes[row, k] = (counts[0, k] + alpha) / (len(tokens) + alpha * size)
