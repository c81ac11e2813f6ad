"""Setting or removing one field of a user's documents, while their owner writes and deletes.

An `update` raises `_version`, so an owner who counts versions outside would have the next write rejected,
and such counting cannot always be seen. So a document is indexed again under the version that it has, which
fails if the owner has written or deleted it since it was read. Only where that could change the document is
it updated instead, and there visible external versions are a reason to refuse.
"""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from uuid import uuid4

from cst_indexer.errors import CstError, InputError
from cst_indexer.servers.connection import Refused
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.source_index import (
    OUR_FIELD,
    VECTOR_TYPES,
    DocumentKey,
    SourceIndex,
    fields_of,
    source_mode,
)

_FRESH_SECONDS = 20  # a server remembers a deleted document's version for 60
_TRIES = 3
_BULK_BYTES = 8 * 2**20
_SEMANTIC_TYPES = "semantic_text", "semantic"
_UPDATE_ONLY = "final_pipeline", "gc_deletes", "mode", "derived_source.enabled"
_HARMLESS = "_none", "standard", "false"


class Rewriter:
    """Making one refuses the indices in which a write would lose data."""

    def __init__(self, source: SourceIndex) -> None:
        self._source, self.connection = source, source.connection
        self._plan(source.indices)

    def _plan(self, indices: Mapping[str, Json]) -> None:
        """Choose how each index is written."""
        self._update_only = {index: _why_update_only(about) for index, about in indices.items()}
        self._semantic = {
            index
            for index, about in indices.items()
            if any(field.get("type") in _SEMANTIC_TYPES for _, field in fields_of(about["mappings"]))
        }
        for index, about in indices.items():
            source, settings = about["mappings"].get("_source", {}), about["settings"]
            if source_mode(about) == "disabled":
                raise self.refusal(index, "it keeps no _source, from which a document is written again")
            if source.get("includes") or source.get("excludes"):
                raise self.refusal(index, "its mapping keeps fields out of _source, and they would be lost")
            if any(name.startswith("index.blocks.") and on == "true" for name, on in settings.items()):
                raise self.refusal(index, "it is read-only")

    def refusal(self, index: str, cause: str) -> InputError:
        return InputError(
            f"{index} on {self.connection.server.url} cannot be enriched: {cause}. "
            "`cst translate` and `cst publish` need no change to it."
        )

    def check_version(self, hit: Json) -> None:
        """Each write takes a sequence number, so only an external version can outrun them."""
        if (reason := self._update_only[hit["_index"]]) and hit["_version"] > hit["_seq_no"] + 1:
            raise self.refusal(
                hit["_index"],
                f"its writer sets external versions, and with {reason} only an update is safe, "
                "which would make the server reject that writer's next version",
            )

    def check_access(self) -> None:
        """A user who sees only some fields would erase the others. Both engines deny such a user updates."""
        absent = [DocumentKey(index, uuid4().hex, "any") for index in self._source.indices]
        lines = b"".join(_lines({"update": key.target()}, {"doc": {}}) for key in absent)
        for item in _items(self.connection.request("POST", "/_bulk", lines)):
            if "must be specified on an update request" in str(item.get("error")):
                raise self.refusal(
                    item["_index"],
                    "it has a semantic_text field in the legacy format with several inputs, "
                    "which every update would have to send through inference again",
                )
            if item["status"] != 404:
                raise Refused(self.connection, f"an update in {item['_index']}", item["status"], item)

    def write(self, values: Mapping[DocumentKey, Json | None]) -> Counter[str]:
        """None removes the field. Counts the documents `written`, and those `skipped` as ever changing."""
        counts: Counter[str] = Counter()
        waiting = dict(values)
        for _ in range(_TRIES):
            if waiting:
                self.connection.patiently(lambda: self._attempt(waiting, counts))
        return counts + Counter(skipped=len(waiting))

    def _attempt(self, waiting: dict[DocumentKey, Json | None], counts: Counter[str]) -> None:
        """Takes the settled documents out of `waiting`. No write goes again without a new read."""
        deadline = time.monotonic() + _FRESH_SECONDS
        keys, writes = [*waiting], []
        found = self.connection.once("POST", "/_mget", {"docs": [key.target() for key in keys]})["docs"]
        # After the read, which may have left out the vectors of a field that the owner has only just mapped.
        self._plan(indices := self._source.look_up())
        for key, document in zip(keys, found, strict=True):
            if key.index_name not in indices:
                raise CstError(f"{self._source} was replaced while it was enriched. Try again.")
            if "error" in document:
                raise Refused(self.connection, f"to read the document {key.id}", 500, document)
            if document["found"] and document["_source"].get(OUR_FIELD) != waiting[key]:
                self.check_version(document)
                writes.append((key, document, self._action(key, document, waiting[key])))
            else:
                del waiting[key]
        for bulk in _bulks(writes):
            if time.monotonic() > deadline:
                return
            lines = b"".join(action for *_, action in bulk)
            answer = self.connection.once("POST", "/_bulk", lines, pipeline="_none", timeout="10s")
            refusals = []
            for (key, document, _), item in zip(bulk, _items(answer), strict=True):
                if item.get("result") == "created":  # deleted meanwhile, and no higher version was left
                    self._delete(key, document)
                elif "error" not in item:
                    counts["written"] += 1
                    del waiting[key]
                elif item["status"] not in (404, 409):
                    refusals.append(Refused(self.connection, f"the document {key.id}", item["status"], item))
            if refusals:
                raise min(refusals, key=lambda refusal: refusal.passing)

    def _action(self, key: DocumentKey, document: Json, value: Json | None) -> bytes:
        if self._update_only[key.index_name]:
            unchanged = {"if_seq_no": document["_seq_no"], "if_primary_term": document["_primary_term"]}
            change: Json = {"doc": {OUR_FIELD: value}}
            if not value and key.index_name not in self._semantic:  # such an index refuses scripts
                change = {"script": f"ctx._source.remove('{OUR_FIELD}')"}
            return _lines({"update": key.target() | unchanged}, change)
        theirs = {name: cell for name, cell in document["_source"].items() if name != OUR_FIELD}
        ours = {OUR_FIELD: value} if value else {}
        return _lines({"index": key.target() | _same_version(document)}, theirs | ours)

    def _delete(self, key: DocumentKey, document: Json) -> None:
        action = _lines({"delete": key.target() | _same_version(document)})
        self.connection.each(
            "/_bulk",
            [action],
            lambda answer: [{} if item["status"] == 409 else item for item in _items(answer)],
            lambda _: f"to delete {key.id} again, which its owner had deleted",
        )


