"""The Python API's jobs: they write an index folder, or publish it."""

from dataclasses import replace
from pathlib import Path

from cst_indexer.building import update as nightly
from cst_indexer.building.build import build as build_index
from cst_indexer.building.inputs import Inputs, LinkData, SourceData, link_tables, named_sources
from cst_indexer.cluster import hire, local_workers
from cst_indexer.folder.versions import Folder
from cst_indexer.model import Settings
from cst_indexer.reading import Columns
from cst_indexer.servers import publishing
from cst_indexer.servers.address import Credentials, Server
from cst_search.index import Index, open

_FROM_THE_ENVIRONMENT = Credentials()


def build(
    sources: SourceData,
    links: LinkData = None,
    *,
    path: str | Path,
    columns: Columns | None = None,
    encoding: str | None = None,
    topics: int | None = None,
    same: str | None = None,
    encoder: str | None = None,
    paper: bool = False,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
) -> Index:
    """Train on two or more sources and the links known between them, and write an index folder.

    A source is a path, an iterable of dicts or a data frame. `links` is one of these, a list of id pairs,
    or a list of paths.
    """
    settings = Settings.chosen(same, encoder, topics=topics, paper=paper, seed=seed)
    with hire(threads, cluster) as workers:
        collection = Inputs.given(sources, links, columns, encoding=encoding).read(workers, same)
        build_index(Folder(Path(path)), collection, settings, workers)
    return replace(open(path, threads=threads), notes=collection.notes)


def update(
    path: str | Path,
    sources: SourceData = (),
    links: LinkData = None,
    *,
    retrain: bool = False,
    force: bool = False,
    encoding: str | None = None,
    credentials: Credentials = _FROM_THE_ENVIRONMENT,
    threads: int | None = None,
    cluster: str | None = None,
) -> nightly.Update:
    """The nightly job. An index that was not built from files needs all its sources and links again."""
    request = nightly.Request(
        retrain, force, named_sources(sources), link_tables(links), credentials, encoding
    )
    with hire(threads, cluster) as workers:
        return nightly.update(Folder(Path(path)), request, workers)


def publish(
    path: str | Path, server: Server, *, shards: int = 1, replicas: int | None = None
) -> publishing.Published:
    """Load the live version into a server and give it the alias. `update` keeps it there."""
    return publishing.publish(Folder(Path(path)), server, local_workers(None), shards, replicas)


def rollback(path: str | Path, *, credentials: Credentials = _FROM_THE_ENVIRONMENT) -> str:
    """Return the folder and its aliases to the previous version, and give that version's name."""
    return nightly.rollback(Folder(Path(path)), local_workers(None), credentials)
