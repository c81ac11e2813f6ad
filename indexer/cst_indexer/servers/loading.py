"""Filling a new index on a server, and checking it before anyone searches it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import orjson

from cst_core.workers import ONE_THREAD, Workers, blocks, one_blas_thread
from cst_indexer.errors import CstError
from cst_indexer.servers import layout
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generation, Generations
from cst_indexer.servers.publications import Sharding
from cst_indexer.servers.queries import QueryBuilder
from cst_indexer.servers.records import Records
from cst_indexer.servers.store import answers
from cst_indexer.snapshot import Snapshot

_BATCH = 256
_BULK_BYTES = 8 * 2**20
_MOST_SENDERS = 8  # more would only fill a server's write queue
JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE

_SAMPLES, _SAMPLE_K = 5, 10  # per score and direction
_TOLERANCE = 2e-3
_LEAST_APPROXIMATE_RECALL = 0.5  # low enough that bad luck with five queries does not stop a nightly job


def load(generations: Generations, snapshot: Snapshot, sharding: Sharding, workers: Workers) -> Generation:
    """A complete, checked index that is not live yet."""
    connection, generation = generations.connection, create(generations, snapshot, sharding)
    try:
        _fill(connection, generation, snapshot, workers)
        connection.request("POST", f"/{generation.index}/_refresh")
        # Read-only, since an edited document would lose the vectors that `_source` leaves out.
        settings = {"refresh_interval": None, "blocks.write": True}
        connection.request("PUT", f"/{generation.index}/_settings", {"index": settings})
        _check_counts(connection, generation, snapshot)
        workers.map(
            partial(_check_scores, connection, generation, snapshot), all_scorers(snapshot), "Checking"
        )
    except BaseException as failure:
        with suppress(CstError):  # what cannot be removed now is removed by the next run
            generations.abandon(generation)
            generations.sweep()
        if isinstance(failure, Refused) and failure.kind == "index_not_found_exception":
            raise CstError(f"Another job is publishing to {generations.alias}, and has taken over.") from None
        raise
    return generation


def create(generations: Generations, snapshot: Snapshot, sharding: Sharding) -> Generation:
    dialect, vectors = generations.connection.dialect, layout.vector_fields(snapshot)
    fields = 1000 + 2 * sum(len(source.fields) for source in snapshot.sources) + 2 * len(vectors)
    settings: Json = {
        "number_of_shards": sharding.shards,
        "refresh_interval": -1,
        "mapping.total_fields.limit": fields,
    }
    if sharding.replicas is None:
        settings["auto_expand_replicas"] = "0-1"
    else:
        settings["number_of_replicas"] = sharding.replicas
    mappings = layout.mappings(snapshot, vectors, dialect)
    return generations.create(snapshot.version, vectors, settings | dialect.settings, mappings)


def _fill(connection: Connection, generation: Generation, snapshot: Snapshot, workers: Workers) -> None:
    def send(batch: tuple[Records, slice]) -> None:
        for lines in _bulks(batch[0][batch[1]]):
            # Writing through an alias: a bulk to a deleted index would silently make a new one.
            connection.each(
                f"/{generation.loading_alias}/_bulk",
                lines,
                lambda answer: [item["index"] for item in answer["items"]],
                lambda item: f"the document {item['_id']}",
                require_alias="true",
                filter_path="items.*._id,items.*.status,items.*.error",
            )

    sources = [Records(snapshot, number, generation.vectors) for number in range(len(snapshot.sources))]
    batches = [(records, rows) for records in sources for rows in blocks(len(records.source), _BATCH)]
    # A sender mostly waits for the server, so there are more of them than threads.
    senders = Workers(min(2 * workers.threads, _MOST_SENDERS), workers.progress)
    with one_blas_thread():
        senders.map(send, batches, "Publishing")


def _bulks(documents: list[Json]) -> Iterator[list[bytes]]:
    lines: list[bytes] = []
    size = 0
    for document in documents:
        action = {"index": {"_id": f"{document['source']}:{document['id']}"}}
        line = orjson.dumps(action, option=JSON) + orjson.dumps(document, option=JSON)
        if lines and size + len(line) > _BULK_BYTES:
            yield lines
            lines, size = [], 0
        lines.append(line)
        size += len(line)
    yield lines


def _check_counts(connection: Connection, generation: Generation, snapshot: Snapshot) -> None:
    targets = {scorer.key: len(scorer.target) for scorer in all_scorers(snapshot)}
    counts = [
        ("documents", "id", sum(map(len, snapshot.sources))),
        *((f"vectors in {field.path}", field.path, targets[field.key]) for field in generation.vectors),
    ]
    for things, field, sent in counts:
        held = connection.request(
            "POST", f"/{generation.index}/_count", {"query": {"exists": {"field": field}}}
        )["count"]
        if held != sent:
            raise CstError(f"{connection.server.url} holds {held:,} of the {sent:,} {things} that were sent.")


def _check_scores(connection: Connection, generation: Generation, snapshot: Snapshot, scorer: Scorer) -> None:
    """The server's own scores must be the folder's, and its hits as good as the folder's."""
    askable = np.flatnonzero(scorer.askable)
    if not len(askable):
        return
    queries = scorer.by_id(askable[:: -(-len(askable) // _SAMPLES)])
    builder = QueryBuilder(connection.dialect, generation, snapshot, scorer, ())
    theirs = answers(connection, builder.requests(queries, _SAMPLE_K), _SAMPLE_K)
    ours = LocalStore(snapshot).top(scorer, queries, _SAMPLE_K, (), ONE_THREAD)
    found = np.nonzero(theirs.rows >= 0)
    scores = theirs.scores - np.float32(scorer.offset)
    alike = np.allclose(
        scores[found], pair_scores(queries, scorer.targets, found[0], theirs.rows[found]), 1e-4, _TOLERANCE
    )
    recall = np.mean(scores >= ours.scores[:, -1:] - 10 * _TOLERANCE)
    counted = np.array_equal(theirs.rows >= 0, ours.rows >= 0)
    if not (
        alike and counted and recall >= (1 if builder.is_exact(_SAMPLE_K) else _LEAST_APPROXIMATE_RECALL)
    ):
        raise CstError(
            f"{connection.server.url} does not give the {scorer.score} scores from {scorer.source.name} to "
            f"{scorer.target.name} that the index folder gives. Does an index template or a pipeline change "
            f"{generation.index}?"
        )
