"""Reading all of an index's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

from cst_core.arrays import Ints
from cst_core.corpus import Links, count_matches
from cst_core.workers import Workers
from cst_indexer.building.changes import stored
from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Draft
from cst_indexer.limits import MAX_NAME_BYTES
from cst_indexer.reading import Columns, Data, parse_source, read_documents, read_links
from cst_indexer.reading.encodings import check_encoding
from cst_indexer.reading.kept import is_kept
from cst_indexer.reading.stamps import stamp_of, unchanging
from cst_indexer.servers.address import FROM_THE_ENVIRONMENT, Credentials
from cst_indexer.servers.source_index import SourceIndex, is_url, parse_url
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

    def blocks(self, same: str | None) -> tuple[Ints, ...]:
        return tuple(group_codes(same, self.sources)) if same else ()


@dataclass(frozen=True)
class Inputs:
    sources: Mapping[str, Data | Source]  # a `Source` stays as the index has it
    links: tuple[Data, ...] = ()
    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None  # of the files that are not Unicode
    again: bool = False  # whether an index was built from them before

    @classmethod
    def given(
        cls,
        sources: SourceData,
        links: LinkData = None,
        columns: Columns | None = None,
        *,
        encoding: str | None = None,
        credentials: Credentials = FROM_THE_ENVIRONMENT,
    ) -> "Inputs":
        return cls(named_sources(sources, credentials), link_tables(links), columns or Columns(), encoding)

    @classmethod
    def of(cls, origin: Origin) -> "Inputs":
        return cls(
            named_sources(origin.sources),
            origin.links,
            Columns(**origin.columns),
            origin.encoding,
            again=True,
        )

    def origin(self) -> Origin | None:
        """None if no source has a file. Links from Python are only in it once they have been read."""
        sources = {name: path for name, data in self.sources.items() if (path := _path_of(data))}
        links = tuple(data if is_kept(data) else _path_of(data) for data in self._links())
        stamps = {
            path: stamp_of(Path(path)) for path in (*sources.values(), *map(_path_of, self.links)) if path
        }
        for name, data in self.sources.items():
            if isinstance(data, SourceIndex):
                sources[name], stamps[data.url] = data.url, data.digest
        named = {role: names for role, names in vars(self.columns).items() if names}
        columns = {
            role: (names,) if isinstance(names, str) else tuple(names) for role, names in named.items()
        }
        return Origin(sources, links, columns, stamps, self.encoding) if sources else None

    def _links(self) -> list[Data]:
        """A file that is given twice counts in its first place."""
        return [
            *{
                _path_of(data) or place: _path_of(data) or data for place, data in enumerate(self.links)
            }.values()
        ]

    def read(
        self,
        workers: Workers,
        same: str | None = None,
        unchanged: Sequence[Source] = (),
        draft: Draft | None = None,
    ) -> Collection:
        """`same` is the field in which matches must agree. The `unchanged` sources are not read again.

        Given the draft of a new index, whoever reads a source stores it there, and no text stays in memory.
        """
        if len(self.sources) < 2:
            raise InputError("An index matches two or more sources. Give at least two.")
        for name in self.sources:
            if not isinstance(name, str) or not 0 < len(name.encode(errors="replace")) <= MAX_NAME_BYTES:
                raise InputError(
                    f"A source's name is a text of 1 to {MAX_NAME_BYTES} bytes, and {name!r} is not."
                )
        if self.encoding is not None:
            check_encoding(self.encoding)
        origin = self.origin()  # stamped before anything is read
        held = {each.name: each for each in (*self.sources.values(), *unchanged) if isinstance(each, Source)}
        named = {name: data for name, data in self.sources.items() if name not in held}
        paths = {name: path for name, data in named.items() if (path := _path_of(data))}
        run = workers.spread if len(paths) == len(named) else workers.stream
        with unchanging({path: origin.stamps[path] for path in paths.values()} if origin else {}):
            read = [
                *run(
                    partial(_read_source, self.columns, self.encoding, draft),
                    [*(named | paths).items()],
                    "Reading",
                )
            ]
        held |= {source.name: source for source, _ in read}
        sources = tuple(held[name] for name in self.sources)
        ids = {source.name: source.table["id"].chunk(0) for source in sources}
        # Stamped anew, as people may have gone on labelling while the sources were read.
        stamps = {path: stamp_of(Path(path)) for path in map(_path_of, self.links) if path}
        with unchanging(stamps):
            known = read_links(self._links(), ids, self.again, self.encoding)
        origin = origin and replace(origin, links=known.inputs, stamps=origin.stamps | stamps)
        notes = chain(
            *(notes for _, notes in read), known.notes, _ruled_out(same, sources, known.links) if same else ()
        )
        return Collection(sources, known.links, origin, tuple(notes))


def _path_of(data: object) -> str:
    """Empty for data that is not in a file."""
    return str(Path(data).expanduser().absolute()) if isinstance(data, str | PathLike) else ""


def named_sources(sources: SourceData, credentials: Credentials = FROM_THE_ENVIRONMENT) -> dict[str, Data]:
    if isinstance(sources, Mapping):
        return {
            name: SourceIndex(str(data), credentials) if is_url(data) else data
            for name, data in sources.items()
        }
    if isinstance(sources, str | Path) or not all(isinstance(source, str | Path) for source in sources):
        raise InputError("Give the sources as a list of paths, or as a dict from each name to its data.")
    named: dict[str, Data] = {}
    for name, path in (parse_url(source, credentials) or parse_source(str(source)) for source in sources):
        if name in named:
            raise InputError(f"Two sources are called {name!r}. Name one of them, as in other={path}.")
        named[name] = path
    return named


def link_tables(links: LinkData) -> tuple[Data, ...]:
    if isinstance(links, list | tuple) and all(isinstance(each, str | Path) for each in links):
        return tuple(links)
    return () if links is None else (cast(Data, links),)


def _read_source(
    columns: Columns, encoding: str | None, draft: Draft | None, named: tuple[str, Any]
) -> tuple[Source, tuple[str, ...]]:
    documents = read_documents(*named, columns, encoding)
    source = Source.of(documents.name, documents.table)
    notes = f"{source.name}: {documents.summary}", *documents.notes
    return (stored(draft, source) if draft else source), notes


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
