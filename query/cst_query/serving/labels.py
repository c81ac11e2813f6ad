"""The links file to which the search page adds its users' labels."""

import codecs
import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from threading import RLock
from typing import TypeAlias

from cst_indexer.errors import CstError, InputError
from cst_indexer.formulas import guard
from cst_indexer.reading import read_table
from cst_indexer.reading.labels import MATCH, NON_MATCH, UNREADABLE, WITHDRAWN, meanings
from cst_indexer.reading.table import quoted

Ends: TypeAlias = frozenset[tuple[str, str]]
"""A pair's two documents, each as its source's name and its id."""

_SEPARATORS = {".tsv": "\t", ".csv": ","}
_LABEL = "label"
_WORDS = {True: "1", False: "0", None: "withdrawn"}


@dataclass(frozen=True)
class PairLabels:
    """A labels file's content."""

    matches: Mapping[Ends, bool] = field(default_factory=dict)  # whether each labelled pair is a match
    problem: str | None = None  # what could not be read


class LabelFile:
    """It has a column for each source, and `label`. Rows are only ever added: a pair's last row counts."""

    def __init__(self, path: Path, sources: Sequence[str]) -> None:
        if path.suffix.lower() not in _SEPARATORS:
            raise InputError(f"{path}: labels go to a links file. End its name in .tsv or .csv.")
        self.path, self._sources, self._separator = path, sources, _SEPARATORS[path.suffix.lower()]
        self._lock = RLock()
        self._stamp: tuple[int, int] | None = None
        self._labels = PairLabels()
        self._clicks: dict[tuple[str, Ends], int] = {}  # each client's latest for each pair
        self._append(None)

    def record(
        self, documents: Mapping[str, str], match: bool | None, click: tuple[str, int] | None = None
    ) -> None:
        """`documents` has the pair's two ids, by source. A `match` of None takes its label back.

        `click` is a client's name and its number for this label, since requests can overtake each other.
        """
        if unknown := documents.keys() - set(self._sources):
            raise InputError(
                f"{self.path} has no column for {unknown.pop()!r}. Restart with a new labels file."
            )
        with self._lock:
            if click:
                key, number = (click[0], frozenset(documents.items())), click[1]
                if number < self._clicks.get(key, number):
                    return
                self._clicks[key] = number
            self._append({**documents, _LABEL: _WORDS[match]})

    def current(self) -> PairLabels:
        """As the file stands now. People edit it, and no mistake of theirs may stop a search."""
        with self._lock:
            try:
                status = self.path.stat()
                if (stamp := (status.st_mtime_ns, status.st_size)) != self._stamp:
                    self._labels, self._stamp = self._read() if status.st_size else PairLabels(), stamp
            except FileNotFoundError:
                return PairLabels()
            except (CstError, OSError) as error:
                return PairLabels(problem=f"The labels cannot be shown. {error}")
            return self._labels

    def _read(self) -> PairLabels:
        table = read_table(self.path)
        if not len(table):
            return PairLabels()
        ids = {name: table.ids(table.require(name)).to_pylist() for name in self._sources}
        cells = table.text(table.require(_LABEL))
        labels = meanings(cells).tolist()
        latest = {
            frozenset({(one, ids[one][row]), (other, ids[other][row])}): label
            for row, label in enumerate(labels)
            for one, other in combinations(self._sources, 2)
            if label in (MATCH, NON_MATCH, WITHDRAWN) and ids[one][row] and ids[other][row]
        }
        matches = {ends: label == MATCH for ends, label in latest.items() if label != WITHDRAWN}
        if UNREADABLE not in labels:
            return PairLabels(matches)
        row = labels.index(UNREADABLE)
        typed = quoted([cells[row].as_py()])
        return PairLabels(matches, f"{table.place(row)}: {typed} is not a label. Correct it to 1 or 0.")

    def _append(self, cells: Mapping[str, str] | None) -> None:
        """The file is read anew each time, as someone may have saved or removed it meanwhile."""
        try:
            with self._lock, self.path.open("a+b", buffering=0) as file:
                file.seek(0)
                content = file.readall()
                columns = self._columns(content) if content else [*self._sources, _LABEL]
                lines = [] if content else [self._line(columns)]
                if cells:
                    lines += ["\n"] if content and not content.endswith(b"\n") else []
                    lines += [self._line(cells.get(column, "") for column in columns)]
                _write_whole(file, "".join(lines).encode())
        except OSError as error:
            raise CstError(f"{self.path} cannot be written: {error.strerror}.") from error

    def _columns(self, content: bytes) -> list[str]:
        wanted = [*self._sources, _LABEL]
        try:
            header = content.removeprefix(codecs.BOM_UTF8).decode().partition("\n")[0]
            columns = next(csv.reader([header], delimiter=self._separator))
        except (UnicodeDecodeError, csv.Error):
            columns = []
        if any(columns.count(name) != 1 for name in wanted):
            raise InputError(
                f"{self.path} was left alone: labels are added only to a UTF-8 file whose header has "
                f"{self._line(wanted).strip()!r}. Choose a new file: --links can be given twice."
            )
        return columns

    def _line(self, cells: Iterable[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._separator, lineterminator="\n").writerow(map(guard, cells))
        return line.getvalue()


def _write_whole(file: io.FileIO, addition: bytes) -> None:
    """One write to a file opened for appending, so that even two servers' rows do not interleave."""
    written = file.write(addition)
    if written != len(addition):
        file.truncate(file.tell() - written)
        raise CstError(f"{file.name} cannot be written: the disk is full.")
    os.fsync(file.fileno())
