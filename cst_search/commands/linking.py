"""`cst link`."""

from collections.abc import Iterable, Iterator, Sequence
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

Aliases = Annotated[Path | None, Option(metavar="FILE", help="Names to link: alias, entity.")]
Anchors = Annotated[Path | None, Option(metavar="FILE", help="Mentions with their entity, to learn from.")]

_REASON_COLUMNS = ("question", "signal", "value", "rival", "adds")


def link(
    index: IndexPath,
    source: From,
    mentions: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Mentions (id, mention, context, start), or documents (id, text)."),
    ] = None,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Find the names in this text.")] = None,
    mention: Annotated[str | None, Option(metavar="TEXT", help="Link this one name.")] = None,
    context: Annotated[str, Option(metavar="TEXT", help="The text that --mention stands in.")] = "",
    to: To = None,
    score: ScoreName = "combined",
    aliases: Aliases = None,
    anchors: Anchors = None,
    min_link_probability: Annotated[
        float | None,
        Option(metavar="P", help="Pass over names that are links less often.", show_default="0.02"),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show what each signal adds to a choice.")] = False,
    format: FormatName = None,
    output: Output = None,
    threads: Threads = None,
) -> None:
    """Find the documents that names stand for, in texts in another source's words."""
    from cst_query.linking import Linker, Mentions, UnmarkedTexts, read_mentions

    if [mentions, text, mention].count(None) != 2 or (context and mention is None):
        raise InputError("Give a file of mentions or documents, or --text, or --mention with its --context.")
    asked: Mentions | UnmarkedTexts
    if mentions is not None:
        asked = read_mentions(mentions)
    else:
        asked = UnmarkedTexts.one(text or "") if mention is None else Mentions.one(mention, context)
    with searching(index, threads) as searcher:
        file = result_file(output, format, "table of links", searcher.snapshot, mentions, aliases, anchors)
        linker = Linker.of(searcher, source, to, score=score, aliases=aliases, anchors=anchors)
        for note in (*asked.notes, *linker.notes):
            terminal.note(note)
        links = linker.link(asked, explain, min_link_probability)
        if not explain:
            emit(asked.columns, (each.row() for each in links), format, file)
        elif mention is not None and output is None and format in (None, "table"):
            (only,) = links
            emit(asked.columns, [only.row()], "table")
            print()
            emit(_REASON_COLUMNS, _reason_rows([only], ()), "table")
        else:
            keys = [key for key in asked.columns if key in ("id", "entity", "probability", "start", "end")]
            emit((*keys, *_REASON_COLUMNS), _reason_rows(links, keys), format, file)


def _reason_rows(links: Iterable["Link"], keys: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for each in links:
        reasons: list[tuple[Any, ...]] = [astuple(reason) for reason in each.reasons] or [(None,) * 5]
        yield from ((*(getattr(each, key) for key in keys), *reason) for reason in reasons)
