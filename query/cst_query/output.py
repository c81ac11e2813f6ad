"""Results as a table, JSON Lines, TSV or CSV, in which users' text stays text."""

import errno
import math
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, TextIO, TypeAlias, get_args

import orjson

from cst_indexer.batches import batches
from cst_indexer.errors import CstError, InputError
from cst_indexer.formulas import guard

Format: TypeAlias = Literal["table", "jsonl", "tsv", "csv"]
Rows: TypeAlias = Iterable[Sequence[Any]]

_FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tsv": "tsv",
    ".csv": "csv",
    ".txt": "table",
}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_BREAKS = re.compile("\r\n|[\t\n\r\u2028\u2029]")
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")
_TABLE_ROWS = 1_000  # rich takes a third of a second for so many; longer tables are only padded
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.EACCES, errno.EPERM)


def format_of(path: str | os.PathLike[str], wanted: Format | None = None) -> Format:
    """The extension decides. `wanted` settles a name that says no more than that it is text."""
    found = _FORMATS.get(Path(path).suffix.lower())
    if chosen := (wanted or found) if found in (None, "table") else found:
        return chosen
    raise InputError(f"{path}: the name does not give a format. End it in one of {', '.join(_FORMATS)}.")


def terminal_safe(text: str) -> str:
    """Text on one line, in which what would steer a terminal is spelt out. Rich's markup is not escaped."""
    return _DIRECTION_OVERRIDES.sub(_spelt_out, _one_line(text))


def _one_line(text: str) -> str:
    return _CONTROLS.sub(_spelt_out, _BREAKS.sub(" ", text))


def _spelt_out(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()


def write_rows(columns: Sequence[str], rows: Rows, file: TextIO, format: Format) -> None:
    """Write rows of text, numbers, booleans and None as they come."""
    if format == "table":
        _write_table(columns, rows, file)
    elif format == "jsonl":
        _write_json_lines(columns, rows, file)
    elif format == "tsv":
        _write_delimited(columns, rows, file, "\t", _tsv_cell)
    elif format == "csv":
        _write_delimited(columns, rows, file, ",", _csv_cell)
    else:
        raise InputError(f"{format!r} is not a format. Choose one of {', '.join(get_args(Format))}.")


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _write_json_lines(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    # JSON allows these raw, but they steer some terminals or end a line for some readers.
    risky = re.compile("[\x7f-\x9f\u2028\u2029]")
    for batch in batches(rows):
        text = "".join([_json(dict(zip(columns, row, strict=True))) + "\n" for row in batch])
        file.write(risky.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def _tsv_cell(text: str) -> str:
    """One line to a row, for `cut` and `sort`; quoted only where a CSV parser would go wrong."""
    cell = guard(_one_line(text))
    return _in_quotes(cell) if cell.startswith('"') else cell


def _csv_cell(text: str) -> str:
    cell = guard(_CONTROLS.sub(_spelt_out, text.replace("\r\n", "\n")))
    # Spreadsheets in much of Europe split at semicolons.
    return _in_quotes(cell) if re.search('[",;\t\n]', cell) else cell


def _in_quotes(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _write_delimited(
    columns: Sequence[str], rows: Rows, file: TextIO, separator: str, text_cell: Callable[[str], str]
) -> None:
    text_cell = lru_cache(2**16)(text_cell)  # ids and titles recur
    file.write(separator.join(map(text_cell, columns)) + "\n")
    for batch in batches(rows):
        cells = [_column_cells(values, text_cell) for values in zip(*batch, strict=True)]
        file.write("\n".join(map(separator.join, zip(*cells, strict=True))) + "\n")


def _column_cells(values: Sequence[Any], text_cell: Callable[[str], str]) -> Iterable[str]:
    """A column at a time, so that the loops run in C."""
    kinds = set(map(type, values))
    if kinds == {str}:
        return map(text_cell, values)
    if kinds <= {int, float, bool, type(None)}:
        return _number(values)[1:-1].split(",")
    return [text_cell(value) if isinstance(value, str) else _number(value) for value in values]


def _number(value: Any) -> str:
    return _json(value).replace("null", "")


def _write_table(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    remaining = iter(rows)
    opening = list(islice(remaining, _TABLE_ROWS + 1))
    if len(opening) > _TABLE_ROWS:
        _write_padded([columns, *opening], remaining, file)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        numeric = any(type(row[index]) in (int, float) for row in opening)
        table.add_column(Text(terminal_safe(name)), justify="right" if numeric else "left", overflow="fold")
    for row in opening:
        table.add_row(*(Text(_table_cell(value)) for value in row))
    # Only a terminal has a width to fit.
    Console(file=file, width=None if file.isatty() else 10_000).print(table)


def _write_padded(opening: list[Sequence[Any]], remaining: Rows, file: TextIO) -> None:
    """Columns as wide as the opening rows need. A longer cell pushes its neighbours aside."""
    from rich.cells import cell_len

    @lru_cache(2**16, typed=True)
    def padded(value: Any, width: int) -> str:
        cell = _table_cell(value)
        return cell + " " * (width - cell_len(cell))

    widths = [max(cell_len(_table_cell(value)) for value in values) for values in zip(*opening, strict=True)]
    for row in chain(opening, remaining):
        file.write("   ".join(map(padded, row, widths)).rstrip() + "\n")


def _table_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.3f}"
    return terminal_safe(value) if isinstance(value, str) else _number(value)


@contextmanager
def open_output(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A UTF-8 file that takes its place only once it is whole. Until then an earlier one stays as it is."""
    # Without the byte-order mark, Excel reads CSV in the system's code page.
    encoding = "utf-8-sig" if Path(path).suffix.lower() == ".csv" else "utf-8"
    given = Path(path).expanduser()
    target = given.resolve()
    in_place = given.exists() and not given.is_file()  # a pipe or a device must not be replaced
    draft = given if in_place else target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        file = draft.open("w" if in_place else "x", encoding=encoding, newline="")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    if in_place:
        with file:
            yield file
        return
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno not in _DISK_FAULTS:  # the caller's own trouble, such as a lost connection
            raise
        raise CstError(f"{path} could not be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
