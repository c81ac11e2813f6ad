"""Filling a new index on a server, and checking it before anyone searches it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import orjson

from cst_core.arrays import Ints
from cst_core.retrieval.store import Scope
from cst_core.workers import Workers, blocks, one_blas_thread
from cst_indexer.errors import CstError
from cst_indexer.rankers import SCORES, Ranker, ranker_for
from cst_indexer.servers import layout
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generation, Generations
from cst_indexer.servers.publications import Sharding
from cst_indexer.servers.queries import QueryBuilder
from cst_indexer.servers.records import ServerDocuments, server_id
from cst_indexer.servers.store import NumberedRows, answers
from cst_indexer.snapshot import Snapshot

_BATCH = 256
_BULK_BYTES = 8 * 2**20
_MOST_SENDERS = 8  # more would only fill a server's write queue
JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE

_SAMPLES, _SAMPLE_K = 5, 10  # per score and direction
_TOLERANCE = 2e-3
_LEAST_APPROXIMATE_RECALL = 0.5  # low enough that bad luck with five queries does not stop a nightly job


class IndexWriter:
    """Writes to an index that has its loading alias. Searches see the changes after `refresh`."""

    def __init__(self, connection: Connection, generation: Generation, workers: Workers) -> None:
        self.connection, self.generation = connection, generation
        # A sender mostly waits for the server, so there are more of them than threads.
        self.senders = Workers(min(2 * workers.threads, _MOST_SENDERS), workers.progress)

    def write(self, documents: ServerDocuments, rows: Ints) -> None:
        def send(part: slice) -> None:
            self._send(
                _line({"index": {"_id": server_id(each["source"], each["id"])}}) + _line(each)
                for each in documents.whole(rows[part])
            )

        with one_blas_thread():
            self.senders.map(send, blocks(len(rows), _BATCH), f"Publishing {documents.source.name}")

    def delete(self, source: str, ids: Sequence[str]) -> None:
        self._send(_line({"delete": {"_id": server_id(source, each)}}) for each in ids)

    def refresh(self) -> None:
        self.connection.request("POST", f"/{self.generation.index}/_refresh")

    def _send(self, actions: Iterable[bytes]) -> None:
        for lines in _bulks(actions):
            # Writing through an alias: a bulk to a deleted index would silently make a new one.
            self.connection.each(
                f"/{self.generation.loading_alias}/_bulk",
                lines,
                lambda answer: [result for item in answer["items"] for result in item.values()],
                lambda item: f"the document {item['_id']}",
                require_alias="true",
                filter_path="items.*._id,items.*.status,items.*.error",
            )


def _line(content: Json) -> bytes:
    return orjson.dumps(content, option=JSON)


def _bulks(actions: Iterable[bytes]) -> Iterator[list[bytes]]:
    lines: list[bytes] = []
    size = 0
    for line in actions:
        if lines and size + len(line) > _BULK_BYTES:
            yield lines
            lines, size = [], 0
        lines.append(line)
        size += len(line)
    yield lines


@contextmanager
def unless_overtaken(generations: Generations) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.kind == "index_not_found_exception":
            raise CstError(f"Another job is publishing to {generations.alias}, and has taken over.") from None
        raise


def load(generations: Generations, snapshot: Snapshot, sharding: Sharding, workers: Workers) -> Generation:
    """A complete, checked index that is not live yet."""
    connection, generation = generations.connection, create(generations, snapshot, sharding)
    writer = IndexWriter(connection, generation, workers)
    try:
        with unless_overtaken(generations):
            for number, source in enumerate(snapshot.sources):
                writer.write(ServerDocuments(snapshot, number), np.arange(len(source), dtype=np.int32))
            writer.refresh()
            generations.allow_writes(generation, False)
            check(connection, generation, snapshot, workers)
    except BaseException:
        with suppress(CstError):  # what cannot be removed now is removed by the next run
            generations.abandon(generation)
            generations.sweep()
        raise
    return generation


def create(generations: Generations, snapshot: Snapshot, sharding: Sharding) -> Generation:
    dialect = generations.connection.dialect
    mappings = layout.mappings(snapshot, dialect)
    fields = sum(len(group.get("properties", ())) for group in mappings["properties"].values())
    settings: Json = {
        "number_of_shards": sharding.shards,
        "refresh_interval": -1,  # for good: searches see an update's writes when all of them are there
        "codec": "best_compression",
        "mapping.total_fields.limit": 1000 + 2 * fields,
    }
    if sharding.replicas is None:
        settings["auto_expand_replicas"] = "0-1"
    else:
        settings["number_of_replicas"] = sharding.replicas
    return generations.create(snapshot, settings | layout.SETTINGS | dialect.settings, mappings)


def check(connection: Connection, generation: Generation, snapshot: Snapshot, workers: Workers) -> None:
    _check_counts(connection, generation, snapshot)
    rankers = [
        ranker_for(snapshot, score, source, target, snapshot.settings.same)
        for source, target in snapshot.precomputed
        for score in SCORES
    ]
    workers.map(partial(_check_scores, connection, generation), rankers, "Checking")


def _check_counts(connection: Connection, generation: Generation, snapshot: Snapshot) -> None:
    counts = [
        ("documents", "id", sum(map(len, snapshot.sources))),
        *(
            (f"vectors in vectors.{field.name}", f"vectors.{field.name}", len(space.source))
            for spaces in snapshot.spaces
            for space in spaces.values()
            for field in layout.vector_fields(snapshot, space).values()
            if field.dimensions
        ),
    ]
    for things, field, sent in counts:
        held = connection.request(
            "POST", f"/{generation.index}/_count", {"query": {"exists": {"field": field}}}
        )["count"]
        if held != sent:
            raise CstError(f"{connection.server.url} holds {held:,} of the {sent:,} {things} that were sent.")


def _check_scores(connection: Connection, generation: Generation, ranker: Ranker) -> None:
    """The server's own scores must be the folder's, and its hits as good as the folder's."""
    askable, space = np.flatnonzero(ranker.own_space.eligible).astype(np.int32), ranker.space
    if not len(askable):
        return
    rows, scope = askable[:: -(-len(askable) // _SAMPLES)], Scope(space.eligible)
    queries, builder = (
        ranker.vectors(ranker.by_id(rows)),
        QueryBuilder(connection.dialect, ranker.snapshot, space),
    )
    theirs = answers(
        connection, generation.index, builder.requests(queries, len(rows), _SAMPLE_K, scope), _SAMPLE_K
    )
    ours = ranker.store.top(queries, len(rows), _SAMPLE_K, scope)
    again = space.vectors.score(queries, NumberedRows(space.source)[theirs.rows])
    recall = np.mean(again.scores >= ours.scores[:, -1:] - 10 * _TOLERANCE)
    if not (
        np.allclose(theirs.scores, again.scores, 1e-4, _TOLERANCE)
        and np.array_equal(theirs.rows >= 0, ours.rows >= 0)
        and recall >= (1 if builder.is_exact(_SAMPLE_K, scope) else _LEAST_APPROXIMATE_RECALL)
    ):
        raise CstError(
            f"{connection.server.url} does not give the {ranker.score} scores from {ranker.source.name} to "
            f"{ranker.target.name} that the index folder gives. Does an index template or a pipeline change "
            f"{generation.index}?"
        )
