"""A folder of text files, each of them a document."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_DOCUMENT_BYTES
from cst_indexer.reading.encodings import encoding_notes, find_encoding
from cst_indexer.reading.files import read_lines
from cst_indexer.reading.table import Table, TableBuilder, quoted

TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".tex")

_INDEX_PARTS = {"writer.lock", "versions"}  # an index may be kept among its own documents


def read_folder(folder: Path, encoding: str | None) -> Table:
    """A document's id is its path inside the folder, without the extension."""
    builder = TableBuilder(str(folder), "file")
    names: list[str] = []
    skipped: list[str] = []
    encodings: list[str] = []
    for path in visible_files(folder):
        name = path.relative_to(folder)
        if not is_text_file(name):
            skipped.append(name.as_posix())
            continue
        # macOS stores accents and Hangul decomposed, unlike a links file that is typed.
        document_id = unicodedata.normalize("NFC", _unpacked(name).with_suffix("").as_posix())
        encodings.append(find_encoding(path, encoding))
        builder.add([len(names)], [("id", [document_id]), ("text", [_read_text(path, encodings[-1])])])
        names.append(name.as_posix())
    if not names:
        raise InputError(
            f"{folder} holds no text files ({', '.join(TEXT_SUFFIXES)}). To read a table, name its file."
        )
    notes = (f"{folder}: skipped files that are not text ({len(skipped):,}): {quoted(skipped, 3)}.",)
    return replace(
        builder.finish(),
        positions=names,
        notes=(notes if skipped else ()) + encoding_notes(folder, encodings),
    )


def is_text_file(path: Path) -> bool:
    return _unpacked(path).suffix.lower() in (*TEXT_SUFFIXES, "")


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def visible_files(folder: Path) -> list[Path]:
    # Unlike `rglob`, this does not pass over a subfolder that cannot be read.
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    if {path.name for path in entries} >= _INDEX_PARTS:
        return []
    files = []
    for path in entries:
        if path.is_file():
            files.append(path)
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):  # links can loop
            files += visible_files(path)
    return files


def _read_text(path: Path, encoding: str) -> str:
    lines, size = [], 0
    for line in read_lines(path, encoding):
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB. Split it.")
    return "".join(lines)
