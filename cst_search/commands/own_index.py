"""`cst translate` and `cst enrich`, which work with an index that the user already has."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cst_indexer.servers.address import Credentials
from cst_search import terminal
from cst_search.commands.options import From, IndexPath, To
from cst_search.commands.servers import with_credentials

if TYPE_CHECKING:
    from cst_indexer.servers.enriching import Enriched


def translate(
    index: IndexPath,
    source: From,
    text: Annotated[str, Option("--text", metavar="TEXT", help="What was typed.", show_default=False)],
    fields: Annotated[
        list[str],
        Option("--field", metavar="NAME[^WEIGHT]", help="A field of your index to search. May be repeated."),
    ],
    to: To = None,
) -> None:
    """Print a text as one weighted query clause for your own Elasticsearch or OpenSearch index."""
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers import translating

    clause = translating.translate(Folder(index).open(), source, to, text, fields)
    print(json.dumps(clause, ensure_ascii=False))


@with_credentials
def enrich(
    index: IndexPath,
    credentials: Credentials,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and count, but write nothing.")] = False,
    remove: Annotated[
        bool, Option("--remove", help="Take the fields out again, and stop `cst update` from writing them.")
    ] = False,
) -> None:
    """Write cst.likely_words and cst.related into the documents of the sources' own indices."""
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers import syncing

    with terminal.workers(None) as workers:
        done = syncing.enrich(Folder(index), credentials, workers, dry_run, remove)
    verb = f"{'would be ' if dry_run else ''}{'cleared' if remove else 'written'}"
    terminal.note("\n".join(enrichment_summary(done, verb)))


def enrichment_summary(done: "Iterable[Enriched]", verb: str = "written") -> list[str]:
    return [
        f"{each.source}: {each.written:,} of {each.documents:,} documents {verb} in {each.index}."
        + (f" {each.skipped:,} kept changing, and wait for the next run." if each.skipped else "")
        for each in done
    ]
