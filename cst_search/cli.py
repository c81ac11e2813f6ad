"""The `cst` command."""

import gc
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cst_indexer.errors import CstError, InputError
from cst_search import terminal
from cst_search.commands import (
    demo,
    indexing,
    judging,
    linking,
    nightly,
    own_index,
    searching,
    servers,
    understanding,
    web,
    wiki,
)

_RARELY = 1_000_000  # new objects between collections: imports make many, and all of them stay


class _Commands(TyperGroup):
    """Ends a failure that the user can act on with its message, not a traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as under `| head`: the reader has what it wanted
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(0) from None
        except (CstError, OSError, MemoryError) as error:
            terminal.note(f"Error: {str(error) or 'out of memory'}", style="red")
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Any]] = {
    "Build": [demo.demo, indexing.index, wiki.wiki],
    "Ask": [searching.search, searching.match, linking.link, understanding.explain, understanding.topics],
    "Judge": [judging.evaluate, judging.review],
    "Publish": [own_index.translate, own_index.enrich, servers.publish, nightly.update, nightly.rollback],
    "Show": [web.report, web.serve],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("cst-search"))
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Match documents across sources that use different words: other languages, or other jargon."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_RARELY)
    try:
        app(prog_name="cst")
    finally:
        gc.freeze()  # nothing is left that needs collecting on the way out
