"""What any store holds: for each score, the vectors of each source that it searches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cst_core.arrays import Mask
from cst_core.retrieval.segments import Segment, Segmented
from cst_core.retrieval.store import ExactStore, Indexed, Store
from cst_core.retrieval.vectors import Dense, Vectors
from cst_indexer.sources.source import Source
from cst_indexer.stores import approximate
from cst_indexer.stores.approximate import FaissIndex, FaissIndexed, FolderStore
from cst_indexer.words.speller import Speller

ELIGIBLE, FAMILIAR = "eligible", "familiar"
"""Flags among a document's vectors: it has a word for this score; it has one that others have too."""


@dataclass(frozen=True)
class Searchable:
    """A segment of a source's vectors."""

    spaces: dict[str, FaissIndexed]  # by their keys
    speller: Speller | None  # of its words that the training sample lacked, if there are any


SourceVectors: TypeAlias = Segmented[Searchable]


@dataclass(frozen=True, eq=False)
class Space:
    """One source's documents as the targets of one score."""

    key: str  # `blda`, `cst`, or `combined:` and the name of the source that asks
    source: Source
    searched: tuple[str, ...]  # the vectors that queries multiply
    documents: SourceVectors

    @cached_property
    def vectors(self) -> ExactStore:
        segments = tuple(
            Segment[Indexed](each.numbers, each.content.spaces[self.key]) for each in self.documents.segments
        )
        return ExactStore(Segmented(segments, self.documents.numbers))

    @cached_property
    def flags(self) -> dict[str, Mask]:
        return self.vectors.vectors(np.arange(len(self.source)), [ELIGIBLE, FAMILIAR])

    @property
    def eligible(self) -> Mask:
        return self.flags[ELIGIBLE]


Stores: TypeAlias = Callable[[Space], Store]
"""Where spaces are searched: the index folder, or a server to which it is published."""


def folder_store(space: Space) -> Store:
    return FolderStore(space.vectors)


def indexed(vectors: Vectors, searched: Sequence[str]) -> FaissIndexed:
    """A segment's part of a space."""
    dense = [name for name in searched if isinstance(vectors[name], Dense)]
    lists = Indexed.of(vectors, searched).postings
    large = len(vectors[ELIGIBLE]) > approximate.INDEXED_FROM
    return FaissIndexed(
        vectors, lists, {name: FaissIndex.of(vectors[name]) for name in dense} if large else None
    )
