"""The Python API's jobs: they write an index folder, or publish it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cst_indexer.building import update as nightly
from cst_indexer.building.build import build as build_index
from cst_indexer.building.inputs import Inputs, LinkData, SourceData, link_tables, named_sources
from cst_indexer.cluster import local_workers, worker_pool
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder
from cst_indexer.model import Settings
from cst_indexer.reading import Columns
from cst_indexer.servers import publishing, syncing
from cst_indexer.servers.address import FROM_THE_ENVIRONMENT, Credentials, Server
from cst_indexer.servers.enriching import Enriched
from cst_search.index import Index, open


def build(
    sources: SourceData,
    links: LinkData = None,
    *,
    path: str | Path,
    id_column: str | Sequence[str] | None = None,
    title_column: str | Sequence[str] | None = None,
    text_column: str | Sequence[str] | None = None,
    links_column: str | Sequence[str] | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    topics: int | None = None,
    same: str | None = None,
    encoder: str | None = None,
    relation: str | None = None,
    ignore_column: str | Sequence[str] = (),
    paper: bool = False,
    own_ratio: float | None = None,
    seed: int = 0,
    credentials: Credentials = FROM_THE_ENVIRONMENT,
    threads: int | None = None,
    cluster: str | None = None,
) -> Index:
    """Train on two or more sources and the links known between them, and write an index folder.

    A source is a path, an iterable of dicts, a data frame or the URL of an index. `links` is one of the
    first three, a list of id pairs, or a list of paths.
    """
    named = Columns(id_column, title_column, text_column, links_column)
    if columns and named != Columns():
        raise InputError("Name the columns either in `columns` or by `id_column` and its like, not both.")
    settings = Settings.chosen(
        same, encoder, relation, ignore_column, topics=topics, paper=paper, seed=seed, own_ratio=own_ratio
    )
    with worker_pool(threads, cluster) as workers:
        inputs = Inputs.given(sources, links, columns or named, encoding=encoding, credentials=credentials)
        build_index(
            Folder(Path(path)), lambda draft: inputs.read(workers, same, draft=draft), settings, workers
        )
    return open(path, threads=threads)


def update(
    path: str | Path,
    sources: SourceData = (),
    links: LinkData = None,
    *,
    retrain: bool = False,
    force: bool = False,
    encoding: str | None = None,
    credentials: Credentials = FROM_THE_ENVIRONMENT,
    threads: int | None = None,
    cluster: str | None = None,
) -> syncing.Synced:
    """The nightly job. An index that was not built from files needs all its sources and links again."""
    request = nightly.Request(
        retrain, force, named_sources(sources, credentials), link_tables(links), credentials, encoding
    )
    with worker_pool(threads, cluster) as workers:
        return syncing.update(Folder(Path(path)), request, workers)


def updates(
    path: str | Path,
    *,
    every: float,
    credentials: Credentials = FROM_THE_ENVIRONMENT,
    threads: int | None = None,
) -> Iterator[syncing.Synced | CstError | OSError]:
    """Run `update` every so many seconds while you iterate. Yields what each run did, or why it failed."""
    request = nightly.Request(credentials=credentials)
    return syncing.updates(Folder(Path(path)), request, local_workers(threads), every)


def enrich(
    path: str | Path,
    *,
    dry_run: bool = False,
    remove: bool = False,
    credentials: Credentials = FROM_THE_ENVIRONMENT,
) -> tuple[Enriched, ...]:
    """Write `cst.likely_words` and `cst.related` into the sources' own indices. `update` keeps them there."""
    return syncing.enrich(Folder(Path(path)), credentials, local_workers(None), dry_run, remove)


def publish(
    path: str | Path, server: Server, *, shards: int = 1, replicas: int | None = None
) -> publishing.Published:
    """Load the live version into a server and give it the alias. `update` keeps it there."""
    return publishing.publish(Folder(Path(path)), server, local_workers(None), shards, replicas)


def rollback(path: str | Path, *, credentials: Credentials = FROM_THE_ENVIRONMENT) -> str:
    """Return the folder and its aliases to the previous version, and give that version's name."""
    return syncing.rollback(Folder(Path(path)), local_workers(None), credentials)
