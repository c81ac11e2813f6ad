"""Evidence from the graph: the known links between two sources, and the documents' own links within each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.corpus import Links
from cst_core.ranking.signals.signal import Features, Weights
from cst_core.retrieval.top import top_of_product
from cst_core.retrieval.vectors import pair_scores, quantised
from cst_core.sparse import (
    document_frequencies,
    entry_rows,
    inverse_frequencies,
    pair_matrix,
    row_lengths,
    scale_rows,
    strongest,
    take_rows,
    unit_length,
    unit_sum,
    values_at,
    with_values,
)

CITES_ALIKE, CITED_ALIKE, LINKED_ALIKE, NEAR_ALIKE = AGREEMENTS = (
    "cites alike",
    "cited alike",
    "linked alike",
    "near alike",
)
POPULARITY, OFTEN_CITED = PRIORS = "popularity", "often cited"
CO_PARTNERS, CITED_BY_LIKELY, PARTNER_OF_CITED = (
    "neighbours",
    "cited by likely targets",
    "partner of a cited document",
)

_MOST_EDGES = 100
_MOST_HOLDERS = 300  # a neighbour of more targets than this proposes none of them
_DIFFUSION_GAIN = 100


@dataclass(frozen=True)
class Known:
    """What is certain, seen from the side that asks."""

    matches: Sparse  # [queries, targets]
    non_matches: Sparse
    citations: tuple[Sparse, Sparse]  # among the queries, among the targets

    @classmethod
    def of(cls, side: int, links: Links, citations: tuple[Sparse, Sparse]) -> "Known":
        citations = citations[side], citations[1 - side]
        shape = citations[0].shape[0], citations[1].shape[0]
        matches, non_matches = (
            pair_matrix(facing(side, pairs), shape) for pairs in (links.matches, links.non_matches)
        )
        return cls(matches, non_matches, citations)

    @cached_property
    def linked(self) -> Mask:
        """[queries]: those with a known partner."""
        return row_lengths(self.matches) > 0

    @cached_property
    def partners(self) -> Ints:
        """[targets]: how many known partners each has."""
        return document_frequencies(self.matches)

    @property
    def has_graphs(self) -> bool:
        return all(citations.nnz for citations in self.citations)

    def labels(self, queries: Ints, rows: Ints) -> Floats:
        """For the listed targets: 1 for a known match, -1 for a known non-match, and else 0."""
        return values_at(self.matches, queries, rows) - values_at(self.non_matches, queries, rows)

    @cached_property
    def priors(self) -> dict[str, Floats]:
        """[targets]: what each brings to any query."""
        return {POPULARITY: log_counts(self.matches), OFTEN_CITED: log_counts(self.citations[1])}

    def diffusions(self, likely: Sparse, rows: Ints, weights: Weights) -> Features:
        """One step from each query's likely targets to those that share a partner with them, or a link."""
        return {
            name: np.log1p(_DIFFUSION_GAIN * _products(likely, getattr(self, steps), rows))
            for name, steps in ((CO_PARTNERS, "_co_partners"), (CITED_BY_LIKELY, "_cited"))
            if weights.get(name)
        }

    @cached_property
    def _co_partners(self) -> Sparse:
        matches = strongest(self.matches, _MOST_EDGES)
        return quantised(_steps(matches.T @ matches).T.tocsr())

    @cached_property
    def _cited(self) -> Sparse:
        return quantised(_steps(undirected(self.citations[1])).T.tocsr())


def log_counts(links: Sparse) -> Floats:
    """log(1 + the links that lead to each column)."""
    return np.log1p(document_frequencies(links)).astype(np.float32)


def facing(side: int, pairs: Ints) -> Ints:
    """Pairs with this side's row first. Facing twice restores them."""
    return pairs[:, ::-1] if side else pairs


def undirected(citations: Sparse) -> Sparse:
    return (citations + citations.T).tocsr().sign()


