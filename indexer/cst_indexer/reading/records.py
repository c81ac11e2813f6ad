"""Records: JSON, JSON Lines, and dicts or tuples from Python."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from cst_indexer.batches import batches
from cst_indexer.errors import InputError
from cst_indexer.reading.cells import SEQUENCES, Integer, cell_text
from cst_indexer.reading.exports import is_response, unwrapped
from cst_indexer.reading.files import read_lines
from cst_indexer.reading.grid import read_grid
from cst_indexer.reading.spellings import usual_names
from cst_indexer.reading.table import Table, TableBuilder, quoted

_SPACE = re.compile(r"\s*")


def read_records(origin: str, unit: str, records: Iterable[tuple[int, Any]]) -> Table:
    """Numbered records, which are all mappings or all sequences of cells, or Elasticsearch's hits."""
    remaining = iter(records)
    first = next(remaining, None)
    if first is None:
        return TableBuilder(origin, unit).finish()
    kinds = SEQUENCES if isinstance(first[1], SEQUENCES) else (dict, Mapping)
    place = f"{origin}, {unit}"
    checked = _of_one_kind(place, unwrapped(place, first, remaining), kinds)
    unit = "hit" if is_response(first[1]) else unit
    if kinds is SEQUENCES:
        return read_grid(origin, unit, ((position, list(cells)) for position, cells in checked))
    builder = TableBuilder(origin, unit)
    for batch in batches(record for record in checked if record[1]):
        positions, rows = zip(*batch, strict=True)
        keys = dict.fromkeys(chain.from_iterable(rows))
        builder.add(positions, {str(key): [row.get(key) for row in rows] for key in keys}.items())
    return builder.finish()


def _of_one_kind(
    place: str, records: Iterable[tuple[int, Any]], kinds: tuple[type, ...]
) -> Iterator[tuple[int, Any]]:
    for position, record in records:
        if not isinstance(record, kinds):
            raise InputError(
                f"{place} {position}: {quoted([cell_text(record)])} is not a record. "
                'Give every row named values, as in {"id": "1", "text": "..."}.'
            )
        yield position, record


def read_collection(origin: str, collection: Iterable[Any]) -> Table:
    """A list of records, or a mapping that stands for one."""
    records = _records_in(collection) if isinstance(collection, Mapping) else collection
    return read_records(origin, "record", enumerate(records, 1))


def _records_in(mapping: Mapping[Any, Any]) -> Iterable[Any]:
    if is_response(mapping) or "_source" in mapping:
        return [mapping]
    values = list(mapping.values())
    lists = [value for value in values if isinstance(value, list)]
    names = usual_names(map(str, mapping))
    if len(lists) == len(values) > 1 and len(set(map(len, lists))) == 1:
        return [dict(zip(mapping, cells, strict=True)) for cells in zip(*lists, strict=True)]
    wrapped = [items for items in lists if items and isinstance(items[0], Mapping | list)]
    if len(wrapped) == 1 and names < 2:
        return wrapped[0]
    if all(isinstance(value, Mapping) for value in values):
        if names > 1:  # {column: {row: value}}, as pandas writes by default
            rows = dict.fromkeys(chain.from_iterable(values))
            return [{name: cells.get(row) for name, cells in mapping.items()} for row in rows]
        return [{"id": key, **record} for key, record in mapping.items()]
    return [mapping]


def read_json(path: Path, encoding: str) -> Table:
    """One JSON value, or several in a row, whatever the file is called."""
    values = _json_values(path, read_lines(path, encoding))
    opening = [value for value in (next(values, None), next(values, None)) if value]
    if len(opening) == 1 and isinstance(opening[0][1], list | dict):
        return read_collection(str(path), opening.pop()[1])
    return read_records(str(path), "line", chain(opening, values))


def _json_values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Lines are streamed for as long as each is a whole value."""
    # Numbers stay as they were typed: 1.10 and 1.1 are different ids.
    decoder = json.JSONDecoder(
        parse_int=Integer, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_unique_keys
    )
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            value = decoder.decode(line)
        except (ValueError, RecursionError):
            yield from _spread_values(path, decoder, number, "".join(chain([line], lines)))
        else:
            yield number, value


def _spread_values(path: Path, decoder: json.JSONDecoder, line: int, text: str) -> Iterator[tuple[int, Any]]:
    """The values in the rest of a file, from `line` on, each over any number of lines."""
    start = end = 0
    while (following := _after_space(text, end)) < len(text):
        line += text.count("\n", start, following)
        start = following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            last = len(text.rstrip()) - 1
            line += text.count("\n", start, min(error.pos, last))
            cause = (
                "the file ends too early. Copy it again"
                if error.pos > last
                else f"{error.msg} (column {error.colno}). Look for a comment, a spare comma or a bare quote"
            )
            raise InputError(f"{path}, line {line} is not valid JSON: {cause}.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: {error}.") from error
        yield line, value


def _after_space(text: str, start: int) -> int:
    return next(_SPACE.finditer(text, start)).end()


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"the key {quoted([key])} has two values in one object. Remove one")
    return record
