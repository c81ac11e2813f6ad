"""What words say about a topic mix when the topics φ are fixed.

The gain g_k = Σ_w n_w · φ_kw / (θ·φ_w) is the slope of a document's log likelihood, and θ_k · g_k the
expected number of its words that topic k wrote. Folding in and both models' training rest on it.
"""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.csr import with_values
from cst_core.kernel import kernel
from cst_core.linalg import multiply
from cst_core.search.vectors import parts, read_only
from cst_core.topics.draws import advance, draw, padded, uniform
from cst_core.workers import Workers, blocks

_ROWS_PER_BLOCK = 256
_MATCHING_ROUNDS = 2
_PRIOR_SHARE = 0.05
_EVERY_ROW = slice(None)


@dataclass(frozen=True)
class FoldIn:
    """How a document's mix θ is found. It depends on that document alone; one without words gets zeros."""

    alpha: float
    rounds: int
    sampled: bool = False  # Gibbs sweeps seeded by the document's words, in place of θ_k ∝ α + θ_k · g_k
    per_token: bool = False  # α is multiplied by the document's length

    @classmethod
    def for_matching(cls, topics: int) -> "FoldIn":
        """Stopped early, a mix keeps its lesser topics, and those tell neighbours apart.

        A fixed α would drown a typed query's few words, so the prior is a share of the length.
        """
        return cls(_PRIOR_SHARE / topics, _MATCHING_ROUNDS, per_token=True)

    def mixes(self, counts: Sparse, phi: Floats, workers: Workers) -> Floats:
        starts, words, values = parts(counts)
        mixes = np.zeros((counts.shape[0], phi.shape[1]), np.float32)
        alphas = np.float32(self.alpha) * (
            counts.sum(axis=1) if self.per_token else np.ones(len(mixes), np.float32)
        )
        find = _sample if self.sampled else _iterate

        def fill(rows: slice) -> None:
            edges = starts[rows.start : rows.stop + 1]
            find(edges, words, values, read_only(phi), alphas[rows], self.rounds, mixes[rows])

        workers.map(fill, blocks(len(mixes), _ROWS_PER_BLOCK))
        return mixes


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
    starts: Ints, words: Ints, values: Floats, phi: Floats, alphas: Floats, rounds: int, mixes: Floats
) -> None:
    gains = np.empty(phi.shape[1], np.float32)
    for row in range(len(mixes)):
        span, mix = slice(starts[row], starts[row + 1]), mixes[row]
        if span.start == span.stop:
            continue
        ratios = np.empty(span.stop - span.start, np.float32)
        mix[:] = 1 / len(mix)
        for _ in range(rounds):
            _gains(words[span], values[span], phi, mix, gains, ratios)
            total = np.float32(0)
            for k in range(len(mix)):
                mix[k] = alphas[row] + mix[k] * gains[k]
                total += mix[k]
            for k in range(len(mix)):
                mix[k] /= total


@kernel
def _sample(
    starts: Ints, words: Ints, values: Floats, phi: Floats, alphas: Floats, sweeps: int, mixes: Floats
) -> None:
    """Draw each token's topic from p(z = k) ∝ (n_k + α) · φ_kw; a first pass places them one by one."""
    size = phi.shape[1]
    weights = padded(2, size)
    for row in range(len(mixes)):
        span, alpha = slice(starts[row], starts[row + 1]), alphas[row]
        tokens = np.repeat(words[span], values[span].astype(np.intp))
        topics, counts = np.empty(len(tokens), np.int32), padded(1, size)
        state = np.uint64(0)
        for word in tokens:
            state = advance(state ^ np.uint64(word))
        for sweep in range(sweeps + 1):
            for token, word in enumerate(tokens):
                if sweep:
                    counts[0, topics[token]] -= 1
                for k in range(size):
                    weights[0, k] = phi[word, k]
                state = advance(state)
                topics[token], _ = draw(counts, 0, alpha, weights, 0, size, uniform(state))
                counts[0, topics[token]] += 1
        for k in range(size if len(tokens) else 0):
            mixes[row, k] = (counts[0, k] + alpha) / (len(tokens) + alpha * size)
