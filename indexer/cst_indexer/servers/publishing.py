"""`cst publish`, and moving the aliases and the folder to another version together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from cst_core.workers import Workers
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.connection import Connection
from cst_indexer.servers.generations import Generation, Generations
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


class Publisher:
    """An alias that follows an index folder. Making one clears away what a killed job left there."""

    def __init__(self, connection: Connection, sharding: Sharding) -> None:
        self.generations, self.sharding = Generations(connection), sharding
        self.generations.check_alias_is_ours()
        self.generations.abandon_all()
        self.generations.sweep()
        self.live = self.first = self.generations.live()

    def return_to(self, version: str) -> None:
        """Undo the swap of a job that was killed before it moved the folder's pointer."""
        if generation := self.generations.holding(version):
            self._move(generation)

    @contextmanager
    def staged(self, snapshot: Snapshot, workers: Workers, anew: bool = False) -> Iterator[Generation]:
        """An index with this version. Whatever is neither live nor previous afterwards is deleted."""
        held = None if anew else self.generations.holding(snapshot.version)
        generation = held or load(self.generations, snapshot, self.sharding, workers)
        try:
            yield generation
        finally:
            with suppress(CstError):  # the next run sweeps too
                if not held:
                    self.generations.abandon(generation)
                self.generations.sweep()

    @contextmanager
    def serving(self, generation: Generation) -> Iterator[Published]:
        """Move the alias, and move it back if what follows fails."""
        before = self.live
        try:
            self._move(generation)
            server, moved = self.generations.connection.server, generation != self.first
            yield Published(server.url, server.alias, generation.index, moved)
        except BaseException:
            with suppress(CstError):  # as does the next run
                if self.generations.live() == generation:
                    self.live = generation
                    self._move(before)
            raise

    def _move(self, generation: Generation | None) -> None:
        if generation != self.live:
            self.generations.make_live(generation, replacing=self.live)
            self.live = generation


def publish(
    folder: Folder, server: Server, workers: Workers, shards: int = 1, replicas: int | None = None
) -> Published:
    """Load the live version into a new index, check it, give it the alias, and note this for `update`."""
    sharding = Sharding(shards, replicas)
    folder.live()
    with folder.writer():
        snapshot, others = folder.open(), [each for each in remembered(folder) if each.server != server]
        connection = Connection(server)
        publisher = Publisher(connection, sharding)
        with (
            publisher.staged(snapshot, workers, anew=True) as generation,
            publisher.serving(generation) as published,
        ):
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


def sites_of(folder: Folder, credentials: Credentials) -> list[Publisher]:
    """Where the folder has been published. The caller holds the writer's lock."""
    publishers = [Publisher(each.connect(credentials), each.sharding) for each in remembered(folder)]
    for publisher in publishers:
        publisher.return_to(folder.live())
    return publishers


def go_live(
    writer: Writer, snapshot: Snapshot, publishers: Sequence[Publisher], workers: Workers
) -> tuple[Published, ...]:
    """Load every server first, then move the aliases, then the folder's pointer: all of them, or none."""
    with ExitStack() as stack:
        staged = [stack.enter_context(publisher.staged(snapshot, workers)) for publisher in publishers]
        published = [
            stack.enter_context(publisher.serving(each))
            for publisher, each in zip(publishers, staged, strict=True)
        ]
        if writer.folder.live() != snapshot.version:
            writer.activate(snapshot.version)
    return tuple(published)
