"""Collapsed Gibbs sampling for tuples of documents that share one topic mix.

    p(z = k) ∝ (n_tuple,k + α) · c_k        c_k = (n_word,k + β) / (n_k + V·β)

Tokens are visited word by word, so c is computed once for a word and stays in the fastest cache.

Tuples and words are each cut into P blocks. A sweep has P stages, and in each the P tuple blocks work on
P different word blocks. They share only the totals n_k, which are merged between stages.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.topics.draws import advance, draw, padded, uniform
from cst_core.topics.settings import Priors
from cst_core.workers import Workers

Result = TypeVar("Result")

_TOKENS_PER_VISIT = 8  # more blocks mean more visits to each word, and every visit computes c
_MOST_BLOCKS = 32
_STREAMS = 4  # each draw waits for the last, so a thread works at four places of its cell at once
_MEASURED = 8  # one step in this many is scored for the likelihood


class Tokens(NamedTuple):
    """The tokens of one source in one block of tuples, ordered by word."""

    words: NDArray[np.uint32]
    tuples: NDArray[np.uint32]
    topics: NDArray[np.uint16]


class CountTables(NamedTuple):
    """What a draw for one source reads and changes."""

    tuples: Floats  # [tuples, padded K]
    words: Floats  # [words, K]
    totals: Floats  # [K]


@dataclass(frozen=True)
class Chain:
    """The sampler's state. Sweeps change its arrays in place."""

    priors: Priors
    tokens: list[list[Tokens]]  # [tuple block][source]
    word_edges: list[Ints]  # per source, [blocks + 1]
    lengths: Floats  # [tuples]
    tuple_counts: Floats  # [tuples, padded K]
    word_counts: list[Floats]  # per source, [words, K]
    totals: Floats  # [sources, K]
    random: np.random.Generator

    @classmethod
    def start(
        cls, counts: Sequence[Sparse], mixes: Floats, priors: Priors, seed: int, workers: Workers
    ) -> "Chain":
        """Draw each token's topic from its tuple's mix. `counts` is [tuples, words] for each source."""
        lengths = np.stack([part.sum(axis=1) for part in counts]).sum(axis=0)
        visits = lengths.sum() / _TOKENS_PER_VISIT / max(1, sum(part.shape[1] for part in counts))
        size = 2 ** int(np.log2(np.clip(visits, 2, _MOST_BLOCKS)))
        tuple_blocks = list(pairwise(_even_edges(lengths, size)))
        chain = cls(
            priors,
            workers.map(lambda rows: [_tokens(part, *rows) for part in counts], tuple_blocks),
            [_even_edges(part.sum(axis=0), size) for part in counts],
            lengths,
            padded(*mixes.shape),
            [np.zeros((part.shape[1], priors.topics), np.float32) for part in counts],
            np.zeros((len(counts), priors.topics), np.float32),
            np.random.default_rng(seed),
        )
        start = padded(*mixes.shape)
        start[:, : priors.topics] = mixes
        chain._visit(lambda tokens, counts, seed: _assign(tokens, counts, start, seed), workers)
        return chain

    def sweep(self, workers: Workers) -> float:
        """Redraw every token. Returns the mean log probability of a token, given all the others."""
        alpha, beta = np.float32(self.priors.alpha), np.float32(self.priors.beta)
        fits = self._visit(
            lambda tokens, counts, seed: _redraw(tokens, counts, self.lengths, alpha, beta, seed), workers
        )
        return sum(fit for fit, _ in fits) / max(1, sum(measured for _, measured in fits))

    def _visit(
        self, step: Callable[[Tokens, CountTables, np.uint64], Result], workers: Workers
    ) -> list[Result]:
        """Call `step` with a seed on every cell, a stage at a time."""
        size, sources = len(self.tokens), range(len(self.totals))
        seeds = self.random.integers(2**64, size=(size, size, len(sources)), dtype=np.uint64)

        def visit(stage: int, cell: tuple[int, int]) -> tuple[Result, Floats]:
            block, source = cell
            counts = CountTables(self.tuple_counts, self.word_counts[source], self.totals[source].copy())
            return step(self._cell(stage, block, source), counts, seeds[stage, block, source]), counts.totals

        results = []
        for stage in range(size):
            for source in sources:
                done = workers.map(partial(visit, stage), [(block, source) for block in range(size)])
                self.totals[source] += sum(totals - self.totals[source] for _, totals in done)
                results += [result for result, _ in done]
        return results

    def _cell(self, stage: int, block: int, source: int) -> Tokens:
        words, tuples, topics = self.tokens[block][source]
        edges = self.word_edges[source][(block + stage) % len(self.tokens) :][:2]
        span = slice(*np.searchsorted(words, edges.view(np.uint32)))
        return Tokens(words[span], tuples[span], topics[span])


