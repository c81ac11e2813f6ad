"""A dense space for both sources: each source's main directions (LSA), aligned on the links (CCA)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.linalg import multiply, truncated_svd, unit_rows
from cst_core.ranking import records as views
from cst_core.ranking.records import Records, Sample
from cst_core.ranking.signals.signal import Context, InnerProduct, mixed
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.sparse import csr, expanded, matrix_of, row_lengths, strongest, unit_length, with_values
from cst_core.workers import ONE_THREAD

LATENT = "latent space"

# Per view: its say in the space, and how many of its commonest terms are read.
_VIEWS = {views.STEMS: (1.0, 24_000), views.OPENING: (0.7, 12_000), views.PHRASES: (0.5, 10_000)}
_TERMS_PER_DOCUMENT = 200
_DOCUMENTS = 6000
_RANK = 512
_WIDTH = 192
_RIDGE = 2.0


@dataclass(frozen=True)
class Lsa:
    """One source's main directions. They need no link, so all folds share them."""

    selections: dict[str, Sparse]  # per view, [terms + 1, kept terms of all views]: each kept term's IDF
    basis: Floats  # [kept terms, rank]
    places: Floats  # [documents, rank], centred
    centre: Floats  # [rank]

    @classmethod
    def of(cls, sample: Sample, side: int) -> "Lsa":
        usages = {view: sample.usage(view) for view in _VIEWS}
        kept = {
            view: np.argsort(-held, kind="stable")[: min(_VIEWS[view][1], np.sum(held > 1))]
            for view, held in ((view, usage.frequencies[side]) for view, usage in usages.items())
        }
        edges = np.cumsum([0, *map(len, kept.values())])
        selections = {
            view: matrix_of(
                terms, edge + np.arange(len(terms)), rarity[terms], (len(rarity), max(edges[-1], 1))
            )
            for (view, terms), edge in zip(kept.items(), edges, strict=False)
            for rarity in [usages[view].rarity(side)]
        }
        rows = unit_length(sum(_rows(selections, sample.records[side])))
        order = np.random.default_rng(sample.seed).random(rows.shape[0])
        order[sample.linked[:, side]] -= 1
        basis = truncated_svd(
            rows[np.argsort(order)[:_DOCUMENTS]], _RANK, sample.seed, ONE_THREAD, passes=1
        ).right
        places = multiply(rows, basis, ONE_THREAD)
        return cls(selections, basis, places - places.mean(axis=0), places.mean(axis=0))


def _rows(selections: dict[str, Sparse], records: Records) -> list[Sparse]:
    """Per view, TF-IDF rows over its commonest terms."""
    rows = []
    for view, (say, _) in _VIEWS.items():
        counts = records.counts[view]
        weights = expanded(with_values(counts, 1 + np.log(counts.data)), selections[view])
        weights = unit_length(strongest(weights, _TERMS_PER_DOCUMENT))
        rows.append(with_values(weights, weights.data * say))
    return rows


@dataclass(frozen=True)
class LatentMap:
    """From one source's terms into the shared space."""

    selections: dict[str, Sparse]
    basis: Dense  # [kept terms, width]
    centre: Floats  # [width]

    def place(self, records: Records) -> Floats:
        places, squares = (
            np.zeros((records.size, len(self.centre)), np.float32),
            np.zeros(records.size, np.float32),
        )
        for rows, (say, _) in zip(_rows(self.selections, records), _VIEWS.values(), strict=True):
            places += multiply(
                csr(rows.data * self.basis.scales[rows.indices], rows.indices, rows.indptr, rows.shape),
                self.basis.codes,
                ONE_THREAD,
            )
            squares += say**2 * (row_lengths(rows) > 0)
        return unit_rows(np.subtract(places, np.sqrt(squares)[:, None] * self.centre, dtype=np.float32))


@dataclass(frozen=True)
class LatentSpace(InnerProduct):
    maps: tuple[LatentMap, LatentMap]

    learned: ClassVar[bool] = True

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls._aligned, sample, pairs)]

    @classmethod
    def _aligned(cls, sample: Sample, pairs: Ints) -> Self:
        """Ridge CCA, each direction weighted by its correlation."""
        spaces = sample.once(LATENT, lambda: sample.workers.map(partial(Lsa.of, sample), (0, 1)))
        first, second = (_whitened(space.places[rows]) for space, rows in zip(spaces, pairs.T, strict=True))
        left, correlations, right = np.linalg.svd(first[1].T @ second[1], full_matrices=False)
        width = min(_WIDTH, len(pairs), len(correlations))

        def mapping(space: Lsa, whitener: Floats, axes: Floats) -> LatentMap:
            rotation = np.zeros((len(whitener), max(width, 1)), np.float32)
            rotation[:, :width] = whitener @ (axes[:, :width] * correlations[:width])
            return LatentMap(space.selections, Dense.of(space.basis @ rotation), space.centre @ rotation)

        ours, theirs = sample.workers.map(
            lambda job: mapping(*job), [(spaces[0], first[0], left), (spaces[1], second[0], right.T)]
        )
        return cls(LATENT, (ours, theirs))

    def defaults(self, context: Context) -> dict[str, float]:
        return {LATENT: context.trust * mixed(context, 10, 6, 5)}

    def encode(self, side: int, records: Records) -> Vectors:
        return {LATENT: Dense.of(self.maps[side].place(records))}


def _whitened(places: Floats) -> tuple[Floats, Floats]:
    """A matrix that makes the ridged covariance the identity, and the places after it."""
    covariance = (places.T @ places).astype(np.float64) + _RIDGE * np.eye(places.shape[1])
    whitener = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    return whitener, places @ whitener
