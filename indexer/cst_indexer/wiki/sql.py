"""Rows from a table that mysqldump wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cst_core.workers import Workers
from cst_indexer.wiki.dump_file import damaged, pieces

_TABLE = re.compile(r"^(?:CREATE TABLE|INSERT INTO) `(\w+)`", re.MULTILINE)
_DATABASE = re.compile(r"^--.*\bDatabase: (\w+)", re.MULTILINE)
_DATA_LINE = re.compile(r"^(?:INSERT INTO .*?VALUES ?|(?=\())(.*)", re.MULTILINE)
_VALUE = r"(?:'(?:[^'\\]++|\\.|'')*+'|[^,()']++)"
_ESCAPE = re.compile(r"\\(.)|''")
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", None: "'"}


@dataclass(frozen=True)
class SqlTable:
    path: Path
    name: str
    database: str

    @classmethod
    def of(cls, head: str, path: Path) -> "SqlTable | None":
        """Read the start of a dump. Without a banner, its file name tells the database, as in `kowiki-…`."""
        table, database = _TABLE.search(head), _DATABASE.search(head)
        return table and cls(path, table[1], database[1] if database else re.split(r"[-.]", path.name)[0])

    def pieces(self, workers: Workers) -> Iterator[str]:
        """Whole lines of the dump; line breaks inside values are escaped."""
        last_line, keys_disabled = "", 0
        for piece in pieces(self.path, "\n", workers):
            last_line = piece.rstrip().rpartition("\n")[2] or last_line
            keys_disabled += piece.count("` DISABLE KEYS */;") - piece.count("` ENABLE KEYS */;")
            yield piece
        if keys_disabled > 0 or not (last_line.endswith(";") or last_line.startswith("--")):
            raise damaged(self.path, "it ends amid its rows")

    def rows(self, piece: str, columns: int) -> Iterator[tuple[str, ...]]:
        """The first `columns` values of each row, as written. `text_of` reads a string."""
        row = re.compile(r"\(" + ",".join([f"({_VALUE})"] * columns) + rf"(?:,{_VALUE})*+\)")
        parts = row.split("".join(_DATA_LINE.findall(piece)))
        if unread := "".join(parts[:: columns + 1]).strip(",; \r"):
            raise damaged(self.path, f"a row cannot be read: {unread[:40]!r}")
        return zip(*(parts[column + 1 :: columns + 1] for column in range(columns)), strict=True)

    def page_id(self, value: str) -> int:
        if not value.isdecimal() or len(value) > 10 or int(value) >= 2**31:
            raise damaged(self.path, f"a row starts with {value[:40]!r}, not with a page id")
        return int(value)


def text_of(value: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value.strip()[1:-1])
