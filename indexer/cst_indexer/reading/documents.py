"""A source's documents, checked and sorted by id."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cst_indexer.arrow import to_arrow, to_numpy
from cst_indexer.batches import batches
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_DOCUMENT_BYTES, MAX_FIELD_BYTES, MAX_ID_BYTES
from cst_indexer.reading.cells import (
    TEXT_LIST,
    ColumnBuilder,
    column_of,
    first_true,
    is_list,
    nulls_as_empty,
    trimmed,
)
from cst_indexer.reading.columns import Columns, assign_roles
from cst_indexer.reading.formats import Data, read_table
from cst_indexer.reading.naming import naming_columns
from cst_indexer.reading.table import Table, column_names, quoted

_USUAL_COLUMNS = Columns()
_ROLES = "id", "title", "text", "links"


@dataclass(frozen=True)
class Documents:
    """One source, with rows in the byte order of their ids and one chunk in each column.

    In the table's metadata, `id_type` is `int` if the ids came as integers and else `str`, and `title_from`
    lists, in JSON, the fields that the title only repeats.
    """

    name: str
    table: pa.Table  # id, title, text: large_string, never null; links: list<string>; then the fields
    taken: Mapping[str, tuple[str, ...]]  # the input columns that served as id, title, text and links
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return int(self.table.num_rows)

    @property
    def ids(self) -> pa.Array:
        return self.table["id"].chunk(0)

    @property
    def summary(self) -> str:
        roles = {**self.taken, "fields": self.table.column_names[len(_ROLES) :]}
        taken = "; ".join(f"{role}: {', '.join(names)}" for role, names in roles.items() if names)
        return f"{len(self):,} documents. Columns taken as {taken}."


def read_documents(
    name: str, data: Data, columns: Columns = _USUAL_COLUMNS, encoding: str | None = None
) -> Documents:
    table = read_table(data, f"source {name!r}", encoding)
    if not len(table):
        raise InputError(f"{table.origin} holds no documents. It needs a header and a row for each.")
    taken = assign_roles(name, table, columns)
    return documents_of(name, table, taken, () if "title" in taken else naming_columns(table, taken))


def documents_of(
    name: str, table: Table, taken: dict[str, tuple[str, ...]], naming: tuple[str, ...]
) -> Documents:
    """`taken` has the columns of each role, and `naming` the fields that stand in for a title."""
    ids = _checked_ids(table, *taken["id"])
    order = _id_order(table, ids)
    title = _joined(table, taken.get("title", naming), " " if naming else "\n")
    text = _joined(table, taken.get("text", ()), "\n")
    _check_sizes(table, title, text)
    links = _links(table.columns[taken["links"][0]], ids) if "links" in taken else _no_links(len(table))
    used = {name for names in taken.values() for name in names}
    fields = {name: _field(table, name) for name in table.columns if name not in used}
    arrays = [ids, pc.utf8_trim_whitespace(title), text, links, *fields.values()]
    names = column_names([*_ROLES, *fields])
    about = {
        "id_type": "int" if taken["id"][0] in table.integers else "str",
        "title_from": json.dumps(naming),
    }
    ordered = pa.Table.from_arrays([array.take(order) for array in arrays], names, metadata=about)
    return Documents(
        name,
        ordered,
        taken | ({"title": naming} if naming else {}),
        table.notes + _link_notes(table, links, ids),
    )


def document_table(ids: pa.Array, titles: pa.Array, texts: pa.Array) -> pa.Table:
    """Of documents without links or fields."""
    return pa.Table.from_arrays([ids, titles, texts, _no_links(len(ids))], _ROLES)


def _checked_ids(table: Table, name: str) -> pa.Array:
    ids = table.ids(name)
    table.refuse(ids.is_null(), f"the id ({name!r}) is empty. Give the row an id, or remove it.")
    table.refuse(
        to_arrow((to_numpy(pc.binary_length(ids)) > MAX_ID_BYTES).view(np.uint8)),
        f"the id ({name!r}) is longer than the limit of {MAX_ID_BYTES} bytes. Use shorter ids.",
    )
    table.refuse(
        pc.match_substring_regex(ids, r"[\p{Cc}\p{Zl}\p{Zp}]"),
        f"the id ({name!r}) contains a tab, a line break or another control character. Remove it.",
    )
    return ids


def _id_order(table: Table, ids: pa.Array) -> pa.Array:
    order = pc.sort_indices(ids)
    ordered = ids.take(order)
    if (repeat := first_true(pc.equal(ordered[:-1], ordered[1:]))) is not None:
        raise InputError(
            f"{table.place(*order[repeat : repeat + 2].to_pylist())} have the same id, "
            f"{quoted([ordered[repeat].as_py()])}. Remove one, or give it another id."
        )
    return order


def _joined(table: Table, names: Sequence[str], between: str) -> pa.Array:
    """Several columns, or lists of paragraphs, as one text."""
    parts = [table.columns[name] for name in names]
    if len(parts) == 1 and not is_list(parts[0]):
        return nulls_as_empty(parts[0])
    builder = ColumnBuilder()
    if parts:
        for rows in batches(range(len(table))):
            cells = zip(*(part.slice(rows[0], len(rows)).to_pylist() for part in parts), strict=True)
            builder.extend([between.join(map(_paragraphs, filter(None, row))) for row in cells])
    builder.pad_to(len(table))
    return nulls_as_empty(builder.finish())


def _paragraphs(cell: str | list[str]) -> str:
    return cell if isinstance(cell, str) else "\n".join(cell)


def _check_sizes(table: Table, title: pa.Array, text: pa.Array) -> None:
    sizes = to_numpy(pc.add(pc.binary_length(title), pc.binary_length(text)))
    if sizes.max() > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{table.place(int(sizes.argmax()))}: the document is over the limit of "
            f"{MAX_DOCUMENT_BYTES // 2**20} MiB. Split it, or cut it short."
        )


def _field(table: Table, name: str) -> pa.Array:
    column = table.columns[name]
    if column.nbytes > MAX_FIELD_BYTES:
        raise InputError(
            f"{table.origin}: column {name!r} is over the limit of {MAX_FIELD_BYTES // 2**30} GiB for a "
            "field. Remove it, or pass its name as a text column."
        )
    return column if is_list(column) else trimmed(column).cast(pa.string())


def _no_links(rows: int) -> pa.Array:
    return pa.ListArray.from_arrays(to_arrow(np.zeros(rows + 1, np.int32)), pa.nulls(0, pa.string()))


def _links(column: pa.Array, ids: pa.Array) -> pa.Array:
    if is_list(column):
        return pa.ListArray.from_arrays(column.offsets, pc.utf8_trim_whitespace(column.values), TEXT_LIST)
    known = set(ids.to_pylist())
    return column_of([_split_links(cell or "", known) for cell in trimmed(column).to_pylist()])


def _split_links(cell: str, known: set[str]) -> list[str]:
    """Ids written in one cell, as `a; b`, `a b` or `["a", "b"]`. The split that finds most ids wins."""
    if cell in known:
        return [cell]
    inside = cell[1:-1] if cell[:1] + cell[-1:] in ("[]", "{}") else cell
    splits = (
        [piece for piece in (piece.strip(" \"'") for piece in re.split(separators, inside)) if piece]
        for separators in (r"[;|,\s]", r"[;|,\n]", r"[;|\n]")
    )
    return max(splits, key=lambda pieces: sum(piece in known for piece in pieces))


def _link_notes(table: Table, links: pa.Array, ids: pa.Array) -> tuple[str, ...]:
    cited = links.values.cast(pa.large_string())
    unknown = pc.index_in(cited, ids).null_count if len(cited) else 0
    note = f"{table.origin}: {unknown:,} of {len(cited):,} links between its documents name an unknown id."
    return (note,) if unknown else ()
