"""Queries that an index does not hold: new documents of one of its sources, or typed texts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from cst_core.arrays import Ints
from cst_indexer.arrow import rows_in
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_QUERY_CHARACTERS
from cst_indexer.reading.cells import column_of, string_array
from cst_indexer.reading.columns import Columns, find_roles
from cst_indexer.reading.documents import document_table, documents_of
from cst_indexer.reading.encodings import check_encoding, encoding_notes, find_encoding
from cst_indexer.reading.files import read_lines
from cst_indexer.reading.formats import Data, read_table
from cst_indexer.reading.table import Table, column_names, quoted
from cst_indexer.sources.origin import Origin
from cst_indexer.sources.source import Source

_TYPED = "query", "queries", "question", "text"


@dataclass(frozen=True)
class Queries:
    documents: Source  # a typed text is its own id
    rows: Ints  # in the order in which they were given
    typed: bool
    notes: tuple[str, ...]


def read_queries(data: Data, source: Source, origin: Origin | None, encoding: str | None = None) -> Queries:
    """A table of nothing but texts holds typed queries. Any other is read as the source was."""
    if encoding is not None:
        check_encoding(encoding)
    table = _read(data, encoding or (origin.encoding if origin else None))
    if not len(table):
        raise InputError(
            f"There are no queries in {table.origin}. A table needs a header and a row for each."
        )
    if len(table.columns) == 1 and (column := table.find(*_TYPED)):
        return _typed(table, column, source.name)
    return _documents(table, source, origin.columns if origin else {})


def _read(data: Data, encoding: str | None) -> Table:
    origin = "the queries"
    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        if path.is_file() and path.name.lower().removesuffix(".gz").endswith(".txt"):
            encoding = find_encoding(path, encoding)
            lines = _texts(str(path), "line", [*read_lines(path, encoding)])
            return replace(lines, notes=encoding_notes(path, [encoding]))
    elif isinstance(data, list | tuple) and all(isinstance(each, str) for each in data):
        return _texts(origin, "query", data)
    return read_table(data, origin, encoding)


def _texts(origin: str, unit: str, texts: Sequence[str]) -> Table:
    return Table(origin, {"text": column_of(texts)}, unit, range(1, len(texts) + 1))


def _typed(table: Table, column: str, name: str) -> Queries:
    """Blank texts are skipped, and a text that recurs is asked once."""
    cells = table.ids(column).to_pylist()
    for row, text in enumerate(cells):
        if text and len(text) > MAX_QUERY_CHARACTERS:
            raise InputError(f"{table.place(row)}: a query may have {MAX_QUERY_CHARACTERS:,} characters.")
    if not (texts := [*dict.fromkeys(filter(None, cells))]):
        raise InputError(f"There are no queries in {table.origin}, only blanks.")
    ordered = string_array(sorted(texts))
    documents = Source.of(name, document_table(ordered, string_array([""] * len(texts)), ordered))
    return Queries(documents, rows_in(ordered, string_array(texts)), True, table.notes)


def _documents(table: Table, source: Source, chosen: dict[str, tuple[str, ...]]) -> Queries:
    """The source's fields stay fields, whatever these few cells look like. Without ids, rows are numbered."""
    fields = {name: field for field in source.fields if (name := table.find(field))}
    rest = {name: cells for name, cells in table.columns.items() if name not in fields}
    others = replace(table, columns=rest, header=None)
    named = {role: names for role, names in chosen.items() if others.find(*names)}
    taken = find_roles(source.name, others, Columns(**named))
    if "text" not in taken and (column := others.find(*_TYPED)):
        taken["text"] = (column,)
    table = replace(table, columns={fields.get(name, name): cells for name, cells in table.columns.items()})
    title_from = json.loads((source.table.schema.metadata or {}).get(b"title_from", "[]"))
    naming = () if "title" in taken else tuple(name for name in title_from if name in table.columns)
    if not (naming or fields or taken.keys() & {"title", "text"}):
        raise InputError(
            f"{table.origin} has no column to search with. Its columns are {quoted(table.columns)}. "
            f"Name them as in {source.name}, or call one 'query' in a header row."
        )
    if "id" not in taken:
        column = column_names([*table.columns, "row number"])[-1]
        numbers = {column: column_of(range(1, len(table) + 1))}
        table = replace(table, columns={**table.columns, **numbers}, integers=frozenset(numbers))
        taken["id"] = (column,)
    documents = documents_of(source.name, table, taken, naming)
    rows = rows_in(documents.ids, table.ids(*taken["id"]))
    notes = f"{table.origin}: {documents.summary}", *table.notes
    return Queries(Source.of(source.name, documents.table), rows, False, notes)