@dataclass(frozen=True)
class Agreement:
    """The cosine between a target's neighbours and the partners of a query's. A common one says little."""

    ours: Sparse  # [queries, queries]: the neighbours
    theirs: Sparse  # [targets, targets]
    partners: Sparse  # [queries, targets]: known or believed

    def cosines(self, queries: Ints, rows: Ints) -> Floats:
        return _products(self._carried(queries), self._codes, rows)

    def nearest(self, queries: Ints, k: int) -> Ints:
        """The graph as a retriever."""
        return top_of_product(self._carried(queries), self._holders, k).rows

    def _carried(self, queries: Ints) -> Sparse:
        return self._weighed(take_rows(self.ours, queries) @ self.partners)

    def _weighed(self, edges: Sparse) -> Sparse:
        return unit_length(
            strongest(with_values(edges, edges.data * self._rarity[edges.indices]), _MOST_EDGES)
        )

    @cached_property
    def _rarity(self) -> Floats:
        return inverse_frequencies(self.theirs) * (document_frequencies(self.partners) > 0)

    @cached_property
    def _codes(self) -> Sparse:
        return quantised(self._weighed(self.theirs))

    @cached_property
    def _holders(self) -> Sparse:
        holders = self._weighed(self.theirs).T.tocsr()
        return strongest(scale_rows(holders, row_lengths(holders) <= _MOST_HOLDERS), _MOST_HOLDERS)


@dataclass(frozen=True)
class Graph:
    """The known links, and those that are believed."""

    known: Known
    believed: Sparse  # [queries, targets]: the chances of the likely pairs among unlinked queries

    def features(self, queries: Ints, rows: Ints, weights: Weights) -> Features:
        """For documents of the index, whose own links are known."""
        found = {
            name: self.agreement(name).cosines(queries, rows) for name in AGREEMENTS if weights.get(name)
        }
        if weights.get(PARTNER_OF_CITED):
            reached = (take_rows(self._steps, queries) @ self._partners).sorted_indices()
            found[PARTNER_OF_CITED] = np.log1p(
                _DIFFUSION_GAIN * values_at(reached, np.arange(len(queries)), rows)
            )
        return found

    def agreement(self, name: str) -> Agreement:
        if name not in self._agreements:
            ours, theirs = map(_NEIGHBOURS[name], self.known.citations)
            self._agreements[name] = Agreement(ours, theirs, self._partners)
        return self._agreements[name]

    @cached_property
    def _agreements(self) -> dict[str, Agreement]:
        return {}

    @cached_property
    def _partners(self) -> Sparse:
        return strongest(unit_sum(self.known.matches) + self.believed, _MOST_EDGES)

    @cached_property
    def _steps(self) -> Sparse:
        return _steps(undirected(self.known.citations[0]))


def _two_steps(citations: Sparse) -> Sparse:
    """Neighbours' neighbours. A hub passes on to none, so that the edges grow only as the graph does."""
    edges = undirected(citations)
    degrees = row_lengths(edges)
    onward = strongest(
        scale_rows(edges, (degrees <= _MOST_EDGES // 2) / np.sqrt(np.maximum(degrees, 1))), _MOST_EDGES
    )
    return _without_loops(strongest(edges, _MOST_EDGES) @ onward)


_NEIGHBOURS: dict[str, Callable[[Sparse], Sparse]] = {
    CITES_ALIKE: lambda citations: citations,
    CITED_ALIKE: lambda citations: citations.T.tocsr(),
    LINKED_ALIKE: undirected,
    NEAR_ALIKE: _two_steps,
}


def _without_loops(edges: Sparse) -> Sparse:
    edges = edges.tocsr()
    return strongest(with_values(edges, edges.data * (edges.indices != entry_rows(edges))), _MOST_EDGES)


def _steps(edges: Sparse) -> Sparse:
    """The chance of each step of a walk that never stands still."""
    return unit_sum(_without_loops(edges))


def _products(queries: Sparse, targets: Sparse, rows: Ints) -> Floats:
    listed, products = rows >= 0, np.zeros(rows.shape, np.float32)
    products[listed] = pair_scores({"": queries}, {"": targets}, np.nonzero(listed)[0], rows[listed])
    return products
