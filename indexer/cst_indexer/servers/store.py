"""A server as a store."""

from collections.abc import Sequence

import numpy as np
import orjson

from cst_core.arrays import Ints
from cst_core.retrieval.segments import positions, stack, take
from cst_core.retrieval.store import Scope, Store
from cst_core.retrieval.top import Top
from cst_core.retrieval.vectors import Vectors
from cst_core.workers import blocks
from cst_indexer.errors import CstError
from cst_indexer.limits import MAX_K
from cst_indexer.servers.address import Server
from cst_indexer.servers.connection import Connection, Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generations, model_of
from cst_indexer.servers.queries import QueryBuilder, SearchRequest
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores.approximate import by_block
from cst_indexer.stores.spaces import Space, Stores, folder_store

_QUERIES_AT_ONCE = 16
_SPARE = 10  # asked for beyond k, since a server's rounding may order near ties otherwise
_ALL_SHARDS = {"allow_partial_search_results": False}
_NUMBERS_ONLY = {"_source": False, "stored_fields": "_none_", "docvalue_fields": ["number"]}


class ServerStores:
    """Searches the index that holds this version's model, wherever the alias has moved since."""

    def __init__(self, server: Server, snapshot: Snapshot) -> None:
        self.connection, self.snapshot = Connection(server), snapshot
        self.find()

    def __call__(self, space: Space) -> Store:
        return ServerStore(self, space)

    def find(self) -> str:
        """Look the index up again. It is never named by the alias, which may move on to another model."""
        generations, version = Generations(self.connection), self.snapshot.version
        if generation := generations.holding(self.snapshot) or generations.following(self.snapshot):
            self.index = generation.index
            return self.index
        if not (live := generations.live()):
            held = "has not been published"
        elif live.model != model_of(self.snapshot) and version in live.index:
            held = "was published by another release, whose vectors this one cannot search"
        else:
            held = f"holds version {live.version}" if live.version else "holds another version"
        raise CstError(
            f"{generations.alias} on {self.connection.server.url} {held}, and this index folder is at "
            f"version {version}. Run `cst publish` again, or use the folder that was published."
        )

    def answers(self, requests: Sequence[SearchRequest], k: int) -> Top:
        while True:
            index = self.index
            try:
                return answers(self.connection, index, requests, k)
            except (Refused, Incomplete):
                if self.find() == index:  # else the version was published again meanwhile
                    raise


class ServerStore:
    """The server names candidates. Their scores are summed here, to the very digits that the folder gives."""

    def __init__(self, stores: ServerStores, space: Space) -> None:
        self.stores, self.space, self.rows = stores, space, NumberedRows(space.source)
        self.builder = QueryBuilder(stores.connection.dialect, stores.snapshot, space)

    def top(self, queries: Vectors, count: int, k: int, scope: Scope) -> Top:
        if not (count and scope.allowed.any()):
            return Top.empty(count, k)
        if scope.blocks:
            return by_block(self, queries, count, k, scope)
        wanted, tops = min(int(k) + _SPARE, MAX_K), []
        for part in blocks(count, _QUERIES_AT_ONCE):
            asked = take(queries, np.arange(part.start, part.stop))
            requests = self.builder.requests(asked, part.stop - part.start, wanted, scope)
            rows = self.rows[self.stores.answers(requests, wanted).rows]
            found = self.space.vectors.score(asked, np.where(scope.allowed[rows], rows, np.int32(-1)))
            tops.append(Top.beside([found, Top.empty(len(requests), k)]).best(k))
        return stack(tops)


class NumberedRows:
    """Documents' rows by their numbers. Pads, and the documents of other versions, get -1."""

    def __init__(self, source: Source) -> None:
        numbers = source.documents.numbers
        self._rows = positions(numbers + 1, numbers.max() + 3)

    def __getitem__(self, numbers: Ints) -> Ints:
        return self._rows.take(numbers + 1, mode="clip")


class Incomplete(CstError):
    """Some shards did not answer, so hits may be missing."""


def store_for(snapshot: Snapshot, server: Server | None) -> Stores:
    return ServerStores(server, snapshot) if server else folder_store


def answers(connection: Connection, index: str, requests: Sequence[SearchRequest], k: int) -> Top:
    """The hits by their document numbers, with the scores that the server gave them."""
    header = orjson.dumps({"index": index} | _ALL_SHARDS)
    lines = [b"%b\n%b\n" % (header, orjson.dumps(request.body | _NUMBERS_ONLY)) for request in requests]
    results = connection.each("/_msearch", lines, lambda answer: answer["responses"], lambda _: "a search")
    top = Top.empty(len(requests), k)
    for number, (request, result) in enumerate(zip(requests, results, strict=True)):
        hits = complete_hits(connection, result)
        top.rows[number, : len(hits)] = [hit["fields"]["number"][0] for hit in hits]
        top.scores[number, : len(hits)] = [hit["_score"] - request.shift for hit in hits]
    return top


def complete_hits(connection: Connection, result: Json) -> list[Json]:
    shards = result["_shards"]
    if result["timed_out"] or shards["successful"] < shards["total"]:
        raise Incomplete(
            f"{connection.server.url} did not finish a search on all {shards['total']} shards, so hits would "
            "be missing. Check the cluster's health."
        )
    return result["hits"]["hits"]
