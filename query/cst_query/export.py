"""Hits as a table to hand over, and the documents that they leave unmatched."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.output import Format, ResultFile, ResultTable, print_tables
from cst_query.output.documents import check_columns
from cst_query.search.hits import Hits, Shown

_ROWS = 2**17  # in a table: enough for most targets to recur


@dataclass(frozen=True)
class Export:
    """Making one checks the fields and the files, so make it before matching."""

    query_source: Source | None  # None for typed text
    shown: Shown
    output: ResultFile | None
    unmatched: ResultFile | None

    @classmethod
    def of(
        cls,
        query_source: Source | None,
        target: Source,
        shown: Shown,
        inputs: Sequence[str | Path],
        output: str | Path | None = None,
        unmatched: str | Path | None = None,
        format: Format | None = None,
    ) -> "Export":
        check_columns(shown.show, target)
        if query_source is not None:
            check_columns(shown.show_query, query_source)
        elif shown.show_query:
            raise InputError("A typed text has no fields for --show-query. Search by --id.")
        if (
            output
            and unmatched
            and Path(output).expanduser().resolve() == Path(unmatched).expanduser().resolve()
        ):
            raise InputError(
                f"{output} cannot hold both the hits and the unmatched documents. Name two files."
            )
        return cls(
            query_source,
            shown,
            ResultFile(output, "table of hits", inputs, format) if output else None,
            ResultFile(unmatched, "list of unmatched documents", inputs, format) if unmatched else None,
        )

    def delivered(self, hits: Hits) -> Hits:
        """The hits with the columns that were asked for, once any files are written."""
        if self.output or self.unmatched:
            self.write([hits])
        return self._annotated(hits)

    def write(self, batches: Iterable[Hits], screen: TextIO | None = None, format: Format = "table") -> None:
        """To the files. Without one for the hits they go to `screen`, if there is one."""
        joined: Iterable[Hits] = map(self._annotated, _joined(batches))
        if self.unmatched:
            joined = [*joined]
        tables = (hits.table() for hits in joined)
        if self.output:
            self.output.write(tables)
        elif screen:
            one_text = format == "table" and self.query_source is None
            print_tables(map(_without_sole_query, tables) if one_text else tables, screen, format)
        if self.unmatched:
            self.unmatched.write([Hits.join([*joined]).unmatched().table()])

    def _annotated(self, hits: Hits) -> Hits:
        return replace(hits, query_source=self.query_source, shown=self.shown)


def _joined(batches: Iterable[Hits]) -> Iterator[Hits]:
    waiting, rows = [], 0
    for hits in batches:
        waiting.append(hits)
        if (rows := rows + len(hits)) >= _ROWS:
            yield Hits.join(waiting)
            waiting, rows = [], 0
    if waiting:
        yield Hits.join(waiting)


def _without_sole_query(table: ResultTable) -> ResultTable:
    """Whoever typed the text need not read it again in each row."""
    sole = len(table.columns["query"].values) <= 1
    return ResultTable(
        {name: column for name, column in table.columns.items() if not (sole and name == "query")}
    )
