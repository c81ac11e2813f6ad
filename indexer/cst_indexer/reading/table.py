"""What every input becomes: named columns of text, whose rows know their place in the file."""

import unicodedata
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any

import pyarrow as pa

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_COLUMNS
from cst_indexer.reading.cells import ColumnBuilder, column_of, first_true, is_list, trimmed


def plain_spelling(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def quoted(names: Iterable[str], most: int = 12) -> str:
    """Names or values for a message: escaped, and cut short."""
    shown = [repr(name if len(name) <= 60 else name[:60] + "…") for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most))


def column_names(header: Iterable[str]) -> list[str]:
    """Distinct names: a blank is named for its position, and a repeat is numbered."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = stem = cell.strip() or f"column {position}"
        copies = 1
        while name in names:
            copies += 1
            name = f"{stem}_{copies}"
        names[name] = None
    return list(names)


@dataclass(frozen=True)
class Table:
    """Each column is one array: large strings, null where a cell is empty, or lists of strings."""

    origin: str  # the file, for messages
    columns: Mapping[str, pa.Array]
    unit: str  # what `positions` counts: "line", "row", "record" or "file"
    positions: Sequence[int | str]  # [rows]
    header: tuple[int, Sequence[str]] | None = None  # position and cells, if a row gave the names
    notes: tuple[str, ...] = ()
    integers: frozenset[str] = frozenset()  # the columns whose cells all came as integers, not as text

    def __len__(self) -> int:
        return len(self.positions)

    def place(self, *rows: int) -> str:
        """Where rows are, as in `ko.csv, line 7`."""
        return f"{self.origin}, " + " and ".join(f"{self.unit} {self.positions[row]}" for row in rows)

    def find(self, *spellings: str) -> str | None:
        """The column that has the earliest of these names, whatever its case, spaces and underscores."""
        plain = {plain_spelling(name): name for name in reversed(list(self.columns))}
        plain.pop("", None)
        for spelling in spellings:
            if name := spelling if spelling in self.columns else plain.get(plain_spelling(spelling)):
                return name
        return None

    def require(self, *spellings: str) -> str:
        """As `find`, for a column that has to be there."""
        if name := self.find(*spellings):
            return name
        raise InputError(
            f"{self.origin} has no column {spellings[0]!r}. Its columns are {quoted(self.columns)}."
        )

    def text(self, name: str) -> pa.Array:
        """A column that has to hold single values, as typed."""
        column = self.columns[name]
        if is_list(column):
            raise InputError(f"{self.origin}: column {name!r} holds lists. Give each row a single value.")
        return column

    def ids(self, name: str) -> pa.Array:
        """A column of ids, without the space around them."""
        return trimmed(self.text(name))

    def refuse(self, mask: pa.Array, problem: str) -> None:
        """Stop at the first row that `mask` marks, if there is one."""
        if (row := first_true(mask)) is not None:
            raise InputError(f"{self.place(row)}: {problem}")

    def without_header(self) -> "Table":
        """The table with its first row read as data, and columns named `column 1`, `column 2`, ..."""
        if self.header is None:
            return self
        position, cells = self.header
        columns = [
            column if is_list(column) else pa.concat_arrays([column_of([cell]), column])
            for cell, column in zip(cells, self.columns.values(), strict=True)
        ]
        named = dict(zip(column_names([""] * len(cells)), columns, strict=True))
        return replace(self, columns=named, positions=[position, *self.positions], header=None)


class TableBuilder:
    """Gathers batches of rows, which need not all have the same columns."""

    def __init__(self, origin: str, unit: str, names: Iterable[str] = ()) -> None:
        self._origin = origin
        self._unit = unit
        self._columns = {name: ColumnBuilder() for name in names}
        self._positions = array("q")

    def add(self, positions: Iterable[int], columns: Iterable[tuple[str, Sequence[Any]]]) -> None:
        for name, values in columns:
            column = self._columns.setdefault(name, ColumnBuilder())
            if len(self._columns) > MAX_COLUMNS:
                raise InputError(
                    f"{self._origin} has more than {MAX_COLUMNS:,} columns. Keep only those that you need."
                )
            column.pad_to(len(self._positions))
            column.extend(values)
        self._positions.extend(positions)

    def finish(self) -> Table:
        for column in self._columns.values():
            column.pad_to(len(self._positions))
        arrays = [column.finish() for column in self._columns.values()]
        names = column_names(self._columns)
        integers = frozenset(compress(names, (column.has_only_integers for column in self._columns.values())))
        columns = dict(zip(names, arrays, strict=True))
        return Table(self._origin, columns, self._unit, self._positions, integers=integers)
