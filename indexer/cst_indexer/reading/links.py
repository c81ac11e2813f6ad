"""Known matches and non-matches between sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cst_core.arrays import Ints
from cst_core.corpus import Links
from cst_indexer.arrow import to_numpy
from cst_indexer.errors import InputError
from cst_indexer.reading import spellings
from cst_indexer.reading.cells import column_of, is_list
from cst_indexer.reading.formats import Data, read_table
from cst_indexer.reading.grid import read_grid
from cst_indexer.reading.kept import is_kept, kept_table, kept_verdicts, merged
from cst_indexer.reading.labels import (
    MATCH,
    NON_MATCH,
    UNANSWERED,
    WITHDRAWN,
    holds_denying_grades,
    holds_non_matches,
    read_labels,
)
from cst_indexer.reading.pairing import find_ends, id_columns, in_source_order, look_up, named_columns
from cst_indexer.reading.table import Table, quoted


@dataclass(frozen=True)
class KnownLinks:
    links: tuple[Links, ...]  # one for each pair of sources that has any
    notes: tuple[str, ...] = ()
    inputs: tuple[pa.Table | str, ...] = ()  # to read them again: paths, and tables of what had none


@dataclass(frozen=True)
class GivenPairs:
    pairs: Ints  # [pairs, 2]: a document of each source
    rows: NDArray[np.int64]  # [pairs]: in the table
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Verdicts:
    rows: NDArray[np.int64]  # [links, 5]: source, document, later source, its document, label
    notes: tuple[str, ...] = ()


_NO_VERDICTS = np.empty((0, 5), np.int64)


def read_links(
    datas: Sequence[Data], ids: Mapping[str, pa.Array], again: bool = False, encoding: str | None = None
) -> KnownLinks:
    """`ids` holds each source's ids, in source order. Of two labels for one pair, the later counts.

    Labels outlive their documents, so a labels file that is read `again`, or beside others, may name none.
    """
    lenient = again or len(datas) > 1
    files = [
        _Verdicts(kept_verdicts(data, ids))
        if is_kept(data)
        else _read_verdicts(_from_trec(read_table(data, "the links", encoding)), ids, lenient)
        for data in datas
    ]
    inputs = [
        str(data)
        if isinstance(data, str | PathLike)
        else data
        if is_kept(data)
        else kept_table(file.rows, ids)
        for data, file in zip(datas, files, strict=True)
    ]
    verdicts, overruled = _latest(np.concatenate([_NO_VERDICTS, *(file.rows for file in files)]))
    notes = [note for file in files for note in file.notes]
    if overruled:
        notes.append(
            f"Pairs labelled both as a match and as a non-match: {overruled:,}. The later label counts."
        )
    source_pairs = np.unique(verdicts[:, [0, 2]], axis=0).tolist()
    links = tuple(_links_between(verdicts, *sources) for sources in source_pairs)
    return KnownLinks(links, tuple(notes), merged(inputs))


def read_pairs(data: Data, ids: Mapping[str, pa.Array], encoding: str | None = None) -> GivenPairs:
    """The pairs of a links file between two sources, whatever their labels say."""
    return pairs_in(_from_trec(read_table(data, "the pairs", encoding)), ids)


def pairs_in(table: Table, ids: Mapping[str, pa.Array]) -> GivenPairs:
    table, named, label = _layout(table, ids)
    if not len(table):
        raise InputError(f"There are no pairs in {table.origin}. Give each a row with its two ids.")
    found = {name: look_up(table.text(name), ids) for name in _candidates(table, named, label)}
    (columns,), rows = id_columns(found, named), np.arange(len(table))
    ends = find_ends(table, {name: found[name] for name in columns}, named, list(ids))
    usable = _usable(table, rows, ends, rows, columns, lenient=False)
    return GivenPairs(usable.rows[:, [1, 3]].astype(np.int32), usable.rows[:, 4], usable.notes)


def _latest(verdicts: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    """Each pair's last verdict, in the order of the pairs, and how many pairs had both verdicts."""
    backwards = verdicts[::-1]
    _, last = np.unique(backwards[:, :4], axis=0, return_index=True)
    return backwards[last], len(np.unique(verdicts, axis=0)) - len(last)


def _links_between(verdicts: NDArray[np.int64], one: int, other: int) -> Links:
    between = verdicts[(verdicts[:, 0] == one) & (verdicts[:, 2] == other)]
    pairs = np.ascontiguousarray(between[:, [1, 3]], np.int32)
    return Links((one, other), pairs[between[:, 4] == MATCH], pairs[between[:, 4] == NON_MATCH])


def _from_trec(table: Table) -> Table:
    """Cells with only spaces between them, and TREC's judgements: query, 0, document, grade."""
    if table.header and len(table.columns) == 1:
        rows = table.without_header()
        cells = (line.split() for line in rows.text("column 1").to_pylist())
        table = read_grid(table.origin, table.unit, zip(map(int, rows.positions), cells, strict=True))
    header = table.header[1] if table.header else ()
    if len(header) != 4 or header[1] not in ("0", "Q0") or not header[3].lstrip("-").isdigit():
        return table
    rows = table.without_header()
    query, _, document, grade = rows.columns.values()
    return replace(rows, columns={"column 1": query, "column 3": document, "relevance": grade})


