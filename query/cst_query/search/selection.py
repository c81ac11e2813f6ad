"""What one match is about: a whole source, some of its documents, new queries, or given pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.search.hits import Hits
from cst_query.search.matching import Matcher

if TYPE_CHECKING:
    from cst_indexer.reading import Data


@dataclass(frozen=True)
class Selection:
    ids: Sequence[str] | None = None
    queries: "Data | None" = None
    pairs: "Data | None" = None
    encoding: str | None = None  # of a file that is not Unicode

    def __post_init__(self) -> None:
        given = [name for name in ("ids", "queries", "pairs") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Give either {given[0]} or {given[1]}, not both.")

    @property
    def files(self) -> list[Path]:
        return [Path(data) for data in (self.queries, self.pairs) if isinstance(data, str | PathLike)]

    def hits(self, matcher: Matcher) -> tuple[Source, Iterable[Hits]]:
        """The source that holds the queries, and their hits, which are found only as they are read."""
        if self.queries is None:
            return matcher.source, self._indexed(matcher)
        from cst_indexer.reading.queries import read_queries

        queries = read_queries(self.queries, matcher.source, matcher.searcher.snapshot.origin, self.encoding)
        return queries.documents, matcher.by_queries(queries)

    def _indexed(self, matcher: Matcher) -> Iterable[Hits]:
        if self.pairs is not None:
            from cst_query.search.pairs import match_pairs

            yield match_pairs(matcher, self.pairs, self.encoding)
        elif self.ids is not None:
            yield matcher.by_id(self.ids)
        else:
            yield from matcher.batches()
