"""One version of an index: all that a query reads."""

from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from cst_core.arrays import Ints, Sparse
from cst_core.corpus import Links
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.graph import Known
from cst_core.ranking.pipeline import Pipeline, Side
from cst_core.ranking.records import Records
from cst_core.retrieval.segments import Segmented
from cst_core.retrieval.vectors import Vectors, restored
from cst_indexer.errors import InputError
from cst_indexer.model import MIXES, Batch, Model, Settings
from cst_indexer.sources.filters import group_codes
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.source import Source
from cst_indexer.stores import approximate
from cst_indexer.stores.spaces import SourceVectors, Space, Stores, folder_store
from cst_indexer.words.speller import Speller


@dataclass(frozen=True)
class Drift:
    """How far the collection has moved since the model was trained."""

    trained_documents: int
    trained_links: int
    changed_documents: int = 0


@dataclass(frozen=True)
class Precomputed:
    """For one direction."""

    cache: CandidateCache
    beliefs: Beliefs


@dataclass(frozen=True)
class Snapshot:
    version: str
    settings: Settings
    origin: Origin | None  # None when the inputs were not files
    drift: Drift
    sources: tuple[Source, ...]
    links: tuple[Links, ...]  # as given, for the pairs of sources that have any
    notes: tuple[str, ...]  # what reading and training had to say
    model: Model
    trained: str  # the version that trained the model
    embeddings: tuple[Segmented[Vectors], ...]  # per source, the encoder's, if there is one
    vectors: tuple[SourceVectors, ...]  # per source
    blocks: tuple[Ints, ...]  # per source, a number for each document's value of `settings.same`, if any
    precomputed: dict[tuple[int, int], Precomputed]  # by the source that asks, and the target

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached."""
        return Snapshot, tuple(getattr(self, each.name) for each in fields(Snapshot))

    def number_of(self, name: str) -> int:
        names = [source.name for source in self.sources]
        if name not in names:
            raise InputError(f"The index has no source {name!r}. It has: {', '.join(names)}.")
        return names.index(name)

    def direction(self, source: str, target: str | None, similar: bool = False) -> tuple[int, int]:
        """The numbers of the sources to match from and to. Of two sources, the target may be left out."""
        first = self.number_of(source)
        others = [other.name for other in self.sources if other.name != source]
        if target is None and len(others) > 1:
            raise InputError(f"Say which source to search with --to: {', '.join(others)}.")
        if target == source and not similar:
            raise InputError(
                f"Matches lie in another source than {source!r}: {', '.join(others)}. "
                "To search it, add --similar."
            )
        return first, self.number_of(target or others[0])

    @property
    def directions(self) -> list[tuple[str, str]]:
        """The names of each source and target that can be matched."""
        return [(self.sources[source].name, self.sources[target].name) for source, target in self.precomputed]

    def known(self, source: int, target: int) -> Ints:
        """The known matches, [pairs, 2] as (source row, target row)."""
        return Links.between(self.links, source, target).matches_from(source)

    @cached_property
    def spaces(self) -> list[dict[str, Space]]:
        """Per source, by key."""
        return [
            {
                key: Space(key, source, searched, self.vectors[number])
                for key, searched in self.model.searched(number).items()
            }
            for number, source in enumerate(self.sources)
        ]

    def space(self, score: str, source: int, target: int) -> Space:
        """The target's, as this source searches it."""
        if score == "combined" and source == target:
            return self.spaces[target][self.model.sides(target)[0][0]]
        return self.spaces[target][f"combined:{self.sources[source].name}" if score == "combined" else score]

    def records(self, source: int, batch: Batch) -> Records:
        """As queries: their words are also spelt as in documents that training did not see."""
        return batch.records(self.model.evidence[source], self.model.vocabulary, spellers=self._spellers)

    @cached_property
    def _spellers(self) -> list[Speller]:
        segments = (segment.content for vectors in self.vectors for segment in vectors.segments)
        return [each.speller for each in segments if each.speller]

    def mixes(self, source: int) -> Sparse:
        """[documents, topics]: BLDA's θ without its smallest shares."""
        return restored(
            self.spaces[source]["blda"].vectors.vectors(np.arange(len(self.sources[source])), [MIXES])[MIXES]
        )

    def blocks_by(self, field: str | None) -> tuple[Ints, ...]:
        if field == self.settings.same:
            return self.blocks
        if not field:
            return ()
        holders = self.sources_with(field)
        codes = dict(zip(holders, group_codes(field, holders), strict=True))
        return tuple(codes.get(source, np.full(len(source), -1, np.int32)) for source in self.sources)

    def sources_with(self, field: str) -> list[Source]:
        return [source for source in self.sources if field in ("id", *source.fields)]

    def pipeline(self, source: int, target: int, stores: Stores = folder_store) -> Pipeline:
        pair = self.model.pair(source, target)
        assert pair

        def side(ours: int, theirs: int) -> Side:
            space, ahead = self.space("combined", theirs, ours), self.precomputed[ours, theirs]
            blocks = self.blocks[ours] if self.blocks else None
            return Side(space.vectors, stores(space), space.eligible, blocks, ahead.beliefs, ahead.cache)

        return Pipeline(
            pair.model,
            int(source > target),
            side(source, target),
            side(target, source),
            partial(known_between, self.sources, self.links, source, target),
            large=max(len(self.sources[source]), len(self.sources[target])) > approximate.INDEXED_FROM,
        )


def known_between(sources: tuple[Source, ...], links: tuple[Links, ...], source: int, target: int) -> Known:
    between = Links.between(links, source, target)
    first, second = (sources[each].citations for each in between.sources)
    return Known.of(int(source > target), between, (first, second))
