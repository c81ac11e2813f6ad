"""A file's bytes and lines, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, cast

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_LINE_CHARACTERS

BLOCK_BYTES = 2**20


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


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """The file's lines, each ending in `\\n` whatever system wrote it."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
        # Large reads let gzip work for longer without the GIL.
        text._CHUNK_SIZE = BLOCK_BYTES  # type: ignore[attr-defined]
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
            raise InputError(
                f"{path}, line {undecodable_line(path, encoding)} is not {encoding} text. Mend that line, "
                "or name the whole file's encoding with --encoding."
            ) from error


def undecodable_line(path: Path, encoding: str) -> int:
    """The first line that reads differently when bad bytes are replaced and when they are dropped."""
    with open_bytes(path) as one, open_bytes(path) as other:
        texts = io.TextIOWrapper(one, encoding, "replace"), io.TextIOWrapper(other, encoding, "ignore")
        return next((number for number, (a, b) in enumerate(zip_longest(*texts), 1) if a != b), 1)