def _even_edges(sizes: np.ndarray, count: int) -> Ints:
    """Cut a sequence into `count` runs of about equal total size."""
    inner = np.searchsorted(np.cumsum(sizes, dtype=np.float64), np.arange(1, count) * sizes.sum() / count)
    return np.array([0, *inner, len(sizes)], np.int32)


def _tokens(counts: Sparse, first: int, stop: int) -> Tokens:
    entries = counts[first:stop].tocsc().tocoo()
    repeats = entries.data.astype(np.intp)
    words = np.repeat(entries.col.astype(np.uint32), repeats)
    tuples = np.repeat((entries.row + first).astype(np.uint32), repeats)
    return Tokens(words, tuples, np.zeros(len(words), np.uint16))


@kernel
def _assign(tokens: Tokens, counts: CountTables, mixes: Floats, state: np.uint64) -> None:
    size = len(counts.totals)
    even = padded(2, size)
    even[0, :size] = 1
    for token in range(len(tokens.words)):
        state = advance(state)
        topic, _ = draw(mixes, tokens.tuples[token], 0, even, 0, size, uniform(state))
        tokens.topics[token] = topic
        counts.tuples[tokens.tuples[token], topic] += 1
        counts.words[tokens.words[token], topic] += 1
        counts.totals[topic] += 1


@kernel
def _redraw(
    tokens: Tokens,
    counts: CountTables,
    lengths: Floats,
    alpha: np.float32,
    beta: np.float32,
    state: np.uint64,
) -> tuple[float, int]:
    """Redraw the tokens of one cell. Returns the summed log probability of some, and their number."""
    words, tuples, topics = tokens
    tuple_counts, word_counts, totals = counts
    size, smoothing = len(totals), np.float32(len(word_counts)) * beta
    c = padded(2 * _STREAMS, size)  # for each stream, its word's c and a line of scratch

    def add(amount: np.float32, token: np.uint64, line: np.uint64) -> None:
        word, topic = words[token], topics[token]
        tuple_counts[tuples[token], topic] += amount
        word_counts[word, topic] += amount
        totals[topic] += amount
        # `abs` keeps the compiler from adding a tiny prior before `amount`, which would round it away.
        c[line, topic] = (abs(word_counts[word, topic]) + beta) / (abs(totals[topic]) + smoothing)

    fit, measured = 0.0, 0
    stride = (len(words) + _STREAMS - 1) // _STREAMS
    for first in range(stride):
        streams = _STREAMS
        while first + (streams - 1) * stride >= len(words):
            streams -= 1
        for stream in range(streams):
            token, line = np.uint64(first + stream * stride), np.uint64(2 * stream)
            word = words[token]
            if first == 0 or word != words[token - np.uint64(1)]:
                for k in range(size):
                    c[line, k] = (word_counts[word, k] + beta) / (totals[k] + smoothing)
            add(np.float32(-1), token, line)
        for stream in range(streams):
            token, line = np.uint64(first + stream * stride), np.uint64(2 * stream)
            state = advance(state)
            topics[token], whole = draw(tuple_counts, tuples[token], alpha, c, line, size, uniform(state))
            if first % _MEASURED == 0:
                fit += np.log(whole / (max(lengths[tuples[token]] - 1, 0) + alpha * size))
                measured += 1
        for stream in range(streams):
            add(np.float32(1), np.uint64(first + stream * stride), np.uint64(2 * stream))
    return fit, measured
