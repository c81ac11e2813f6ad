"""`cst publish`, and moving the aliases and the folder to another version together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from cst_core.workers import Workers
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.catalogue import Catalogue, Edition
from cst_indexer.servers.connection import Connection
from cst_indexer.servers.loading import load
from cst_indexer.servers.publications import Publication, Sharding, remember, remembered
from cst_indexer.snapshot import Snapshot


@dataclass(frozen=True)
class Published:
    url: str
    alias: str
    index: str  # that the alias names now
    moved: bool  # whether it named another before

    def __str__(self) -> str:
        return f"On {self.url}, the alias {self.alias} now names {self.index}."


class Site:
    """An alias that follows an index folder. Making one clears away what a killed job left there."""

    def __init__(self, connection: Connection, sharding: Sharding) -> None:
        self.catalogue, self.sharding = Catalogue(connection), sharding
        self.catalogue.check_alias_is_ours()
        self.catalogue.abandon_all()
        self.catalogue.sweep()
        self.live = self.first = self.catalogue.live()

    def return_to(self, version: str) -> None:
        """Undo the swap of a job that was killed before it moved the folder's pointer."""
        if edition := self.catalogue.holding(version):
            self._move(edition)

    @contextmanager
    def staged(self, snapshot: Snapshot, workers: Workers, anew: bool = False) -> Iterator[Edition]:
        """An index with this version. Whatever is neither live nor previous afterwards is deleted."""
        held = None if anew else self.catalogue.holding(snapshot.version)
        edition = held or load(self.catalogue, snapshot, self.sharding, workers)
        try:
            yield edition
        finally:
            with suppress(CstError):  # the next run sweeps too
                if not held:
                    self.catalogue.abandon(edition)
                self.catalogue.sweep()

    @contextmanager
    def serving(self, edition: Edition) -> Iterator[Published]:
        """Move the alias, and move it back if what follows fails."""
        before = self.live
        try:
            self._move(edition)
            server, moved = self.catalogue.connection.server, edition != self.first
            yield Published(server.url, server.alias, edition.index, moved)
        except BaseException:
            with suppress(CstError):  # as does the next run
                if self.catalogue.live() == edition:
                    self.live = edition
                    self._move(before)
            raise

    def _move(self, edition: Edition | None) -> None:
        if edition != self.live:
            self.catalogue.make_live(edition, replacing=self.live)
            self.live = edition


def publish(
    folder: Folder, server: Server, workers: Workers, shards: int = 1, replicas: int | None = None
) -> Published:
    """Load the live version into a new index, check it, give it the alias, and note this for `update`."""
    sharding = Sharding(shards, replicas)
    folder.live()
    with folder.writer():
        snapshot, others = folder.open(), [each for each in remembered(folder) if each.server != server]
        connection = Connection(server)
        site = Site(connection, sharding)
        with site.staged(snapshot, workers, anew=True) as edition, site.serving(edition) as published:
            remember(folder, [*others, Publication.through(connection, sharding)])
    return published


def forget(folder: Folder, server: Server) -> None:
    """Stop `update` from publishing there. The server is not touched."""
    folder.live()
    with folder.writer():
        publications = remembered(folder)
        if server not in [each.server for each in publications]:
            places = ", ".join(f"{each.server.alias} on {each.server.url}" for each in publications)
            raise InputError(
                f"{folder.path} is not published there. It is published to: {places or 'nothing'}."
            )
        remember(folder, [each for each in publications if each.server != server])


def sites_of(folder: Folder, credentials: Credentials) -> list[Site]:
    """Where the folder has been published. The caller holds the writer's lock."""
    sites = [Site(each.connect(credentials), each.sharding) for each in remembered(folder)]
    for site in sites:
        site.return_to(folder.live())
    return sites


def go_live(
    writer: Writer, snapshot: Snapshot, sites: Sequence[Site], workers: Workers
) -> tuple[Published, ...]:
    """Load every server first, then move the aliases, then the folder's pointer: all of them, or none."""
    with ExitStack() as stack:
        editions = [stack.enter_context(site.staged(snapshot, workers)) for site in sites]
        published = [
            stack.enter_context(site.serving(each)) for site, each in zip(sites, editions, strict=True)
        ]
        if writer.folder.live() != snapshot.version:
            writer.activate(snapshot.version)
    return tuple(published)
