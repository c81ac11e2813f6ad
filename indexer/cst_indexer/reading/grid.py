"""Rows of cells, as in a spreadsheet or a CSV file: where the header is, and which rows are data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, TypeAlias

from cst_indexer.batches import batches
from cst_indexer.errors import InputError
from cst_indexer.reading.cells import cell_text
from cst_indexer.reading.spellings import usual_names
from cst_indexer.reading.table import Table, TableBuilder, column_names

Row: TypeAlias = tuple[int, Sequence[Any]]
"""A row's position in its file, and its cells."""

OPENING_ROWS = 30
"""How many rows are looked at to find the header."""


def is_blank(cells: Iterable[Any]) -> bool:
    return all(not text or text.isspace() for text in map(cell_text, cells))


def header_index(rows: Sequence[Sequence[str]]) -> int:
    """Which of a table's opening rows is its header. Titles above it are narrower than the table."""
    filled = [[position for position, cell in enumerate(row, 1) if cell.strip()] for row in rows]
    ends = Counter(positions[-1] for positions in filled if len(positions) > 1)
    usual_end = max(ends, key=lambda end: (ends[end], end), default=0)
    wide = (
        index
        for index, positions in enumerate(filled)
        if len(positions) > 1 and (positions[-1] >= usual_end or usual_names(rows[index]) > 1)
    )
    index, following = next(wide, 0), next(wide, None)
    # Headings over groups of columns leave gaps, and have the columns' own names below them.
    if following and len(filled[index]) < len(filled[following]):
        return max(index, following, key=lambda row: usual_names(rows[row]))
    return index


def read_grid(origin: str, unit: str, rows: Iterable[Row]) -> Table:
    """The table under the header. Blank rows, blank unnamed columns and repeats of the header are dropped."""
    filled = (row for row in rows if not is_blank(row[1]))
    opening = list(islice(filled, OPENING_ROWS))
    if not opening:
        return TableBuilder(origin, unit).finish()
    texts = [[cell_text(cell) for cell in cells] for _, cells in opening]
    start = header_index(texts)
    position, header = opening[start][0], texts[start]
    names = column_names(header)
    builder = TableBuilder(origin, unit, names)
    for batch in batches(_data_rows(f"{origin}, {unit}", header, chain(opening[start + 1 :], filled))):
        positions, cells = zip(*batch, strict=True)
        builder.add(positions, zip(names, zip_longest(*cells), strict=False))
    table = builder.finish()
    kept = [
        (cell, name, column)
        for cell, (name, column) in zip(header, table.columns.items(), strict=True)
        if cell.strip() or column.null_count < len(column)
    ]
    return replace(
        table,
        columns={name: column for _, name, column in kept},
        header=(position, [cell for cell, _, _ in kept]),
        notes=(f"{origin}: skipped what stands above {unit} {position}.",) if start else (),
    )


def _data_rows(place: str, header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    """Rows that fit the header. A short row is taken to lack only its empty last cells, if it can."""
    width = len(header)
    previous = width
    for position, cells in rows:
        count = len(cells)
        if count > width and not is_blank(cells[width:]):
            raise InputError(
                f"{place} {position} has {count} cells, but the first row has {width}. "
                "Put quotes around a cell that contains the separator, or name the extra column."
            )
        if count < width and (count == 1 or previous + count - 1 == width):
            raise InputError(
                f"{place} {position} has only {count} of {width} cells. "
                "Put quotes around a cell that contains a line break, or complete or remove the row."
            )
        previous = count
        if cells != header:
            yield position, cells
