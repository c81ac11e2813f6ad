"""A dump's text, however it is packed, in pieces that can be parsed apart from each other."""

import codecs
import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import indexed_bzip2

from cst_core.workers import Workers
from cst_indexer.errors import InputError

BLOCK_BYTES = 1 << 20
LONGEST_PIECE = 64 << 20  # characters; Wikipedia's pages end at 2 MiB, and its SQL statements at about 1


def head(path: Path) -> str:
    """The first block, which says what the dump is."""
    return next(_blocks(path, Workers(threads=1)), "")


def pieces(path: Path, boundary: str, workers: Workers) -> Iterator[str]:
    """Cut the text after a `boundary` about once a block. The last piece is what follows the last one."""
    rest = ""
    for block in _blocks(path, workers):
        whole, found, rest = (rest + block).rpartition(boundary)
        if found:
            yield whole + found
        elif len(rest) > LONGEST_PIECE:
            raise InputError(
                f"{path} has a page or statement of over {LONGEST_PIECE >> 20} million characters. "
                "Use a dump of current pages (pages-articles), not of their history."
            )
    yield rest


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is cut short or damaged ({cause}). Download it again.")


def _blocks(path: Path, workers: Workers) -> Iterator[str]:
    with _unpacked(path, workers.threads) as (stream, position):
        size, label = path.stat().st_size, f"Reading {path.name}"
        blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
        first = next(blocks, b"")
        # XML and JSON announce UTF-8 or UTF-16 alike. SQL dumps hold raw bytes in columns that we skip.
        for text in codecs.iterdecode(chain([first], blocks), json.detect_encoding(first), "surrogateescape"):
            workers.report(label, min(position(), size - 1), size)
            yield text
        workers.report(label, size, size)


@contextmanager
def _unpacked(path: Path, threads: int) -> Iterator[tuple[BufferedIOBase, Callable[[], int]]]:
    """The unpacked bytes, and a function that tells how far into the file they have come."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        with file:
            if not file.seekable():
                raise InputError(
                    f"{path} is a pipe. Name the dump's file: it may be packed with bzip2 or gzip."
                )
            signature = file.peek(3)
            if signature.startswith(b"BZh"):
                with indexed_bzip2.open(str(path), parallelization=threads) as stream:
                    yield stream, lambda: stream.tell_compressed() // 8
            elif signature.startswith(b"\x1f\x8b"):
                yield gzip.GzipFile(fileobj=file), file.tell
            else:
                yield file, file.tell
    except InputError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error) as error:
        raise damaged(path, "it cannot be unpacked to its end") from error
