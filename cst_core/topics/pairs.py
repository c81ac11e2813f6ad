"""The documents that CST trains on, numbered through all sources, and the pairs that it models."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.corpus import WORDS, Corpus, Links, no_pairs, pair_keys
from cst_core.sparse import pair_matrix
from cst_core.workers import Workers, blocks

_MOST_UNLABELLED_ENTRIES = 600_000  # per source: distinct words, summed over its unlabelled documents
_MOST_QUERIES = 1500  # per pair of sources, in the last fit of γ
_NEAREST = 12  # wrong candidates per query that are all taken; the rest are sampled
_SAMPLED = 4


@dataclass(frozen=True)
class LabelledPairs:
    ends: Ints  # [pairs, 2]
    matched: Mask
    weights: Floats  # how many pairs each stands for

    @classmethod
    def of(cls, *parts: tuple[Ints, bool, float | np.ndarray]) -> "LabelledPairs":
        """From runs of pairs, each with its label and its weights."""
        parts = ((no_pairs(), True, 1), *parts)
        return cls(
            np.concatenate([ends for ends, _, _ in parts], dtype=np.int32),
            np.concatenate([np.full(len(ends), matched) for ends, matched, _ in parts]),
            np.concatenate([np.full(len(ends), weights, np.float32) for ends, _, weights in parts]),
        )

    def log_likelihood(self, logits: np.ndarray) -> float:
        return -float(np.sum(self.weights * np.logaddexp(0, np.where(self.matched, -logits, logits))))


@dataclass(frozen=True)
class TrainingSet:
    """Every labelled document, and as many others as are worth their time."""

    rows: list[Ints]  # per source, ascending: the documents' rows in their corpus
    spans: list[slice]  # per source: their numbers here
    coverage: list[float]  # per source: the share of its documents that are here
    groups: Ints  # [documents]
    links: list[Links]  # in these numbers, without the pairs that the groups rule out

    @classmethod
    def draw(
        cls, corpora: Sequence[Corpus], links: Sequence[Links], random: np.random.Generator
    ) -> "TrainingSet":
        rows = [_training_rows(corpus, source, links, random) for source, corpus in enumerate(corpora)]
        spans = [slice(*edges) for edges in pairwise(np.cumsum([0, *map(len, rows)]))]
        filtered = all(corpus.groups is not None for corpus in corpora)
        groups = np.zeros(spans[-1].stop, np.int32)
        for corpus, own, span in zip(corpora, rows, spans, strict=True):
            if filtered and corpus.groups is not None:
                groups[span] = corpus.groups[own]

        def renumber(sources: tuple[int, int], pairs: Ints) -> Ints:
            columns = zip(sources, pairs.T, strict=True)
            ends = np.stack([spans[s].start + np.searchsorted(rows[s], own) for s, own in columns], axis=1)
            return ends[(groups[ends[:, 0]] == groups[ends[:, 1]]) & (groups[ends[:, 0]] >= 0)].astype(
                np.int32
            )

        coverage = [len(own) / max(1, len(corpus)) for own, corpus in zip(rows, corpora, strict=True)]
        known = [
            Links(k.sources, renumber(k.sources, k.matches), renumber(k.sources, k.non_matches))
            for k in links
        ]
        return cls(rows, spans, coverage, groups, known)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def matches(self) -> Ints:
        return np.vstack([no_pairs(), *(known.matches for known in self.links)])

    def labels(self) -> Sparse:
        """The paper's L, [documents, documents], symmetric: 1 for a match and -1 for a non-match."""
        shape = len(self), len(self)
        non_matches = np.vstack([no_pairs(), *(known.non_matches for known in self.links)])
        one_way = pair_matrix(self.matches, shape) - pair_matrix(non_matches, shape)
        return one_way + one_way.T

    def training_pairs(self, random: np.random.Generator) -> LabelledPairs:
        """The labelled pairs, and for each match two random candidates that count as non-matches."""
        parts: list[tuple[Ints, bool, float]] = []
        for known in self.links:
            parts += [(known.matches, True, 1), (known.non_matches, False, 1)]
            for side in (0, 1):
                drawn = known.matches.copy()
                drawn[:, side] = self._candidates(known.sources[side], known.matches[:, 1 - side], random)[0]
                parts.append((drawn[~_among(drawn, known.matches, known.non_matches)], False, 1))
        return LabelledPairs.of(*parts)

    def ranking_pairs(self, vectors: Floats, random: np.random.Generator, workers: Workers) -> LabelledPairs:
        """Matched documents against all their candidates, so that a fit gives true probabilities.

        The nearest wrong candidates are listed; a few random ones are weighted to stand for the rest.
        """
        parts: list[tuple[Ints, bool, float | np.ndarray]] = []
        for known in self.links:
            target = known.sources[1]
            queries = np.sort(random.permutation(np.unique(known.matches[:, 0]))[:_MOST_QUERIES])
            nearest = self._nearest(queries, target, vectors, workers)
            askers = np.repeat(queries, _SAMPLED)
            drawn, choices = self._candidates(target, askers, random)
            drawn = np.stack([askers, drawn], axis=1)
            is_new = ~_among(drawn, known.matches, known.non_matches, nearest)
            parts += [
                (known.matches[np.isin(known.matches[:, 0], queries)], True, 1),
                (known.non_matches, False, 1),
                (
                    nearest[~_among(nearest, known.matches, known.non_matches)],
                    False,
                    1 / self.coverage[target],
                ),
                (drawn[is_new], False, choices[is_new] / _SAMPLED / self.coverage[target]),
            ]
        return LabelledPairs.of(*parts)

    def _candidates(self, source: int, partners: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """For each partner, a random document of `source` in its group, and how many there were."""
        groups = self.groups[self.spans[source]]
        order = np.argsort(groups, kind="stable")
        first, stop = (
            np.searchsorted(groups[order], self.groups[partners], side) for side in ("left", "right")
        )
        return self.spans[source].start + order[random.integers(first, stop)], stop - first

    def _nearest(self, queries: Ints, target: int, vectors: Floats, workers: Workers) -> Ints:
        """Pairs of each query with its nearest candidates in `target`."""
        span = self.spans[target]
        count = min(_NEAREST, span.stop - span.start)

        def search(block: slice) -> Ints:
            allowed = self.groups[queries[block], None] == self.groups[span]
            distances = np.where(allowed, -vectors[queries[block]] @ vectors[span].T, np.float32(2))
            best = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
            askers, ranks = np.nonzero(np.take_along_axis(allowed, best, axis=1))
            return np.stack([queries[block][askers], span.start + best[askers, ranks]], axis=1)

        return np.vstack([no_pairs(), *workers.map(search, blocks(len(queries), 128))])


def _training_rows(corpus: Corpus, source: int, links: Sequence[Links], random: np.random.Generator) -> Ints:
    chosen = np.zeros(len(corpus), bool)
    for known in links:
        if source in known.sources:
            chosen[np.vstack([known.matches, known.non_matches])[:, known.sources.index(source)]] = True
    others = random.permutation(np.flatnonzero(~chosen))
    entries = np.cumsum(np.diff(corpus.counts[WORDS].indptr)[others])
    chosen[others[entries <= _MOST_UNLABELLED_ENTRIES]] = True
    return np.flatnonzero(chosen).astype(np.int32)


def _among(pairs: Ints, *others: Ints) -> Mask:
    return np.isin(pair_keys(*pairs.T), pair_keys(*np.vstack(others).T))
