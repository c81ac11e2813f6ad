"""Bringing the live index to another version of the same model, by sending only what differs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints
from cst_core.workers import Workers, blocks, one_blas_thread
from cst_indexer.errors import CstError
from cst_indexer.limits import MAX_K
from cst_indexer.servers import layout
from cst_indexer.servers.generations import Generation, Generations, model_of
from cst_indexer.servers.loading import IndexWriter, check, unless_overtaken
from cst_indexer.servers.records import ServerDocuments
from cst_indexer.servers.source_index import digest_of
from cst_indexer.servers.store import complete_hits
from cst_indexer.snapshot import Snapshot

_BATCH = 1024
_MOST_CHANGED = 0.25  # of the documents. Beyond it, a new index costs little more and is free of deletions


@dataclass(frozen=True)
class _SourceDifference:
    documents: ServerDocuments
    digests: dict[str, int]  # by id, as they should be
    stale: Ints  # rows
    gone: list[str]  # ids
    changed: int  # documents that are new, changed or gone themselves


class Difference:
    """It is read from the server's own documents, so it also mends what a killed job left."""

    def __init__(
        self, generations: Generations, live: Generation, snapshot: Snapshot, workers: Workers
    ) -> None:
        self.generations, self.generation, self.snapshot, self.workers = generations, live, snapshot, workers
        self._writer = IndexWriter(generations.connection, live, workers)
        if not live.version:
            self._writer.refresh()  # a search would not show what that job wrote
        self._sources = [
            self._of(ServerDocuments(snapshot, number)) for number in range(len(snapshot.sources))
        ]

    @staticmethod
    def can_be_sent(generations: Generations, live: Generation, snapshot: Snapshot) -> bool:
        mapping = digest_of(layout.mappings(snapshot, generations.connection.dialect)).hex()
        return (live.model, live.mapping) == (model_of(snapshot), mapping)

    @property
    def size(self) -> int:
        return sum(len(each.stale) + len(each.gone) for each in self._sources)

    @property
    def is_small(self) -> bool:
        changed = sum(each.changed for each in self._sources)
        return changed <= _MOST_CHANGED * sum(map(len, self.snapshot.sources))

    def send(self) -> None:
        connection = self.generations.connection
        with (
            unless_overtaken(self.generations),
            self.generations.updating(self.generation, self.snapshot.version),
        ):
            for each in self._sources:
                self._writer.write(each.documents, each.stale)
                self._writer.delete(each.documents.source.name, each.gone)
            self._writer.refresh()
            for each in self._sources:
                name = each.documents.source.name
                if {document: digest for document, _, digest in self._held(name)} != each.digests:
                    raise CstError(
                        f"{connection.server.url} does not hold the documents of {name} that were sent."
                    )
            check(connection, self.generation, self.snapshot, self.workers)

    def _of(self, documents: ServerDocuments) -> _SourceDifference:
        source, rows = documents.source, np.arange(len(documents.source), dtype=np.int32)

        def digests_of(part: slice) -> list[tuple[str, int]]:
            return [(outline["id"], outline["digest"]) for outline in documents.outlines(rows[part])]

        with one_blas_thread():
            parts = self.workers.map(digests_of, blocks(len(rows), _BATCH), f"Comparing {source.name}")
        digests = dict(pair for part in parts for pair in part)
        held = {document: (number, digest) for document, number, digest in self._held(source.name)}
        numbers, theirs = np.array([held.get(document, (-1, 0)) for document in digests], np.int64).T
        gone = [document for document in held if document not in digests]
        changed = int(np.count_nonzero(numbers != source.documents.numbers)) + len(gone)
        return _SourceDifference(documents, digests, rows[theirs != [*digests.values()]], gone, changed)

    def _held(self, source: str) -> Iterator[tuple[str, int, int]]:
        """The id, number and digest of each of a source's documents on the server."""
        connection = self.generations.connection
        body = {
            "query": {"term": {"source": source}},
            "sort": ["id", "number", "digest"],
            "size": MAX_K,
            "stored_fields": "_none_",
            "track_total_hits": False,
        }
        while hits := complete_hits(
            connection, connection.request("POST", f"/{self.generation.index}/_search", body)
        ):
            yield from (hit["sort"] for hit in hits)
            body["search_after"] = hits[-1]["sort"]
