"""`cst update` and `cst rollback`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cst_indexer.servers.address import Credentials
from cst_search import terminal
from cst_search.commands.options import ClusterAddress, Encoding, IndexPath, Threads
from cst_search.commands.own_index import enrichment_summary
from cst_search.commands.servers import with_credentials

if TYPE_CHECKING:
    from cst_indexer.servers.syncing import Synced


@with_credentials
def update(
    index: IndexPath,
    credentials: Credentials,
    retrain: Annotated[bool, Option("--retrain", help="Train a new model too.")] = False,
    force: Annotated[
        bool, Option("--force", help="Go on although a source has shrunk or quality has dropped.")
    ] = False,
    links: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Read this links file too, from now on. May be repeated."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a summary as JSON.")] = False,
    encoding: Encoding = None,
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Stay running, and start again this often.")
    ] = None,
    threads: Threads = None,
    cluster: ClusterAddress = None,
) -> None:
    """Read the inputs again, take in what has changed, and publish again: the nightly job."""
    from cst_indexer.building.update import Request
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers import syncing

    request = Request(retrain, force, links=links or (), credentials=credentials, encoding=encoding)
    with terminal.workers(threads, cluster) as workers:
        outcomes = (
            [syncing.update(Folder(index), request, workers)]
            if every is None
            else syncing.updates(Folder(index), request, workers, every)
        )
        healthy = False
        for done in outcomes:
            if isinstance(done, Exception):
                terminal.note(f"Error: {done}", style="red")
            elif not (healthy and _did_nothing(done)):
                terminal.note("\n".join(_summary(done)))
                if as_json:
                    print(json.dumps(asdict(done)), flush=True)
            healthy = not isinstance(done, Exception)


def _did_nothing(done: "Synced") -> bool:
    moved = any(each.moved or each.sent for each in done.published)
    return not (done.updated or moved or any(each.written for each in done.enriched))


def _summary(done: "Synced") -> list[str]:
    lines = [*done.notes]
    if done.updated:
        lines += [
            f"{name}: {change.added:,} added, {change.changed:,} changed, {change.deleted:,} deleted."
            for name, change in done.sources.items()
        ]
        model = "a new model" if done.retrained else "the same model"
        lines.append(f"Version {done.version} is live, with {done.links:,} known links and {model}.")
    else:
        lines.append(f"Nothing has changed. Version {done.version} stays live.")
    lines += [str(published) for published in done.published if published.moved or published.sent]
    lines += enrichment_summary(each for each in done.enriched if each.written or each.skipped)
    if done.retrain_due:
        lines.append("Much has changed since the model was trained. Run `cst update --retrain`.")
    return lines


@with_credentials
def rollback(index: IndexPath, credentials: Credentials, threads: Threads = None) -> None:
    """Return the folder, and the aliases that it is published to, to the previous version."""
    from cst_indexer.folder.versions import Folder
    from cst_indexer.servers import syncing

    with terminal.workers(threads) as workers:
        version = syncing.rollback(Folder(index), workers, credentials)
    terminal.note(
        f"Version {version} is live again. The next `cst update` reads the inputs as they are then."
    )
