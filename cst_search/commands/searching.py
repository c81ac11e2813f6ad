"""`cst search` and `cst match`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cst_indexer.servers.address import Server
from cst_query.search.options import Options, Rerank
from cst_search import terminal
from cst_search.commands.options import (
    ClusterAddress,
    FormatName,
    From,
    IndexPath,
    Output,
    ScoreName,
    Threads,
    To,
)
from cst_search.commands.servers import with_server
from cst_search.commands.session import emit, searching

if TYPE_CHECKING:
    from cst_query.output import Format
    from cst_query.search.hits import Hits
    from cst_query.search.matching import Matcher

K = Annotated[int, Option("-k", metavar="N", help="Hits per query.")]
Filters = Annotated[
    list[str] | None,
    Option("--filter", metavar="EXPR", help="Such as 'year>=2020' or 'group=apple'. May be repeated."),
]
Same = Annotated[
    str | None,
    Option(
        metavar="FIELD",
        help="Keep targets that agree with the query in this field; '' lifts the index's own.",
    ),
]
MinProbability = Annotated[float, Option(metavar="P", help="Drop hits that are less likely.")]
Reranking = Annotated[Rerank | None, Option(help="Re-rank by the documents' own links.")]
Show = Annotated[
    list[str] | None, Option(metavar="FIELD", help="Add the target's field as a column. May be repeated.")
]


@with_server
def search(
    index: IndexPath,
    source: From,
    id: Annotated[str | None, Option("--id", metavar="ID", help="Search with this document.")] = None,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Search with this text.")] = None,
    to: To = None,
    k: K = 10,
    score: ScoreName = "combined",
    filters: Filters = None,
    same: Same = None,
    min_probability: MinProbability = 0.0,
    rerank: Reranking = None,
    show: Show = None,
    format: FormatName = None,
    output: Output = None,
    threads: Threads = None,
    server: Server | None = None,
) -> None:
    """Find the best matches of one document, or of a text."""
    from cst_query.search.matching import Matcher

    options = Options(source, to, k, score, filters or (), same, min_probability, rerank)
    with searching(index, threads, server=server) as searcher:
        matcher = Matcher(searcher, options)
        hits = matcher.search(id, text)
    _emit_hits(matcher, [hits], show or [], format, output)


@with_server
def match(
    index: IndexPath,
    source: From,
    to: To = None,
    k: K = 10,
    score: ScoreName = "combined",
    filters: Filters = None,
    same: Same = None,
    min_probability: MinProbability = 0.0,
    rerank: Reranking = None,
    one_to_one: Annotated[
        bool, Option("--one-to-one", help="Give each document one partner, or none.")
    ] = False,
    show: Show = None,
    format: FormatName = None,
    output: Output = None,
    threads: Threads = None,
    cluster: ClusterAddress = None,
    server: Server | None = None,
) -> None:
    """Find the best matches of every document of a source."""
    from cst_query.search.matching import Matcher

    options = Options(source, to, k, score, filters or (), same, min_probability, rerank, one_to_one)
    with searching(index, threads, cluster, server) as searcher:
        matcher = Matcher(searcher, options)
        _emit_hits(matcher, matcher.batches(), show or [], format, output)


def _emit_hits(
    matcher: "Matcher",
    batches: Iterable["Hits"],
    show: list[str],
    format: "Format | None",
    output: Path | None,
) -> None:
    from cst_query.search.hits import COLUMNS

    show = [*dict.fromkeys(show)]
    for field in show:
        if field != "text":
            matcher.scorer.target.field(field)
    headings = [f"{field}_2" if field in COLUMNS else field for field in show]
    notes: list[str] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for hits in batches:
            notes.extend(hits.notes)
            yield from hits.rows(show)

    emit([*COLUMNS, *headings], rows(), format, output)
    for note in notes:
        terminal.note(note)
