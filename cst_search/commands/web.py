"""`cst serve` and `cst report`."""

from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from typer import Option

from cst_indexer.errors import require
from cst_indexer.servers.address import Server
from cst_search import terminal
from cst_search.commands.linking import Aliases, Anchors
from cst_search.commands.options import Between, IndexPath
from cst_search.commands.servers import with_server
from cst_search.commands.session import searching


@with_server
def serve(
    index: IndexPath,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which clients call. May be repeated.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Let the page add labels to this .tsv or .csv links file.")
    ] = None,
    aliases: Aliases = None,
    anchors: Anchors = None,
    server: Server | None = None,
) -> None:
    """Answer searches over HTTP, and show a search page."""
    for module in ("fastapi", "httptools", "uvicorn"):
        require(module, extra="serve")
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers.store import store_for
    from cst_query.serving import LabelFile, LiveIndex, create_app, listen, run, url_of

    live = LiveIndex(Folder(index), partial(store_for, server=server))
    with listen(host, port) as listener:
        sources = [source.name for source in live.searcher().snapshot.sources]
        names = [host, *(allow_host or [])]
        app = create_app(live, LabelFile(labels, sources) if labels else None, names, aliases, anchors)
        live.warm()
        live.watch()
        if not ip_address(listener.getsockname()[0]).is_loopback:
            terminal.note(
                "There is no password: whoever reaches this port can read every document.", "yellow"
            )
        terminal.note(f"Serving {index} at {url_of(listener)}")
        run(app, listener)


def report(
    index: IndexPath,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The file to write.")],
    by: Annotated[
        str | None,
        Option(metavar="FIELD", help="Compare this field's groups.", show_default="a field with few values"),
    ] = None,
    between: Between = None,
) -> None:
    """Write one offline HTML page: quality, sample matches, errors, topics and groups."""
    from cst_query.report import write_report

    with searching(index) as searcher:
        write_report(searcher, output, by, between)
    terminal.note(f"Wrote {output}.")
