"""The one way in for documents, links, aliases and mentions, whatever their format."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from cst_indexer.errors import InputError
from cst_indexer.reading.delimited import read_delimited
from cst_indexer.reading.encodings import encoding_notes, find_encoding
from cst_indexer.reading.files import open_bytes
from cst_indexer.reading.folders import read_folder
from cst_indexer.reading.frames import read_arrow, read_pandas, read_parquet
from cst_indexer.reading.records import read_collection, read_json
from cst_indexer.reading.table import Table
from cst_indexer.reading.workbooks import read_workbook


class Frame(Protocol):
    """A pandas, polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = str | PathLike[str] | Iterable[Any] | Frame
"""A file or folder, an iterable of dicts (or, for links, of tuples), or a data frame."""

_WORKBOOK = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_ARCHIVE = re.compile(
    rb"(?s).{257}ustar[ \0]{1,2}[0\0]|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|"
    rb"Rar!\x1a|\x04\x22\x4d\x18|\x1f\x8b"
)
_UNREAD = re.compile(rb"%PDF-|SQLite format|ARROW1|Obj\x01|\x80[\x04\x05]\x95|<\?xml|<!DOCTYPE")


def read_table(data: Data, origin: str = "the data", encoding: str | None = None) -> Table:
    """Every cell as text. `origin` is what messages call data that is not a file.

    `encoding` is that of any text file that is not Unicode.
    """
    if isinstance(data, str | PathLike):
        return _read_path(Path(data).expanduser(), encoding)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return read_pandas(origin, data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return read_arrow(origin, data)
    if isinstance(data, Iterable):
        return read_collection(origin, data)
    raise InputError(f"{origin} must be a path, dicts or a data frame, not {type(data).__name__}.")


def _read_path(path: Path, named: str | None) -> Table:
    """The content decides the format before the name does, as files are often misnamed."""
    if path.is_dir():
        return read_folder(path, named)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it as a file.")
    with open_bytes(path) as file:
        opening = file.read(1024)
        file.seek(0)
        if _WORKBOOK.match(opening):
            return read_workbook(path, file)
        if opening.startswith(b"PAR1\x15"):
            return read_parquet(str(path), file)
    if _ARCHIVE.match(opening):
        raise InputError(
            f"{path} is an archive, or packed by more than gzip. Unpack it, and name what it holds."
        )
    if _UNREAD.match(opening):
        raise InputError(
            f"{path} is not CSV, TSV, JSON, JSON Lines, a workbook or Parquet, plain or gzipped. "
            "Convert it to one of these."
        )
    is_json = _JSON.match(opening) or path.name.lower().removesuffix(".gz").endswith(_JSON_SUFFIXES)
    encoding = json.detect_encoding(opening) if is_json and not named else find_encoding(path, named)
    table = (read_json if is_json else read_delimited)(path, encoding)
    return replace(table, notes=encoding_notes(path, [encoding]) + table.notes)
