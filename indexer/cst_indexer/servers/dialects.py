"""All that differs between the two engines: the client, and three forms for vectors."""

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

    @abstractmethod
    def connect(self, url: str, tls: SSLContext | None) -> Send: ...

    @abstractmethod
    def vector_field(self, dimensions: int, searchable: bool) -> Json:
        """Unquantised vectors, compared by their inner product."""

    @abstractmethod
    def nearest(self, field: str, vector: list[float], k: int, among: Json) -> Json:
        """The query for approximately the best k of the documents that match `among`."""

    @abstractmethod
    def product(self, field: str, vector: list[float]) -> Json:
        """The script that scores 1 + z for an inner product z, which must not be negative."""


class Elasticsearch(Dialect):
    name = "Elasticsearch"
    oldest = 8, 19
    settings: ClassVar[Json] = {}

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
        graph = {"similarity": "max_inner_product", "index_options": {"type": "hnsw"}} if searchable else {}
        return {
            "type": "dense_vector",
            "element_type": "float",
            "dims": dimensions,
            "index": searchable,
        } | graph

    def nearest(self, field: str, vector: list[float], k: int, among: Json) -> Json:
        return {"knn": {"field": field, "query_vector": vector, "k": k, "num_candidates": k, "filter": among}}

    def product(self, field: str, vector: list[float]) -> Json:
        return {
            "source": "1 + dotProduct(params.vector, params.field)",
            "params": {"field": field, "vector": vector},
        }


class OpenSearch(Dialect):
    name = "OpenSearch"
    oldest = 3, 0
    # Derived source would put the vectors back into `_source`, which leaves them out on purpose.
    settings: ClassVar[Json] = {"knn": True, "knn.derived_source.enabled": False}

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
        method = {"name": "hnsw", "engine": "lucene", "space_type": "innerproduct", "parameters": graph}
        return {"type": "knn_vector", "dimension": dimensions, "method": method}

    def nearest(self, field: str, vector: list[float], k: int, among: Json) -> Json:
        return {"knn": {field: {"vector": vector, "k": k, "filter": among}}}

    def product(self, field: str, vector: list[float]) -> Json:
        params = {"field": field, "query_value": vector, "space_type": "innerproduct"}
        return {"lang": "knn", "source": "knn_score", "params": params}


DIALECTS: dict[Engine, Dialect] = {"elasticsearch": Elasticsearch(), "opensearch": OpenSearch()}
