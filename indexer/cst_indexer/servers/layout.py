"""Which of a server's fields holds what."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from cst_core.ranking.scorer import DOCUMENT
from cst_core.ranking.signals.latent import LATENT
from cst_core.ranking.signals.likelihood import WORD_VECTOR
from cst_core.retrieval.vectors import Dense
from cst_indexer.errors import InputError
from cst_indexer.servers.dialects import MOST_DIMENSIONS, Dialect, Json
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores.spaces import Space

EXACT_UP_TO = 40_000
"""A server scores this many targets one by one. Among more, it first finds candidates in a graph."""

TERM_UNIT = 2**16
"""Times this, every sparse value is a whole number, which is short to send and quick to parse."""

SETTINGS: Json = {
    # Most of what the model knows of Chinese and Japanese, it knows of single characters.
    "analysis": {
        "filter": {"pairs_and_characters": {"type": "cjk_bigram", "output_unigrams": True}},
        "analyzer": {
            "cjk_and_characters": {
                "tokenizer": "standard",
                "filter": ["cjk_width", "lowercase", "pairs_and_characters"],
            }
        },
    },
    # A likely word's repeats are its weight, so they saturate later than those of a text.
    "similarity": {"repeats": {"type": "BM25", "k1": 3, "b": 1}},
}

_LONGEST_KEYWORD = 8000  # characters: at four bytes each, and with a hash, they fit Lucene's 32,766 bytes

_TEXT = {"type": "text", "analyzer": "cjk"}
_STORED_ONLY = {"type": "object", "enabled": False}
_KEYWORD = {"type": "keyword"}
_TYPES: dict[str, Json] = {
    "number": {"type": "double"},
    # `--filter` compares dates as ISO text in UTC, as the folder does. Front-ends get a real date beside it.
    "date": _KEYWORD | {"fields": {"date": {"type": "date", "ignore_malformed": True}}},
    "text": _KEYWORD,
    "list": _KEYWORD,
}


@dataclass(frozen=True)
class VectorField:
    """One of a space's vectors: `vectors.NAME` times `scales.NAME` if it is dense, and else `terms.NAME`."""

    name: str
    dimensions: int  # 0 if it is sparse
    searchable: bool  # whether it has a graph for kNN queries


def space_name(space: Space) -> str:
    """`combined:ko:en` for what Korean queries look for in English documents; `cst:en` serves any source."""
    return ":".join(map(_escaped, (*space.key.split(":", 1), space.source.name)))


def vector_fields(snapshot: Snapshot, space: Space) -> dict[str, VectorField]:
    """By the vector's name. Terms to which no kind of query gives a weight are left out."""
    fields, weights = {}, _weights(snapshot, space).values()
    for name, vector in space.vectors.vectors(np.zeros(1, np.int32), [*space.searched]).items():
        width = vector.codes.shape[1] if isinstance(vector, Dense) else 0
        if width > MOST_DIMENSIONS:
            raise InputError(
                f"The {name} vectors have {width:,} dimensions. The limit is {MOST_DIMENSIONS:,}."
            )
        if width or name == WORD_VECTOR or any(each.get(name) for each in weights):
            graph = bool(width) and (name in (LATENT, "blda") or len(space.source) > EXACT_UP_TO)
            fields[name] = VectorField(f"{space_name(space)}:{name.replace(' ', '_')}", width, graph)
    return fields


def knn_vector(snapshot: Snapshot, source: int, target: int) -> tuple[str, str]:
    """The score and the vector for front-ends' kNN queries: the latent space, if links taught it."""
    weights = _weights(snapshot, snapshot.space("combined", source, target))[DOCUMENT]
    return ("combined", LATENT) if weights.get(LATENT) else ("blda", "blda")


def _weights(snapshot: Snapshot, space: Space) -> dict[str, dict[str, float]]:
    """Per kind of query. A topic score has none."""
    sides = snapshot.model.sides(snapshot.number_of(space.source.name))
    return next(
        (pair.model.directions[1 - side].weights for key, pair, side in sides if key == space.key), {}
    )


def field_name(snapshot: Snapshot, source: Source, field: str) -> str:
    """A user's field, under `fields`. Where sources disagree about its type, each has its own."""
    types = [_TYPES[other.fields[field].kind] for other in snapshot.sources if field in other.fields]
    return (
        _escaped(field)
        if types.count(types[0]) == len(types)
        else f"{_escaped(field)}:{_escaped(source.name)}"
    )


def _escaped(name: str) -> str:
    """Dots would nest fields, and OpenSearch refuses most other punctuation in a vector's name."""
    return re.sub(r"[^\w-]", lambda found: "%" + found[0].encode().hex("%").upper(), name)


def indexable(value: Any) -> Any:
    """A field's value in a form that a server can index, and that equals only what the value equals."""
    if isinstance(value, list):
        return [indexable(member) for member in value]
    if isinstance(value, float):
        return value + 0.0  # a server tells -0.0 from 0.0
    if value and len(value) > _LONGEST_KEYWORD:
        return value[:_LONGEST_KEYWORD] + hashlib.sha256(value.encode()).hexdigest()
    return value


def mappings(snapshot: Snapshot, dialect: Dialect) -> Json:
    spaces = [space for each in snapshot.spaces for space in each.values()]
    vectors = [field for space in spaces for field in vector_fields(snapshot, space).values()]
    dense = [field for field in vectors if field.dimensions]
    groups: dict[str, Json] = {
        "fields": {
            field_name(snapshot, source, name): _TYPES[field.kind]
            for source in snapshot.sources
            for name, field in source.fields.items()
        },
        "vectors": {field.name: dialect.vector_field(field.dimensions, field.searchable) for field in dense},
        "scales": {field.name: {"type": "float", "index": False} for field in dense},
        "terms": {field.name: {"type": "rank_features"} for field in vectors if not field.dimensions},
    }
    properties = {
        **dict.fromkeys(("source", "id", "findable"), _KEYWORD),
        **dict.fromkeys(("title", "text"), _TEXT),
        "likely_words": _TEXT | {"search_analyzer": "cjk_and_characters", "similarity": "repeats"},
        **dict.fromkeys(("related", "knn"), _STORED_ONLY),
        **{name: {"properties": group} for name, group in groups.items()},
        "number": {"type": "integer"},
        "digest": {"type": "long", "index": False},
    }
    unstored = ["likely_words", "vectors", "scales", "terms", "findable", "number", "digest"]
    return {"dynamic": "strict", "_source": {"excludes": unstored}, "properties": properties}
