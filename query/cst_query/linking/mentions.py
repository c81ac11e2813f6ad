"""Names in their contexts, as users give them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cst_core.arrays import Ints
from cst_indexer.arrow import to_arrow, to_numpy
from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_QUERY_CHARACTERS
from cst_indexer.reading import Data, Table, read_table, string_array

MAX_MENTION_CHARACTERS = 1_000

_REACH = 1_000  # characters of context that are read on each side
_OFFSET = re.compile(r"\d{1,9}(\.0*)?", re.ASCII)  # a data frame with a gap in the column writes 7.0


class Passage(NamedTuple):
    before: str
    name: str
    after: str

    def around(self, reach: int = _REACH) -> str:
        return self.before[-reach:] + self.name + self.after[:reach]


@dataclass(frozen=True)
class Mentions:
    ids: pa.Array
    names: pa.Array
    contexts: pa.Array
    starts: Ints  # about where each name stands in its context, or -1
    notes: tuple[str, ...] = ()

    @classmethod
    def one(cls, mention: str, context: str = "", start: int | None = None) -> "Mentions":
        if not mention.strip():
            raise InputError("The mention is empty. Give the name to link.")
        return read_mentions([{"mention": mention, "context": context, "start": start}])

    @classmethod
    def of(cls, table: Table) -> "Mentions":
        names = _texts(table, table.require("mention", "name", "surface", "anchor"), MAX_MENTION_CHARACTERS)
        context = table.find("context", "sentence", "text", "passage")
        contexts = (
            _texts(table, context, MAX_QUERY_CHARACTERS) if context else string_array([""] * len(table))
        )
        notes = () if context else (f"{table.origin} has no column 'context', so only the names are read.",)
        numbers = to_arrow(np.arange(1, len(table) + 1)).cast(pa.large_string())
        ids = table.ids(column) if (column := table.find("id", "mention id")) else numbers
        return cls(ids, names, contexts, _starts(table), table.notes + notes)

    def __len__(self) -> int:
        return len(self.names)

    def passages(self, rows: Ints) -> list[Passage]:
        names, contexts = (column.take(to_arrow(rows)).to_pylist() for column in (self.names, self.contexts))
        return list(map(_passage, names, contexts, self.starts[rows].tolist()))


def read_mentions(data: Data) -> Mentions:
    """A table with `mention` and `context`, and perhaps `id` and `start`. No other column is read."""
    return Mentions.of(read_table(data, "the mentions"))


def _texts(table: Table, column: str, limit: int) -> pa.Array:
    texts = table.text(column).fill_null(string_array([""])[0])
    too_long = np.flatnonzero(to_numpy(pc.utf8_length(texts)) > limit)
    if len(too_long):
        raise InputError(f"{table.place(too_long[0])}: {column!r} is over the limit of {limit:,} characters.")
    return texts


def _starts(table: Table) -> Ints:
    starts = np.full(len(table), -1, np.int32)
    if column := table.find("start", "offset", "begin"):
        for row, cell in enumerate(table.ids(column).to_pylist()):
            if cell is None or cell == "-1":
                continue
            if not _OFFSET.fullmatch(cell):
                raise InputError(
                    f"{table.place(row)}: {column!r} is {cell[:40]!r}. Give the number of characters that "
                    "come before the mention in its context, or leave it empty."
                )
            starts[row] = int(float(cell))
    return starts


def _passage(name: str, context: str, start: int) -> Passage:
    name = name.strip()
    if not name:
        return Passage("", "", "")
    begin = start if start >= 0 and context.startswith(name, start) else _occurrence(name, context, start)
    if begin is None:
        return Passage("", name, "\n" + context[: 2 * _REACH])
    end = begin + len(name)
    return Passage(context[max(begin - _REACH, 0) : begin], name, context[end : end + _REACH])


def _occurrence(name: str, context: str, start: int) -> int | None:
    """The one nearest to `start`, which may count from 1 or in UTF-16. Whole words and the same case win."""
    lower = name.lower(), context.lower()
    # A few letters, such as İ, change their length with their case.
    wanted, text = lower if len(lower[1]) == len(context) else (name, context)
    places: list[int] = []
    while (place := text.find(wanted, places[-1] + 1 if places else 0)) >= 0:
        places.append(place)

    def flaws(place: int) -> tuple[bool, bool, int]:
        whole = _is_whole(context, place, len(name))
        return not whole, not context.startswith(name, place), abs(place - start)

    return min(places, key=flaws, default=None)


def _is_whole(context: str, place: int, length: int) -> bool:
    beside = context[place - 1 : place] + context[place + length : place + length + 1]
    return not any(map(str.isalnum, beside))
