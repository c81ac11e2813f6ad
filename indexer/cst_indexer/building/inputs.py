"""Reading all of an index's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias, cast

from cst_core.corpus import Links, count_matches
from cst_core.workers import Workers
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_NAME_BYTES
from cst_indexer.reading import Columns, Data, parse_source, read_documents, read_links
from cst_indexer.sources.filters import group_codes
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.source import Source

SourceData: TypeAlias = Mapping[str, Data] | Sequence[str | Path]
"""Sources by name, or paths that name themselves."""

LinkData: TypeAlias = Data | Sequence[str | Path] | None
"""One table of links, or several paths."""


@dataclass(frozen=True)
class Collection:
    sources: tuple[Source, ...]
    links: tuple[Links, ...]
    origin: Origin | None = None
    notes: tuple[str, ...] = ()

    @property
    def documents(self) -> int:
        return sum(map(len, self.sources))

    @property
    def matches(self) -> int:
        return count_matches(self.links)


@dataclass(frozen=True)
class Inputs:
    sources: dict[str, Data]
    links: tuple[Data, ...] = ()
    columns: Columns = field(default_factory=Columns)
    again: bool = False  # whether an index was built from them before

    @classmethod
    def given(
        cls,
        sources: SourceData,
        links: LinkData = None,
        columns: Columns | None = None,
    ) -> "Inputs":
        return cls(named_sources(sources), link_tables(links), columns or Columns())

    @classmethod
    def of(cls, origin: Origin) -> "Inputs":
        return cls(dict(origin.sources), origin.links, Columns(**origin.columns), again=True)

    def origin(self) -> Origin | None:
        sources = {name: Path(data) for name, data in self.sources.items() if isinstance(data, str | Path)}
        links = [Path(data) for data in self.links if isinstance(data, str | Path)]
        if len(sources) < len(self.sources) or len(links) < len(self.links):
            return None
        named = {role: names for role, names in vars(self.columns).items() if names}
        columns = {
            role: (names,) if isinstance(names, str) else tuple(names) for role, names in named.items()
        }
        return Origin.of(sources, links, columns)

    def read(self, workers: Workers, same: str | None = None) -> Collection:
        """`same` is the field in which matches must agree. Every source needs it."""
        if len(self.sources) < 2:
            raise InputError("An index matches two or more sources. Give at least two.")
        for name in self.sources:
            if not isinstance(name, str) or not 0 < len(name.encode(errors="replace")) <= MAX_NAME_BYTES:
                raise InputError(
                    f"A source's name is a text of 1 to {MAX_NAME_BYTES} bytes, and {name!r} is not."
                )
        origin = self.origin()  # stamped first: a file that changes while it is read counts as changed
        run = workers.spread if origin else workers.stream
        named = [*(origin.sources if origin else self.sources).items()]
        sources, notes = zip(*run(partial(_read_source, self.columns), named, "Reading"), strict=True)
        ids = {source.name: source.table["id"].chunk(0) for source in sources}
        known = read_links(self.links, ids, self.again)
        said = (*chain(*notes), *known.notes, *(_ruled_out(same, sources, known.links) if same else ()))
        return Collection(sources, known.links, origin, said)


def named_sources(sources: SourceData) -> dict[str, Data]:
    if isinstance(sources, Mapping):
        return dict(sources)
    if isinstance(sources, str | Path) or not all(isinstance(source, str | Path) for source in sources):
        raise InputError("Give the sources as a list of paths, or as a dict from each name to its data.")
    named: dict[str, Data] = {}
    for name, path in (parse_source(str(source)) for source in sources):
        if name in named:
            raise InputError(f"Two sources are called {name!r}. Name one of them, as in other={path}.")
        named[name] = path
    return named


def link_tables(links: LinkData) -> tuple[Data, ...]:
    if isinstance(links, list | tuple) and all(isinstance(each, str | Path) for each in links):
        return tuple(links)
    return () if links is None else (cast(Data, links),)


def _read_source(columns: Columns, named: tuple[str, Data]) -> tuple[Source, tuple[str, ...]]:
    documents = read_documents(*named, columns)
    source = Source.of(documents.name, documents.table)
    roles = {**documents.taken, "fields": [*source.fields]}
    taken = "; ".join(f"{role}: {', '.join(names)}" for role, names in roles.items() if names)
    return source, (f"{source.name}: {len(source):,} documents. Columns taken as {taken}.", *documents.notes)


def _ruled_out(same: str, sources: Sequence[Source], known: Sequence[Links]) -> Iterator[str]:
    codes = group_codes(same, sources)
    for links in known:
        first, second = (codes[source][links.matches[:, side]] for side, source in enumerate(links.sources))
        if count := ((first != second) | (first < 0)).sum():
            names = " and ".join(sources[source].name for source in links.sources)
            yield (
                f"--same rules out {count:,} of {len(first):,} known matches between {names}: "
                f"their {same!r} differs or is missing."
            )
