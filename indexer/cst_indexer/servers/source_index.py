"""A user's own index or alias, or a part of it, as a source."""

import hashlib
import json
import re
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from cst_indexer.errors import CstError, InputError
from cst_indexer.servers.address import Credentials, Engine, Server
from cst_indexer.servers.connection import SERVERLESS, Connection, Refused
from cst_indexer.servers.dialects import Json

OUR_FIELD = "cst"
VECTOR_TYPES = "dense_vector", "sparse_vector", "rank_vectors", "knn_vector"

_ENGINES: dict[str, Engine] = {"es": "elasticsearch", "opensearch": "opensearch"}
_URL = re.compile(r"(es|opensearch)\+(https?://[^/?]*(?:/[^?]*)?)/([^/?@]+)/?(?:\?(.*))?", re.DOTALL)
_INDEX = re.compile(r'[^\s\\/*?"<>|,#:A-Z_+.-][^\s\\/*?"<>|,#:A-Z]*')
_OPTIONS = "q", "ca_file", "anonymous"
_HIDDEN_ON_SERVERLESS = "index.uuid", "index.number_of_shards"
_PAGE = 500


def is_url(data: object) -> bool:
    return isinstance(data, str) and bool(re.match(r"(\w+\+)?https?://", data))


@dataclass(frozen=True)
class _UsersAlias(Server):
    def _check_alias(self) -> None:
        if not _INDEX.fullmatch(self.alias):
            raise InputError("A source's URL ends in the name of one index or alias, with no wildcard.")


class DocumentKey(NamedTuple):
    index_name: str
    id: str
    routing: str | None

    @classmethod
    def of(cls, hit: Json) -> "DocumentKey":
        return cls(hit["_index"], hit["_id"], hit.get("_routing"))

    def target(self) -> Json:
        return {"_index": self.index_name, "_id": self.id} | (
            {"routing": self.routing} if self.routing else {}
        )


class _Stored(NamedTuple):
    id: str
    offset: int
    digest: bytes