def _label_column(table: Table, named: Mapping[str, int]) -> str | None:
    """Scores count as labels only if one of them denies a match."""
    labels, grades = (
        [name for name in map(table.find, names) if name and name not in named]
        for names in (spellings.LABEL, spellings.GRADE)
    )
    return next(chain(labels, (name for name in grades if holds_denying_grades(table.columns[name]))), None)


def _layout(table: Table, ids: Mapping[str, pa.Array]) -> tuple[Table, dict[str, int], str | None]:
    """The table with all its rows, the columns that are named for sources, and that of the labels."""
    named = named_columns(table, list(ids))
    label = _label_column(table, named)
    if table.header and len(named) < 2 and not label:
        position, cells = table.header
        if _holds_an_id(cells, ids):
            table, named = table.without_header(), {}
            label = "column 3" if len(table.columns) == 3 else None
        elif not named:
            note = f"{table.origin}: took {table.unit} {position} ({quoted(cells)}) for a header."
            table = replace(table, notes=(*table.notes, note))
    return table, named, label


def _read_verdicts(table: Table, ids: Mapping[str, pa.Array], lenient: bool) -> _Verdicts:
    table, named, label = _layout(table, ids)
    if not len(table) and len(table.columns) != 1:
        return _Verdicts(_NO_VERDICTS, (f"{table.origin} holds no links.",))
    found = {name: look_up(table.text(name), ids) for name in _candidates(table, named, label)}
    column_pairs = id_columns(found, named)
    labels = read_labels(table, label) if label else _all_matches(table, column_pairs)
    ends, rows = [], []
    for pair in column_pairs:
        filled = np.all([to_numpy(table.ids(name).is_valid()) for name in pair], axis=0)
        rows.append(np.flatnonzero(filled & (labels != UNANSWERED)))
        ends.append(find_ends(table, {name: found[name] for name in pair}, named, list(ids))[rows[-1]])
    lenient = lenient and bool(label) and len(named) > 1
    usable = _usable(table, np.concatenate(rows), np.concatenate(ends), labels, column_pairs[0], lenient)
    if (labels != WITHDRAWN).all():
        return usable
    latest, _ = _latest(usable.rows)  # within this file, so that another file's link stands
    return replace(usable, rows=latest[latest[:, 4] != WITHDRAWN])


def _holds_an_id(cells: Sequence[str], ids: Mapping[str, pa.Array]) -> bool:
    return bool((look_up(column_of(cells), ids) >= 0).any())


def _candidates(table: Table, named: Mapping[str, int], label: str | None) -> list[str]:
    """The columns that may hold ids."""
    if len(named) > 1:
        return list(named)
    verdicts = label, table.find(*spellings.GRADE)
    names = [name for name, column in table.columns.items() if name not in verdicts and not is_list(column)]
    if len(names) < 2:
        raise InputError(
            f"{table.origin} needs two columns of ids, one id to a cell, separated by tabs or commas. "
            f"Its columns are {quoted(table.columns)}."
        )
    return names


def _all_matches(table: Table, column_pairs: list[tuple[str, str]]) -> NDArray[np.int64]:
    """Without a label every row is a match, so labels under another name must not go unseen."""
    explained = {"column 1", "Unnamed: 0"}.union(*column_pairs)  # pandas' row numbers start with 0 and 1
    for name, column in table.columns.items():
        if name not in explained and holds_non_matches(column):
            raise InputError(
                f"{table.origin}: column {name!r} looks like labels. "
                "Call it 'label' if it says which pairs match, or remove it if they all do."
            )
    return np.full(len(table), MATCH)


def _usable(
    table: Table,
    rows: NDArray[np.int64],
    ends: NDArray[np.int64],
    labels: NDArray[np.int64],
    columns: tuple[str, str],
    lenient: bool,
) -> _Verdicts:
    """The links that join two sources' documents, with a count of the rest."""
    notes = list(table.notes)
    if skipped := len(table) - len(np.unique(rows)):
        notes.append(
            f"{table.origin}: skipped {skipped:,} of {len(table):,} rows that lack a label or an id."
        )
    good = (ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 2])
    if not good.all():
        row = int(rows[good.argmin()])
        example = quoted(table.columns[name][row].as_py() or "" for name in columns)
        problem = (
            f"{table.origin}: {(~good).sum():,} of {len(good):,} links name an unknown id or stay within "
            f"one source, such as {example} ({table.unit} {table.positions[row]})."
        )
        if good.mean() < 0.5 and not lenient:
            raise InputError(f"{problem} Check that the file uses the ids of these sources.")
        notes.append(f"{problem} They were skipped.")
    return _Verdicts(np.column_stack([in_source_order(ends[good]), labels[rows[good]]]), tuple(notes))
