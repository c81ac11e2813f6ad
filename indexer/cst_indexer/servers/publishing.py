"""`cst publish`, and moving the aliases and the folder to another version together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.errors import CstError, InputError
from cst_indexer.folder.versions import Folder, Writer
from cst_indexer.servers.address import Credentials, Server
from cst_indexer.servers.connection import Connection
from cst_indexer.servers.differences import Difference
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
    sent: int = 0  # documents that were written or deleted in place

    def __str__(self) -> str:
        if self.sent and not self.moved:
            return f"On {self.url}, {self.sent:,} of the documents in {self.alias} were brought up to date."
        return f"On {self.url}, the alias {self.alias} now names {self.index}."


class Publisher:
    """An alias that follows an index folder. Making one clears away what a killed job left there."""

    def __init__(self, connection: Connection, sharding: Sharding) -> None:
        self.generations, self.sharding = Generations(connection), sharding
        self.generations.check_alias_is_ours()
        self.generations.abandon_all()
        self.generations.sweep()
        self.live = self.first = self.generations.live()

    def return_to(self, snapshot: Snapshot, workers: Workers = ONE_THREAD) -> None:
        """Undo what a job did that failed, or was killed, before it moved the folder's pointer."""
        self.live = self.generations.live()
        if generation := self.generations.holding(snapshot):
            self._move(generation)
        elif self.live and self.live == self.generations.following(snapshot):
            Difference(self.generations, self.live, snapshot, workers).send()

    @contextmanager
    def staged(
        self, snapshot: Snapshot, workers: Workers, anew: bool = False
    ) -> Iterator[Generation | Difference]:
        """An index with this version, or what the live one lacks of it.

        Whatever is neither live nor previous afterwards is deleted.
        """
        ready = None if anew else self.generations.holding(snapshot) or self._difference(snapshot, workers)
        loaded = None
        try:
            yield ready or (loaded := load(self.generations, snapshot, self.sharding, workers))
        finally:
            with suppress(CstError):  # the next run sweeps too
                if loaded:
                    self.generations.abandon(loaded)
                self.generations.sweep()

    def _difference(self, snapshot: Snapshot, workers: Workers) -> Difference | None:
        live = self.generations.live()
        if not (live and Difference.can_be_sent(self.generations, live, snapshot)):
            return None
        difference = Difference(self.generations, live, snapshot, workers)
        return difference if difference.is_small else None

    @contextmanager
    def serving(self, staged: Generation | Difference, folder: Folder) -> Iterator[Published]:
        """Move the alias, or send the difference; and undo that if it, or what follows, fails."""
        before, server = self.live, self.generations.connection.server
        generation, sent = (staged.generation, staged.size) if isinstance(staged, Difference) else (staged, 0)
        try:
            if isinstance(staged, Difference):
                staged.send()
            self._move(generation)
            yield Published(server.url, server.alias, generation.index, generation != self.first, sent)
        except BaseException:
            with suppress(CstError):  # as does the next run
                if isinstance(staged, Difference):
                    self.return_to(folder.open(), staged.workers)
                elif self.generations.live() == generation:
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
            publisher.serving(generation, folder) as published,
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
        publisher.return_to(folder.open())
    return publishers


def go_live(
    writer: Writer, snapshot: Snapshot, publishers: Sequence[Publisher], workers: Workers
) -> tuple[Published, ...]:
    """Load every new index first, then change what the aliases serve, then the folder: all, or none."""
    with ExitStack() as stack:
        staged = [stack.enter_context(publisher.staged(snapshot, workers)) for publisher in publishers]
        published = [
            stack.enter_context(publisher.serving(each, writer.folder))
            for publisher, each in zip(publishers, staged, strict=True)
        ]
        if writer.folder.live() != snapshot.version:
            writer.activate(snapshot.version)
    return tuple(published)
