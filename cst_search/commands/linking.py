"""`cst link`."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cst_indexer.errors import InputError
from cst_search import terminal
from cst_search.commands.options import FormatName, From, IndexPath, Output, ScoreName, Threads, To
from cst_search.commands.session import emit, result_file, searching

if TYPE_CHECKING:
    from cst_query.linking import Link

_REASON_COLUMNS = ("id", "entity", "probability", "question", "signal", "value", "rival", "adds")


def link(
    index: IndexPath,
    source: From,
    mentions: Annotated[
        Path | None,
        Argument(metavar="MENTIONS", help="A file with id, mention, context and perhaps start."),
    ] = None,
    mention: Annotated[str | None, Option(metavar="TEXT", help="Link this one name.")] = None,
    context: Annotated[str, Option(metavar="TEXT", help="The text that --mention stands in.")] = "",
    to: To = None,
    score: ScoreName = "combined",
    aliases: Annotated[Path | None, Option(metavar="FILE", help="Names: alias, entity.")] = None,
    anchors: Annotated[Path | None, Option(metavar="FILE", help="Mentions with their entity.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show what each signal adds to a choice.")] = False,
    format: FormatName = None,
    output: Output = None,
    threads: Threads = None,
) -> None:
    """Find the document that a name stands for, in a text in another source's words."""
    from cst_query.linking import COLUMNS, Linker, Mentions, read_mentions

    if mentions is not None and mention is None and not context:
        asked = read_mentions(mentions)
    elif mentions is None and mention is not None:
        asked = Mentions.one(mention, context)
    else:
        raise InputError("Give either a file of mentions, or --mention with its --context.")
    with searching(index, threads) as searcher:
        file = result_file(output, format, "table of links", searcher.snapshot, mentions, aliases, anchors)
        linker = Linker.of(searcher, source, to, score=score, aliases=aliases, anchors=anchors)
        for note in (*asked.notes, *linker.notes):
            terminal.note(note)
        links = linker.link(asked, explain)
        if not explain:
            emit(COLUMNS, (each.row() for each in links), format, file)
        elif mention is not None and output is None and format in (None, "table"):
            (only,) = links
            emit(COLUMNS, [only.row()], "table")
            print()
            emit(_REASON_COLUMNS[3:], (row[3:] for row in _reason_rows([only])), "table")
        else:
            emit(_REASON_COLUMNS, _reason_rows(links), format, file)


def _reason_rows(links: Iterable["Link"]) -> Iterator[tuple[Any, ...]]:
    for each in links:
        reasons: list[tuple[Any, ...]] = [astuple(reason) for reason in each.reasons] or [(None,) * 5]
        yield from ((each.id, each.entity, each.probability, *reason) for reason in reasons)