def _why_update_only(about: Json) -> str | None:
    """What would make indexing a fetched `_source` differ from leaving the document alone."""
    reasons = [
        *(
            f"the setting index.{name}"
            for name in _UPDATE_ONLY
            if about["settings"].get(f"index.{name}", "_none").lower() not in _HARMLESS
        ),
        *(
            f"the {field['type']} field {path}"
            for path, field in fields_of(about["mappings"])
            if field.get("type") in (*VECTOR_TYPES, *_SEMANTIC_TYPES)
        ),
        *(["a synthetic _source"] if source_mode(about) == "synthetic" else []),
        *(["a data stream"] if "data_stream" in about else []),
    ]
    return next(iter(reasons), None)


def _same_version(document: Json) -> Json:
    return {"version": document["_version"], "version_type": "external_gte"}


def _lines(*objects: Json) -> bytes:
    """Not by orjson, which refuses the huge integers and half emoji that a `_source` may hold."""
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def _items(answer: Json) -> list[Json]:
    return [result for item in answer["items"] for result in item.values()]


def _bulks(writes: list[tuple[DocumentKey, Json, bytes]]) -> Iterator[list[tuple[DocumentKey, Json, bytes]]]:
    start = size = 0
    for stop, (*_, action) in enumerate(writes, 1):
        size += len(action)
        if size >= _BULK_BYTES or stop == len(writes):
            yield writes[start:stop]
            start, size = stop, 0
