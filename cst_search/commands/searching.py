"""`cst search` and `cst match`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cst_indexer.servers.address import Server
from cst_query.search.options import Options, Rerank
from cst_search import terminal
from cst_search.commands.options import (
    ClusterAddress,
    Encoding,
    FormatName,
    From,
    IndexPath,
    Output,
    ScoreName,
    Threads,
    To,
    gathered,
)
from cst_search.commands.servers import with_server
from cst_search.commands.session import searching, standard_output

if TYPE_CHECKING:
    from cst_indexer.sources.source import Source
    from cst_query.export import Export
    from cst_query.search.hits import Hits
    from cst_query.search.matching import Matcher


def _options(
    source: From,
    to: To = None,
    k: Annotated[int, Option("-k", metavar="N", help="Hits per query.")] = 10,
    score: ScoreName = "combined",
    filters: Annotated[
        list[str] | None,
        Option("--filter", metavar="EXPR", help="Such as 'year>=2020' or 'group=apple'. May be repeated."),
    ] = None,
    same: Annotated[
        str | None,
        Option(
            metavar="FIELD",
            help="Keep targets that agree with the query in this field; '' lifts the index's own.",
        ),
    ] = None,
    min_probability: Annotated[float, Option(metavar="P", help="Drop hits that are less likely.")] = 0.0,
    rerank: Annotated[Rerank | None, Option(help="Re-rank by the documents' own links.")] = None,
    similar: Annotated[
        bool, Option("--similar", help="Rank by likeness, whoever is taken. --to may equal --from.")
    ] = False,
) -> Options:
    return Options(source, to, k, score, filters or (), same, min_probability, rerank, similar=similar)


@dataclass(frozen=True)
class _Printing:
    show: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Add the target's field as a column. May be repeated.")
    ] = None
    show_query: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Add the query's title or field. May be repeated.")
    ] = None
    texts: Annotated[bool, Option("--texts", help="Add both sides' titles and texts.")] = False
    format: FormatName = None
    output: Output = None

    def export(
        self, matcher: "Matcher", asking: "Source | None", *files: Path, unmatched: Path | None = None
    ) -> "Export":
        from cst_query.export import Export
        from cst_query.output import input_paths
        from cst_query.search.hits import Shown

        shown = Shown(self.show or (), self.show_query or (), self.texts)
        inputs = input_paths(matcher.searcher.snapshot, *files)
        return Export.of(asking, matcher.target, shown, inputs, self.output, unmatched, self.format)

    def emit(self, export: "Export", batches: Iterable["Hits"]) -> None:
        notes: list[str] = []

        def noted() -> Iterator["Hits"]:
            for hits in batches:
                notes.extend(hits.notes)
                yield hits

        with standard_output() as screen:
            export.write(noted(), screen, self.format or "table")
        for note in notes:
            terminal.note(note)


@with_server
@gathered("printing", _Printing)
@gathered("options", _options)
def search(
    index: IndexPath,
    *,
    options: Options,
    id: Annotated[str | None, Option("--id", metavar="ID", help="Search with this document.")] = None,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Search with this text.")] = None,
    printing: _Printing,
    threads: Threads = None,
    server: Server | None = None,
) -> None:
    """Find the best matches of one document, or of a text."""
    from cst_query.search.matching import Matcher

    with searching(index, threads, server=server) as searcher:
        matcher = Matcher(searcher, options)
        export = printing.export(matcher, matcher.source if text is None else None)
        hits = matcher.search(id, text)
    printing.emit(export, [hits])


@with_server
@gathered("printing", _Printing)
@gathered("options", _options)
def match(
    index: IndexPath,
    *,
    options: Options,
    queries: Annotated[
        Path | None, Option(metavar="FILE", help="Match these new documents, or typed queries, instead.")
    ] = None,
    pairs: Annotated[Path | None, Option(metavar="FILE", help="Score just these pairs of ids.")] = None,
    encoding: Encoding = None,
    one_to_one: Annotated[
        bool, Option("--one-to-one", help="Give each document one partner, or none.")
    ] = False,
    printing: _Printing,
    unmatched: Annotated[
        Path | None, Option(metavar="FILE", help="Also list the documents of both sides that are in no hit.")
    ] = None,
    threads: Threads = None,
    cluster: ClusterAddress = None,
    server: Server | None = None,
) -> None:
    """Find the best matches of every document of a source or of a file, or score given pairs."""
    from cst_query.search.matching import Matcher
    from cst_query.search.selection import Selection

    selection = Selection(None, queries, pairs, encoding)
    with searching(index, threads, cluster, server) as searcher:
        matcher = Matcher(searcher, replace(options, one_to_one=one_to_one))
        asking, hits = selection.hits(matcher)
        printing.emit(printing.export(matcher, asking, *selection.files, unmatched=unmatched), hits)