class SourceIndex:
    """It is fetched at most once. `digest` and its hits tell of that same reading."""

    def __init__(self, url: str, credentials: Credentials) -> None:
        """No error quotes the URL, which may hold a password."""
        if not (parts := _URL.fullmatch(url)):
            raise InputError(
                "A source on a server is es+https://HOST:PORT/INDEX or opensearch+https://HOST:PORT/INDEX. "
                "Add ?q=QUERY to read a part of it."
            )
        self._scheme, address, name, options = parts.groups("")
        given = parse_qsl(options, keep_blank_values=True)
        self._options = dict(given)
        if len(given) > len(self._options) or self._options.keys() - set(_OPTIONS):
            raise InputError(f"A source's URL takes each of these at most once: {', '.join(_OPTIONS)}.")
        ca_file = self._options.get("ca_file")
        if ca_file and not credentials.completed().ca_file:
            credentials = replace(credentials, ca_file=ca_file)
        self.server = _UsersAlias(address, unquote(name), _ENGINES[self._scheme], credentials)
        self.name, self.query = self.server.alias, _query(self._options.get("q", ""))
        self.key = f"{self.server.url}/{self.name}?{self._options.get('q', '')}"  # however it is reached
        self._path = f"/{quote(self.name)}"

    def __str__(self) -> str:
        return f"{self.name} on {self.server.url}"

    @property
    def url(self) -> str:
        """To read it again. It holds no secret, and a server that was read without one is never sent one."""
        credentials, options = self.server.credentials.completed(), dict(self._options)
        if credentials.ca_file and self.server.url.startswith("https:"):
            options["ca_file"] = str(Path(credentials.ca_file).absolute())
        if not self.connection.authorization:
            options["anonymous"] = "true"
        query = urlencode(sorted(options.items()), safe=":/")
        return f"{self._scheme}+{self.server.url}{self._path}?{query}".removesuffix("?")

    @cached_property
    def connection(self) -> Connection:
        return Connection(self.server, anonymous=self._options.get("anonymous", "false") != "false")

    @cached_property
    def indices(self) -> dict[str, Json]:
        """The `mappings`, `settings` and `aliases` of each index behind the name."""
        return self.look_up()

    def look_up(self) -> dict[str, Json]:
        """`indices` as they are now."""
        try:
            indices = self.connection.request("GET", self._path, flat_settings="true")
        except Refused as refusal:
            if refusal.kind == "index_not_found_exception":
                raise InputError(f"{self.server.url} has no index or alias {self.name}.") from None
            raise
        if any(name not in about["settings"] for about in indices.values() for name in _HIDDEN_ON_SERVERLESS):
            raise InputError(f"{self.server.url}: {SERVERLESS}")
        return dict(sorted(indices.items()))

    def state(self) -> str:
        """Cheap to get, and different after any write to the selected documents, ours too.

        Sequence numbers rise within a shard, and a deletion shows in their count. A shard outside an alias's
        routing gives no aggregations.
        """
        body = {"size": 0, "aggs": {"numbers": {"stats": {"field": "_seq_no"}}}}
        shards = [self._search(*shard, self.query, body).get("aggregations") for shard in self._shards()]
        return digest_of([_identities(self.indices), shards]).hex()

    def hits(self, source: Json, query: Json | None = None) -> Iterator[Json]:
        """Each shard's documents in the order of their writing. One that is written meanwhile comes again.

        This leaves nothing open on the server, and any request can be repeated. A scroll would not do: on
        OpenSearch 3.5 it closes the index's vector files, after which the owner's own reads fail.
        """
        first = {"size": _PAGE, "sort": ["_seq_no"], "_source": source, "track_total_hits": False}
        for shard in self._shards():
            body: Json | None = first | {"version": True, "seq_no_primary_term": True}
            while body:
                hits = self._search(*shard, query or self.query, body)["hits"]["hits"]
                yield from hits
                body = body | {"search_after": hits[-1]["sort"]} if len(hits) == _PAGE else None
        if _identities(self.look_up()) != _identities(self.indices):
            raise CstError(f"{self} was replaced while it was read. Try again.")

    @cached_property
    def digest(self) -> str:
        """Of the documents, in any order and without our fields. A caller who knows it may set it."""
        return hashlib.sha256(b"".join(sorted(stored.digest for stored in self._fetched[1]))).hexdigest()

    def __iter__(self) -> Iterator[Json]:
        """The hits without our fields, vectors and binary data. By id, since they set the columns' order."""
        for stored in sorted(self._fetched[1]):
            self._fetched[0].seek(stored.offset)
            yield json.loads(self._fetched[0].readline())

    @cached_property
    def _fetched(self) -> tuple[IO[bytes], list[_Stored]]:
        """A file with one hit a line, and where each document's last one is."""
        if "disabled" in map(source_mode, self.indices.values()):
            raise InputError(f"{self} keeps no _source, so its documents cannot be read. Use their files.")
        unread = {
            path
            for about in self.indices.values()
            for path, field in fields_of(about["mappings"])
            if field.get("type") in (*VECTOR_TYPES, "binary")
        }
        file, stored = TemporaryFile(), {}  # noqa: SIM115 - it lives as long as this object
        weakref.finalize(self, file.close)
        for hit in self.hits({"excludes": [f"{OUR_FIELD}.*", *sorted(unread)]}):
            if hit["_source"].get(OUR_FIELD) in ({}, None):
                hit["_source"].pop(OUR_FIELD, None)
            line = json.dumps({"_id": hit["_id"], "_source": hit["_source"]}, sort_keys=True).encode()
            stored[DocumentKey.of(hit)] = _Stored(hit["_id"], file.tell(), hashlib.sha256(line).digest())
            file.write(line + b"\n")
        return file, [*stored.values()]

    def _shards(self) -> Iterator[tuple[str, int]]:
        for index, about in self.indices.items():
            for shard in range(int(about["settings"]["index.number_of_shards"])):
                yield index, shard

    def _search(self, index: str, shard: int, query: Json, body: Json) -> Any:
        """Through the name, so that an alias's filter applies."""
        body = body | {"query": {"bool": {"filter": [{"term": {"_index": index}}, query]}}}
        params = {"preference": f"_shards:{shard}", "allow_partial_search_results": "false"}
        try:
            answer = self.connection.request("POST", f"{self._path}/_search", body, **params)
        except Refused as refusal:
            if refusal.status == 400 and "q" in self._options:
                raise InputError(f"{refusal} Check the query after ?q=.") from None
            raise
        if answer["timed_out"] or answer["_shards"]["failed"]:
            raise CstError(f"{self} did not answer in full. Check the cluster's health.")
        return answer


def parse_url(argument: object, credentials: Credentials) -> tuple[str, SourceIndex] | None:
    """`NAME=URL`, or a URL alone, which is named after its index. None for anything else."""
    name, _, url = ("", "", str(argument)) if is_url(argument) else str(argument).partition("=")
    if not is_url(url):
        return None
    source = SourceIndex(url, credentials)
    return name.strip() or source.name, source


def _identities(indices: dict[str, Json]) -> list[str]:
    return [about["settings"]["index.uuid"] for about in indices.values()]


def _query(text: str) -> Json:
    if not text.lstrip().startswith("{"):
        return {"query_string": {"query": text}} if text else {"match_all": {}}
    try:
        return dict(json.loads(text))
    except ValueError as error:
        raise InputError(f"The query after ?q= is not valid JSON: {error}. Write & as %26.") from None


def source_mode(about: Json) -> str:
    """How an index keeps `_source`: `stored`, `synthetic` or `disabled`."""
    source = about["mappings"].get("_source", {})
    mode = about["settings"].get("index.mapping.source.mode", source.get("mode", "stored"))
    return "disabled" if source.get("enabled") is False else str(mode).lower()


def fields_of(mapping: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Each field's dotted path and its mapping, at any depth, multi-fields included."""
    for name, field in (mapping.get("properties", {}) | mapping.get("fields", {})).items():
        yield prefix + name, field
        yield from fields_of(field, f"{prefix}{name}.")


def digest_of(value: Any) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).digest()
