"""The options that name a server, and `cst publish`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cst_indexer.errors import InputError
from cst_indexer.servers.address import Credentials, Server
from cst_search import terminal
from cst_search.commands.options import IndexPath, Threads, gathered

_SERVER = "Server"


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=_SERVER)


def _credentials(
    api_key: Annotated[str | None, _text("KEY", "Better set CST_API_KEY: others can see options.")] = None,
    username: Annotated[str | None, _text("NAME", "Or CST_USERNAME. By default elastic, or admin.")] = None,
    password: Annotated[str | None, _text("TEXT", "Better set CST_PASSWORD.")] = None,
    ca_file: Annotated[
        Path | None, _text("FILE", "The certificate authority to trust. Or CST_CA_FILE.")
    ] = None,
    allow_http: Annotated[
        bool,
        Option("--allow-http", help="Send a secret to another machine unencrypted.", rich_help_panel=_SERVER),
    ] = False,
) -> Credentials:
    return Credentials(api_key, username, password, ca_file, allow_http)


with_credentials = gathered("credentials", _credentials)


@with_credentials
def _server(
    credentials: Credentials,
    es: Annotated[str | None, _text("URL", "An Elasticsearch server.")] = None,
    opensearch: Annotated[str | None, _text("URL", "An OpenSearch server.")] = None,
    alias: Annotated[str | None, _text("NAME", "The name under which the index is published.")] = None,
) -> Server | None:
    if es is None and opensearch is None and alias is None:
        return None
    if (es is None) == (opensearch is None) or alias is None:
        raise InputError(
            "Name a server with --es URL or with --opensearch URL, and its alias with --alias NAME."
        )
    return Server(es or opensearch or "", alias, "opensearch" if es is None else "elasticsearch", credentials)


with_server = gathered("server", _server)


@with_server
def publish(
    index: IndexPath,
    shards: Annotated[int, Option(metavar="N", help="Primary shards of the new index.")] = 1,
    replicas: Annotated[
        int | None,
        Option(metavar="N", help="Copies of each shard.", show_default="1 if there is a second node"),
    ] = None,
    forget: Annotated[
        bool, Option("--forget", help="Publish nothing, and stop `cst update` from publishing there.")
    ] = False,
    threads: Threads = None,
    server: Server | None = None,
) -> None:
    """Load the index into Elasticsearch or OpenSearch, check it, and switch an alias to it."""
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers import publishing

    if server is None:
        raise InputError("Say where to publish: --es URL or --opensearch URL, and --alias NAME.")
    if forget:
        publishing.forget(Folder(index), server)
        terminal.note(f"`cst update` no longer publishes to {server.alias} on {server.url}.")
        return
    with terminal.workers(threads) as workers:
        published = publishing.publish(Folder(index), server, workers, shards, replicas)
    terminal.note(str(published))
