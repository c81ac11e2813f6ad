"""`cst wiki`."""

from pathlib import Path
from typing import Annotated

import typer

from cst_search import terminal


def wiki(
    dumps: Annotated[
        list[Path],
        typer.Argument(
            metavar="DUMP...",
            help="XML dumps of pages, and SQL dumps of langlinks and page_props, in any order.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.")],
    threads: Annotated[int | None, typer.Option(help="How many cores to use.", show_default="all")] = None,
) -> None:
    """Turn Wikipedia dumps into sources, links, aliases and anchors."""
    from cst_indexer.wiki import convert

    with terminal.workers(threads) as workers:
        conversion = convert(dumps, output, workers)
    for path, rows in conversion.rows.items():
        terminal.note(f"{rows:>12,}  {path}")
    for text in conversion.notes:
        terminal.note(text)
