"""What commands do around their one library call: open the index, and print the rows."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from cst_indexer.errors import InputError, writing
from cst_search import terminal

if TYPE_CHECKING:
    from cst_indexer.servers.address import Server
    from cst_indexer.snapshot import Snapshot
    from cst_query.output import Format, ResultFile
    from cst_query.search.searcher import Searcher


@contextmanager
def searching(
    index: Path, threads: int | None = None, cluster: str | None = None, server: "Server | None" = None
) -> Iterator["Searcher"]:
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers.store import store_for
    from cst_query.search.searcher import Searcher

    if cluster and server:
        raise InputError("Choose either --cluster or a server: the server does the matching itself.")
    snapshot = Folder(index).open()
    with terminal.workers(threads, cluster) as workers:
        yield Searcher(snapshot, store_for(snapshot, server), workers)


def result_file(
    output: Path | None, format: "Format | None", kind: str, snapshot: "Snapshot", *inputs: Path | None
) -> "ResultFile | None":
    """Call it before the long work: it refuses a file that may not be replaced."""
    from cst_query.output import ResultFile, input_paths

    return ResultFile(output, kind, input_paths(snapshot, *inputs), format) if output else None


def emit(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    format: "Format | None",
    file: "ResultFile | None" = None,
) -> None:
    from cst_query.output import print_tables, tables_of

    if file:
        file.write(tables_of(columns, rows))
        return
    with standard_output() as screen:
        print_tables(tables_of(columns, rows), screen, format or "table")


@contextmanager
def standard_output() -> Iterator[TextIO]:
    with writing("The standard output"):
        yield sys.stdout
        sys.stdout.flush()
