"""What commands do around their one library call: open the index, and print the rows."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cst_indexer.errors import InputError
from cst_search import terminal

if TYPE_CHECKING:
    from cst_indexer.servers.address import Server
    from cst_query.output import Format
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


def emit(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], format: "Format | None", output: Path | None = None
) -> None:
    from cst_query.output import format_of, open_output, write_rows

    if output is None:
        write_rows(columns, rows, sys.stdout, format or "table")
        sys.stdout.flush()
        return
    format = format_of(output, format)
    with open_output(output) as file:
        write_rows(columns, rows, file, format)
