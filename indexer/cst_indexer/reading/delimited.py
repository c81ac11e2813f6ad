"""CSV, TSV and their relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from cst_indexer.errors import InputError
from cst_indexer.formulas import unguard
from cst_indexer.limits import MAX_LINE_CHARACTERS
from cst_indexer.reading.files import read_lines
from cst_indexer.reading.grid import OPENING_ROWS, Row, header_index, is_blank, read_grid
from cst_indexer.reading.spellings import usual_names
from cst_indexer.reading.table import Table

_SEPARATORS = "\t;|,"  # a tie goes to the one that is rarer in text
_DECLARATION = re.compile(r'"?sep=(.)"?[\t;|,]*$', re.IGNORECASE)
_OPENING_LINES = 300


class _StrayQuoteError(InputError):
    """A quote that would swallow the cells or rows after it."""


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool = False  # a space follows each separator
    quotes: bool = True
    first_line: int = 1

    def reader(self, lines: Iterable[str], *, strict: bool) -> Any:
        return csv.reader(
            islice(lines, self.first_line - 1, None),
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )


def read_delimited(path: Path, encoding: str) -> Table:
    # The csv module has one limit for the whole process, of 128 kB at first. It is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    dialect = _find_dialect(list(islice(read_lines(path, encoding), _OPENING_LINES)))
    try:
        return read_grid(str(path), "line", _rows(path, encoding, dialect))
    except _StrayQuoteError:
        if not _is_plain_tsv(path, encoding, dialect):
            raise
        return read_grid(str(path), "line", _rows(path, encoding, replace(dialect, quotes=False)))


def _find_dialect(opening: list[str]) -> _Dialect:
    declared = _DECLARATION.match(opening[0]) if opening else None
    dialects = [
        _Dialect(separator, padded, first_line=2 if declared else 1)
        for separator in (declared[1] if declared else _SEPARATORS)
        for padded in (False, True)
    ]
    return max(dialects, key=lambda dialect: _fit(dialect, opening))


def _fit(dialect: _Dialect, opening: list[str]) -> tuple[bool, float, bool]:
    """Whether the header has known names, the share of rows as wide as it, and whether it is tidy."""
    filled = (cells for cells in dialect.reader(opening, strict=False) if not is_blank(cells))
    rows = list(islice(filled, OPENING_ROWS))
    header = rows[header_index(rows)] if rows else []
    if len(header) < 2:
        return False, 0.0, dialect.separator == "\t"
    share = sum(len(cells) == len(header) for cells in rows) / len(rows)
    return usual_names(header) > 0, share, not header[1].startswith(" ")


def _rows(path: Path, encoding: str, dialect: _Dialect) -> Iterator[Row]:
    reader = dialect.reader(read_lines(path, encoding), strict=True)
    line = dialect.first_line
    # A stray quote can pair up with one in a later row. Real cells of a few lines can look the same.
    suspicious_breaks = 1 if dialect.separator == "\t" else 2
    suspect = None
    try:
        for cells in reader:
            following = dialect.first_line + reader.line_num
            if suspect is None and following - line > suspicious_breaks:
                suspect = line
            yield line, [unguard(cell) if cell[:1] == "'" else cell for cell in cells]
            line = following
    except csv.Error as error:
        raise _stray_quote(path, line) from error
    if suspect is not None and _has_a_row_per_line(path, encoding, dialect):
        raise _stray_quote(path, suspect)


def _stray_quote(path: Path, line: int) -> _StrayQuoteError:
    return _StrayQuoteError(
        f"{path}, line {line}: a cell opens with a quote that is not closed where the cell ends. "
        'Put the whole cell in quotes and double those inside it (""), or see if the file is cut short.'
    )


def _has_a_row_per_line(path: Path, encoding: str, dialect: _Dialect) -> bool:
    counts = (line.count(dialect.separator) for line in read_lines(path, encoding) if not line.isspace())
    first = next(counts)
    return all(count == first for count in counts)


def _is_plain_tsv(path: Path, encoding: str, dialect: _Dialect) -> bool:
    """Whether the file is TSV as databases and scripts write it, in which quotes are ordinary text."""
    return (
        dialect.separator == "\t"
        and not next(read_lines(path, encoding)).startswith('"')
        and _has_a_row_per_line(path, encoding, dialect)
    )
