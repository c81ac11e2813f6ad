"""One version of an index: all that a query reads."""

from dataclasses import dataclass

from cst_core.arrays import Ints
from cst_core.combined import Standing
from cst_core.corpus import Links
from cst_indexer.errors import InputError
from cst_indexer.model import Embedding, Model, Settings
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.source import Source
from cst_indexer.stores.lookup import Lookup


@dataclass(frozen=True)
class Drift:
    """How far the collection has moved since the model was trained."""

    trained_documents: int
    trained_links: int
    changed_documents: int = 0
    updates: int = 0


@dataclass(frozen=True)
class Snapshot:
    version: str
    settings: Settings
    origin: Origin | None  # None when the inputs were not files
    drift: Drift
    sources: tuple[Source, ...]
    links: tuple[Links, ...]  # as given, for the pairs of sources that have any
    model: Model
    embeddings: tuple[Embedding, ...]  # per source
    standings: tuple[Standing, ...]  # per span of the model
    lookups: dict[str, Lookup]  # by `Scorer.key`

    def number_of(self, name: str) -> int:
        names = [source.name for source in self.sources]
        if name not in names:
            raise InputError(f"The index has no source {name!r}. It has: {', '.join(names)}.")
        return names.index(name)

    def direction(self, source: str, target: str | None) -> tuple[int, int]:
        """The numbers of the sources to match from and to. Of two sources, the target may be left out."""
        first = self.number_of(source)
        others = [other.name for other in self.sources if other.name != source]
        if target is None and len(others) > 1:
            raise InputError(f"Say which source to search with --to: {', '.join(others)}.")
        if target == source:
            raise InputError(f"Matches lie in another source than {source!r}: {', '.join(others)}.")
        return first, self.number_of(target or others[0])

    def known(self, source: int, target: int) -> Ints:
        """The known matches, [pairs, 2] as (source row, target row)."""
        return Links.between(self.links, source, target).matches_from(source)
