"""All that differs between the two engines: the client, the forms for vectors, and one for highlights."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from ssl import SSLContext
from typing import Any, ClassVar, NamedTuple, TypeAlias

from cst_indexer.errors import require
from cst_indexer.servers.address import Engine

Json: TypeAlias = dict[str, Any]

MOST_DIMENSIONS = 4096

_CONNECTIONS = 32
_HIGHLIGHTED = 100_000  # characters of a field


class Call(NamedTuple):
    method: str
    path: str
    params: dict[str, str]
    headers: dict[str, str]
    body: bytes | None
    seconds: float  # to wait for the answer


Send: TypeAlias = Callable[[Call], tuple[int, Any]]
"""Tries once, and returns the status and the answer."""


class Unreachable(Exception):
    """No answer came."""

    def __init__(self, cause: object, passing: bool) -> None:
        super().__init__(cause)
        self.passing = passing  # whether a second try may fare better


class WrongEngine(Exception):
    """Something else answered."""


class Dialect(ABC):
    name: ClassVar[str]
    oldest: ClassVar[tuple[int, int]]
    settings: ClassVar[Json]
    product: ClassVar[str]  # in Painless, of `params.vector` and the document's vector in `params.field`
    highlighting: ClassVar[Json]  # without it, a hit with a very long text fails the search

    @abstractmethod
    def connect(self, url: str, tls: SSLContext | None) -> Send: ...

    @abstractmethod
    def vector_field(self, dimensions: int, searchable: bool) -> Json:
        """Vectors of one byte a value. A graph compares them by their cosine."""

    @abstractmethod
    def nearest(self, field: str, vector: list[int], k: int, among: Json) -> Json:
        """The query for approximately the best k of the documents that match `among`."""


class Elasticsearch(Dialect):
    name = "Elasticsearch"
    oldest = 8, 19
    settings: ClassVar[Json] = {}
    product = "dotProduct(params.vector, params.field)"
    highlighting: ClassVar[Json] = {"max_analyzed_offset": _HIGHLIGHTED}

    def connect(self, url: str, tls: SSLContext | None) -> Send:
        import elasticsearch as library

        options: Json = {"ssl_context": tls} if tls else {}
        client = library.Elasticsearch(url, max_retries=0, connections_per_node=_CONNECTIONS, **options)

        def send(call: Call) -> tuple[int, Any]:
            try:
                answer = client.options(request_timeout=call.seconds).perform_request(
                    call.method, call.path, params=call.params, headers=call.headers, body=call.body
                )
                return 200, answer.body
            except (library.UnsupportedProductError, library.SerializationError):
                raise WrongEngine from None
            except library.ApiError as error:
                return error.status_code, error.body
            except library.TransportError as error:
                lasting = isinstance(error, library.SSLError | library.ConnectionTimeout)
                raise Unreachable(next(iter(error.errors), error.message), not lasting) from None

        weakref.finalize(send, client.close)
        return send

    def vector_field(self, dimensions: int, searchable: bool) -> Json:
        graph = {"similarity": "cosine", "index_options": {"type": "hnsw"}} if searchable else {}
        return {
            "type": "dense_vector",
            "element_type": "byte",
            "dims": dimensions,
            "index": searchable,
        } | graph

    def nearest(self, field: str, vector: list[int], k: int, among: Json) -> Json:
        return {"knn": {"field": field, "query_vector": vector, "k": k, "num_candidates": k, "filter": among}}


class OpenSearch(Dialect):
    name = "OpenSearch"
    oldest = 3, 0
    # Derived source would put the vectors back into `_source`, which leaves them out on purpose.
    settings: ClassVar[Json] = {"knn": True, "knn.derived_source.enabled": False}
    product = "innerProduct(params.vector, doc[params.field])"
    highlighting: ClassVar[Json] = {"max_analyzer_offset": _HIGHLIGHTED}

    def connect(self, url: str, tls: SSLContext | None) -> Send:
        library = require("opensearchpy", extra="opensearch")
        client = library.OpenSearch(url, max_retries=0, pool_maxsize=_CONNECTIONS, ssl_context=tls)

        def send(call: Call) -> tuple[int, Any]:
            params = {**call.params, "request_timeout": call.seconds}
            try:
                return 200, client.transport.perform_request(
                    call.method, call.path, params, call.body, headers=call.headers
                )
            except library.SerializationError:
                raise WrongEngine from None
            except library.ConnectionError as error:
                lasting = isinstance(error, library.SSLError | library.ConnectionTimeout)
                raise Unreachable(error.info, not lasting) from None
            except library.TransportError as error:
                return error.status_code, error.info or error.error

        weakref.finalize(send, client.close)
        return send

    def vector_field(self, dimensions: int, searchable: bool) -> Json:
        # Every vector field gets a graph here. For those that only scripts read, it is the cheapest possible.
        graph = {"m": 16, "ef_construction": 100} if searchable else {"m": 2, "ef_construction": 2}
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil", "parameters": graph}
        return {"type": "knn_vector", "dimension": dimensions, "data_type": "byte", "method": method}

    def nearest(self, field: str, vector: list[int], k: int, among: Json) -> Json:
        return {"knn": {field: {"vector": vector, "k": k, "filter": among}}}


DIALECTS: dict[Engine, Dialect] = {"elasticsearch": Elasticsearch(), "opensearch": OpenSearch()}
