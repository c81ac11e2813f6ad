"""`cst update` and `cst rollback`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cst_indexer.servers.address import Credentials
from cst_search import terminal
from cst_search.commands.options import ClusterAddress, Encoding, IndexPath, Threads
from cst_search.commands.servers import with_credentials

if TYPE_CHECKING:
    from cst_indexer.building.update import Update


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
    threads: Threads = None,
    cluster: ClusterAddress = None,
) -> None:
    """Read the inputs again, take in what has changed, and publish again: the nightly job."""
    from cst_indexer.building import update as job
    from cst_indexer.folder.versions import Folder

    request = job.Request(retrain, force, links=links or (), credentials=credentials, encoding=encoding)
    with terminal.workers(threads, cluster) as workers:
        done = job.update(Folder(index), request, workers)
    terminal.note("\n".join(_summary(done)))
    if as_json:
        print(json.dumps(asdict(done)))


def _summary(done: "Update") -> list[str]:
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
    lines += [str(published) for published in done.published if published.moved]
    if done.retrain_due:
        lines.append("Much has changed since the model was trained. Run `cst update --retrain`.")
    return lines


@with_credentials
def rollback(index: IndexPath, credentials: Credentials, threads: Threads = None) -> None:
    """Return the folder, and the aliases that it is published to, to the previous version."""
    from cst_indexer.building import update as job
    from cst_indexer.folder.versions import Folder

    with terminal.workers(threads) as workers:
        version = job.rollback(Folder(index), workers, credentials)
    terminal.note(
        f"Version {version} is live again. The next `cst update` reads the inputs as they are then."
    )
