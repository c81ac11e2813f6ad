"""The links file to which the search page adds its users' verdicts."""

import codecs
import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from threading import Lock
from typing import TypeAlias

from cst_indexer.errors import CstError, InputError
from cst_indexer.formulas import guard
from cst_indexer.reading import read_table
from cst_indexer.reading.labels import MATCH, UNANSWERED, read_labels

Ends: TypeAlias = frozenset[tuple[str, str]]
"""A pair's two documents, each as its source's name and its id."""

_SEPARATORS = {".tsv": "\t", ".csv": ","}
_LABEL = "label"


class LabelFile:
    """It has a column for each source, and `label`. Rows are only ever added: a pair's last row counts."""

    def __init__(self, path: Path, sources: Sequence[str]) -> None:
        if path.suffix.lower() not in _SEPARATORS:
            raise InputError(f"{path}: labels go to a links file. End its name in .tsv or .csv.")
        self.path, self._sources, self._separator = path, sources, _SEPARATORS[path.suffix.lower()]
        self._lock = Lock()
        self._stamp: tuple[int, int] | None = None
        self._verdicts: dict[Ends, bool] = {}
        self._append(None)
        self.verdicts()

    def record(self, documents: Mapping[str, str], match: bool) -> None:
        """`documents` has the pair's two ids, by source."""
        if unknown := documents.keys() - set(self._sources):
            raise InputError(
                f"{self.path} has no column for {unknown.pop()!r}. Restart with a new labels file."
            )
        self._append({**documents, _LABEL: str(int(match))})

    def verdicts(self) -> Mapping[Ends, bool]:
        """Whether each labelled pair is a match, as the file stands now."""
        with self._lock:
            status = self.path.stat() if self.path.exists() else None
            stamp = (status.st_mtime_ns, status.st_size) if status and status.st_size else None
            if stamp != self._stamp:
                self._verdicts, self._stamp = self._read() if stamp else {}, stamp
            return self._verdicts

    def _read(self) -> dict[Ends, bool]:
        table = read_table(self.path)
        if not len(table):
            return {}
        ids = {name: table.ids(table.require(name)).to_pylist() for name in self._sources}
        return {
            frozenset({(one, ids[one][row]), (other, ids[other][row])}): label == MATCH
            for row, label in enumerate(read_labels(table, table.require(_LABEL)).tolist())
            for one, other in combinations(self._sources, 2)
            if label != UNANSWERED and ids[one][row] and ids[other][row]
        }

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
