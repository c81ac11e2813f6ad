"""A result's file. Its extension gives its format."""

import codecs
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from cst_indexer.destination import Destination
from cst_indexer.errors import InputError
from cst_query.output.formats import Format, print_tables
from cst_query.output.tables import ResultTable
from cst_query.output.workbooks import write_workbook

if TYPE_CHECKING:
    from cst_indexer.snapshot import Snapshot

_FORMATS: dict[str, Format | Literal["xlsx", "parquet"]] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tsv": "tsv",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".txt": "table",
}


class ResultFile:
    """Making one checks the name and what lies there, so make it before the long work."""

    def __init__(
        self, path: str | Path, kind: str, inputs: Sequence[str | Path] = (), format: Format | None = None
    ) -> None:
        """`format` settles a name that says no more than that it is text."""
        self.destination = Destination(Path(path), kind, inputs)
        found = _FORMATS.get(Path(path).suffix.lower())
        chosen = (format or found) if found in (None, "table") else found
        if chosen is None:
            raise InputError(
                f"{path}: the name does not give a format. End it in one of {', '.join(_FORMATS)}."
            )
        self.format = chosen

    def write(self, tables: Iterable[ResultTable]) -> None:
        with self.destination.open() as file:
            if self.format == "xlsx":
                write_workbook(tables, file)
            elif self.format == "parquet":
                _write_parquet(tables, file)
            else:
                if self.destination.path.suffix.lower() == ".csv":
                    file.write(codecs.BOM_UTF8)  # without it, Excel reads the system's code page
                text = TextIOWrapper(file, "utf-8", newline="")
                print_tables(tables, text, self.format)
                text.detach()


def input_paths(snapshot: "Snapshot", *others: str | Path | None) -> list[str | Path]:
    """The files and folders that an index is built from, and those of a job that were given."""
    own = snapshot.origin.paths if snapshot.origin else []
    return [*own, *filter(None, others)]


def _write_parquet(tables: Iterable[ResultTable], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    typed = (table.to_arrow() for table in tables)
    first = next(typed)
    with ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in typed:
            writer.write_table(table.cast(first.schema))
