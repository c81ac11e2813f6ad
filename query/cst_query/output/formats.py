"""The formats that are text: JSON Lines, TSV, CSV, and the table for people."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Literal, TextIO, TypeAlias

import numpy as np
import orjson

from cst_query.output.aligned import print_aligned
from cst_query.output.tables import Column, ResultTable
from cst_query.output.text import as_json, csv_cell, tsv_cell

Format: TypeAlias = Literal["table", "jsonl", "tsv", "csv"]

_LINES = 4096  # in one write


def print_tables(tables: Iterable[ResultTable], file: TextIO, format: Format) -> None:
    if format == "table":
        print_aligned(tables, file)
    elif format == "jsonl":
        _print_json_lines(tables, file)
    elif format == "tsv":
        _print_delimited(tables, file, "\t", tsv_cell)
    else:
        _print_delimited(tables, file, ",", csv_cell)


def _print_json_lines(tables: Iterable[ResultTable], file: TextIO) -> None:
    for table in tables:
        line = "{" + ",".join(as_json(name).replace("%", "%%") + ":%s" for name in table.columns) + "}"
        _print_lines(table, file, as_json, line.__mod__)


def _print_delimited(
    tables: Iterable[ResultTable], file: TextIO, separator: str, cell: Callable[[Any], str]
) -> None:
    for number, table in enumerate(tables):
        if not number:
            file.write(separator.join(map(cell, table.columns)) + "\n")
        _print_lines(table, file, cell, separator.join)


def _print_lines(
    table: ResultTable, file: TextIO, cell: Callable[[Any], str], line: Callable[[tuple[str, ...]], str]
) -> None:
    """A column at a time, so that the loops over rows run in C."""
    lines = map(line, zip(*(_spelt(column, cell) for column in table.columns.values()), strict=True))
    while batch := [*islice(lines, _LINES)]:
        file.write("\n".join(batch) + "\n")


def _spelt(column: Column, cell: Callable[[Any], str]) -> list[str]:
    if isinstance(column.values, np.ndarray) and len(column):
        numbers = orjson.dumps(column.values, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        return numbers[1:-1].replace("null", cell(None)).split(",")
    return column.by_row([*map(cell, column.values)])
