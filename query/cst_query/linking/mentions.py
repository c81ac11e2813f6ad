"""Names in their contexts, or texts to find them in, as users give them."""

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
from cst_query.linking.links import COLUMNS, SPOTTED_COLUMNS

MAX_MENTION_CHARACTERS = 1_000

_MENTION, _CONTEXT = ("mention", "name", "surface", "anchor"), ("context", "sentence", "text", "passage")
_REACH = 1_000  # characters of context that are read on each side
_OFFSET = re.compile(r"\d{1,9}(\.0*)?", re.ASCII)  # a data frame with a gap in the column writes 7.0


class Passage(NamedTuple):
    before: str
    name: str
    after: str

    @classmethod
    def at(cls, text: str, start: int, end: int, reach: int = _REACH) -> "Passage":
        return cls(text[max(start - reach, 0) : start], text[start:end], text[end : end + reach])

    def around(self, reach: int = _REACH) -> str:
        return self.before[-reach:] + self.name + self.after[:reach]


@dataclass(frozen=True)
class Mentions:
    ids: pa.Array
    names: pa.Array
    contexts: pa.Array
    starts: Ints  # about where each name stands in its context, or -1
    notes: tuple[str, ...] = ()
    columns = COLUMNS  # of their links

    @classmethod
    def one(cls, mention: str, context: str = "", start: int | None = None) -> "Mentions":
        if not mention.strip():
            raise InputError("The mention is empty. Give the name to link.")
        return cls.of(read_table([{"mention": mention, "context": context, "start": start}], "the mention"))

    @classmethod
    def of(cls, table: Table) -> "Mentions":
        names = _texts(table, table.require(*_MENTION), MAX_MENTION_CHARACTERS)
        context = table.find(*_CONTEXT)
        contexts = _texts(table, context) if context else string_array([""] * len(table))
        notes = () if context else (f"{table.origin} has no column 'context', so only the names are read.",)
        return cls(_ids(table), names, contexts, _starts(table), table.notes + notes)

    def __len__(self) -> int:
        return len(self.names)

    def names_of(self, rows: Ints) -> list[str]:
        return list(self.names.take(to_arrow(rows)).to_pylist())

    def passages(self, rows: Ints) -> list[Passage]:
        contexts = self.contexts.take(to_arrow(rows)).to_pylist()
        return list(map(_passage, self.names_of(rows), contexts, self.starts[rows].tolist()))


@dataclass(frozen=True)
class UnmarkedTexts:
    ids: pa.Array
    texts: pa.Array
    notes: tuple[str, ...] = ()
    columns = SPOTTED_COLUMNS

    @classmethod
    def one(cls, text: str) -> "UnmarkedTexts":
        table = read_table([{"text": text}], "the text")
        return cls(_ids(table), _texts(table, "text"))


def read_mentions(data: Data) -> Mentions | UnmarkedTexts:
    """A table with `mention`, `context` and perhaps `start`, or else with `text`. Either may have an `id`."""
    table = read_table(data, "the mentions")
    if not table.find(*_MENTION) and (column := table.find("text", "body", "content", *_CONTEXT)):
        note = f"{table.origin} has no column 'mention', so the names are found in {column!r}."
        return UnmarkedTexts(_ids(table), _texts(table, column), (*table.notes, note))
    return Mentions.of(table)


def _ids(table: Table) -> pa.Array:
    column = table.find("id", "mention id")
    return table.ids(column) if column else to_arrow(np.arange(1, len(table) + 1)).cast(pa.large_string())


def _texts(table: Table, column: str, limit: int = MAX_QUERY_CHARACTERS) -> pa.Array:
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
    return Passage.at(context, begin, begin + len(name))._replace(name=name)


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
