"""Elasticsearch hits: from a server, a bulk file, an elasticdump file or a saved search response."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, TypeAlias

from cst_indexer.errors import InputError
from cst_indexer.reading.cells import cell_text

Numbered: TypeAlias = tuple[int, Any]
"""A record's position in its file, and the record."""

_ACTIONS = {"index", "create", "update", "delete"}


def flat_record(hit: Mapping[str, Any]) -> dict[str, Any]:
    """A hit's `_id` as `id`, and its `_source` with a nested key named `a.b`, as Elasticsearch names it."""
    record: dict[str, Any] = {}
    for name, value in _leaves("", hit.get("_source") or {}):
        record[name] = [*_listed(record[name]), *_listed(value)] if name in record else value
    if hit.get("_id") is None:
        return record
    if "id" in record and cell_text(own := record.pop("id")) != cell_text(hit["_id"]):
        record["id_2"] = own
    return {"id": hit["_id"], **record}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        yield from ((path, _listed(leaf)) for item in value for path, leaf in _leaves(name, item))
    else:
        yield name, value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def is_response(value: Any) -> bool:
    hits = value.get("hits") if isinstance(value, Mapping) else None
    return isinstance(hits, Mapping) and isinstance(hits.get("hits"), list)


def unwrapped(place: str, first: Numbered, rest: Iterator[Numbered]) -> Iterator[Numbered]:
    """An export's documents as flat records. Other records pass as they are."""
    records: Iterator[Numbered] = chain([first], rest)
    if _action(first[1]):
        records = _bulk_hits(place, records)
    elif is_response(first[1]):
        records = enumerate((hit for record in records for hit in _response_hits(place, *record)), 1)
    elif not _is_hit(first[1]):
        return records
    return ((position, flat_record(hit) if _is_hit(hit) else hit) for position, hit in records)


def _is_hit(value: Any) -> bool:
    return isinstance(value, Mapping) and isinstance(value.get("_source"), Mapping)


def _action(value: Any) -> str | None:
    if not isinstance(value, dict) or len(value) != 1:
        return None
    return next((action for action in _ACTIONS if isinstance(value.get(action), dict)), None)


def _bulk_hits(place: str, records: Iterator[Numbered]) -> Iterator[Numbered]:
    for position, line in records:
        action, (_, source) = _action(line), next(records, (position, None))
        if action not in ("index", "create") or not isinstance(source, dict):
            raise InputError(
                f"{place} {position} is not an `index` or `create` action with its document after it. "
                "A bulk file must be whole, and hold documents rather than changes to them."
            )
        yield position, {"_id": line[action].get("_id"), "_source": source}


def _response_hits(place: str, position: int, response: Any) -> list[Any]:
    if not is_response(response) or response.get("timed_out"):
        raise InputError(f"{place} {position} is not a complete search response. Export the documents again.")
    return response["hits"]["hits"]
