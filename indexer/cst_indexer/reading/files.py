"""A file's bytes and lines, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_LINE_CHARACTERS

_BLOCK_BYTES = 2**20
# Enough to tell encodings apart. One damaged byte in the evidence would pass a UTF-8 file off as another
# encoding, while one beyond it is refused with its line.
_EVIDENCE_BYTES = 8_000


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's content. A failure while it is read becomes an `InputError`."""
    try:
        with path.open("rb") as file:
            is_gzip = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is cut short or damaged. Copy the file again.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def detect_encoding(path: Path) -> str:
    import chardet

    with open_bytes(path) as file:
        evidence = _evidence(file)
    found = chardet.detect(
        evidence,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _evidence(file: IO[bytes]) -> bytes:
    """The first lines that are not plain ASCII, wherever they lie. The rest says nothing of the encoding."""
    evidence = b""
    while block := file.read(2**16) + file.readline(_BLOCK_BYTES):
        for line in () if _is_plain(block) else block.splitlines(keepends=True):
            evidence += b"" if _is_plain(line) else line
            if len(evidence) >= _EVIDENCE_BYTES:
                return evidence
    return evidence


def _is_plain(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content


def encoding_notes(path: Path, encoding: str) -> tuple[str, ...]:
    """Old encodings can only be guessed, so the user is told."""
    note = f"{path} is not UTF-8 and was read as {encoding}. If its letters look wrong, save it as UTF-8."
    return () if encoding.startswith("utf") else (note,)


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """The file's lines, each ending in `\\n` whatever system wrote it."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
        # Large reads let gzip work for longer without the GIL.
        text._CHUNK_SIZE = _BLOCK_BYTES  # type: ignore[attr-defined]
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {number} is longer than the limit of {MAX_LINE_CHARACTERS:,} "
                        "characters. Put each document on a line of its own, as in JSON Lines."
                    )
                # Files that were joined keep a byte-order mark each.
                yield line.removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{path}, line {number} is not {encoding} text. Save the whole file as UTF-8."
            ) from error
