"""A server as a store."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import orjson

from cst_core.retrieval.top import Top
from cst_core.workers import Workers, blocks
from cst_indexer.errors import CstError
from cst_indexer.limits import MAX_K
from cst_indexer.servers.address import Server
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generation, Generations
from cst_indexer.servers.queries import QueryBuilder, Request
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition
from cst_indexer.stores.spaces import folder_store

_QUERIES_AT_ONCE = 16
_SPARE = 10  # asked for beyond k, since a server's rounding may order near ties otherwise
_ALL_SHARDS = {"allow_partial_search_results": False}
_ROWS_ONLY = {"_source": False, "stored_fields": "_none_", "docvalue_fields": ["row"]}


class ServerStore:
    """Searches the index that holds this very version, wherever the alias has moved since."""

    def __init__(self, server: Server, snapshot: Snapshot) -> None:
        self.connection, self.snapshot = Connection(server), snapshot
        self.generation = self._find()

    def request(self, scorer: Scorer, query: Vectors, k: int, conditions: Sequence[Condition]) -> Request:
        """The search for one query, for a front-end to extend and send."""
        self.generation = self._find()  # nothing else would tell us that the index has been replaced
        return self._builder(scorer, conditions).requests(query, k)[0]

    def top(
        self, scorer: Scorer, queries: Vectors, k: int, conditions: Sequence[Condition], workers: Workers
    ) -> Top:
        def search(rows: slice) -> Top:
            asked = queries[rows]
            found = self._candidates(scorer, asked, min(k + _SPARE, MAX_K), conditions)
            numbers, places = np.nonzero(found.rows >= 0)
            # Summing again here gives the very digits, and so the ties, that the folder gives.
            return rescore(asked, scorer.targets, numbers, found.rows[numbers, places], k)

        return Top.stack(workers.map(search, blocks(len(queries), _QUERIES_AT_ONCE)), k)

    def _candidates(self, scorer: Scorer, queries: Vectors, k: int, conditions: Sequence[Condition]) -> Top:
        while True:
            builder = self._builder(scorer, conditions)
            try:
                return answers(self.connection, builder.requests(queries, k), k)
            except (Refused, Incomplete):
                self.generation = self._find()
                if self.generation.index == builder.index:  # else the version was published again meanwhile
                    raise

    def _builder(self, scorer: Scorer, conditions: Sequence[Condition]) -> QueryBuilder:
        return QueryBuilder(self.connection.dialect, self.generation, self.snapshot, scorer, conditions)

    def _find(self) -> Generation:
        generations, version = Generations(self.connection), self.snapshot.version
        if generation := generations.holding(version):
            return generation
        live = generations.live()
        held = f"holds version {live.version}" if live else "has not been published"
        raise CstError(
            f"{generations.alias} on {self.connection.server.url} {held}, and this index folder is at "
            f"version {version}. Run `cst publish`, or use the folder that was published."
        )


class Incomplete(CstError):
    """Some shards did not answer, so hits may be missing."""


def store_for(snapshot: Snapshot, server: Server | None) -> Store:
    return ServerStore(server, snapshot) if server else folder_store


def answers(connection: Connection, requests: Sequence[Request], k: int) -> Top:
    """The hits, with the scores that the server gave them."""
    lines = [
        b"%b\n%b\n"
        % (orjson.dumps({"index": request.index} | _ALL_SHARDS), orjson.dumps(request.body | _ROWS_ONLY))
        for request in requests
    ]
    results = connection.each("/_msearch", lines, lambda answer: answer["responses"], lambda _: "a search")
    top = Top(np.full((len(requests), k), -1, np.int32), np.full((len(requests), k), -np.inf, np.float32))
    for number, (request, result) in enumerate(zip(requests, results, strict=True)):
        hits = _hits(connection, result)
        top.rows[number, : len(hits)] = [hit["fields"]["row"][0] for hit in hits]
        top.scores[number, : len(hits)] = [hit["_score"] - request.shift for hit in hits]
    return top


def _hits(connection: Connection, result: Json) -> list[Json]:
    shards = result["_shards"]
    if result["timed_out"] or shards["successful"] < shards["total"]:
        raise Incomplete(
            f"{connection.server.url} did not finish a search on all {shards['total']} shards, so hits would "
            "be missing. Check the cluster's health."
        )
    return result["hits"]["hits"]
