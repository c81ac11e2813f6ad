"""Which of a server's fields holds what."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Sparse
from cst_core.workers import blocks
from cst_indexer.errors import InputError
from cst_indexer.servers.dialects import MOST_DIMENSIONS, Dialect, Json
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.source import Source

EXACT_UP_TO = 40_000
"""A server scores this many targets one by one. Among more, it first finds candidates in a graph."""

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
    """Dense blocks side by side, then a constant 1, by which a query lifts its products above zero."""

    name: str
    key: str  # the `Scorer.key` whose targets fill it
    blocks: list[str]
    dimensions: int
    norm: float  # the greatest length of any document's blocks
    searchable: bool  # whether it has a graph for kNN queries

    @property
    def path(self) -> str:
        return f"vectors.{self.name}"

    def pack(self, scorer: Scorer, vectors: Vectors, last: float = 0) -> Floats:
        """[documents, dimensions], with zeros for the blocks that a query leaves out."""
        count, targets = len(vectors), scorer.targets.dense
        parts = [vectors.dense.get(name, np.zeros((count, targets[name].shape[1]))) for name in self.blocks]
        return np.hstack([*parts, np.full((count, 1), last)], dtype=np.float32)


def vector_fields(snapshot: Snapshot) -> list[VectorField]:
    """Per score, a field for what follows from a document's text, then one for the rest.

    The rest, such as how often a document is cited, would mislead a graph.
    """
    offered = {neighbourly(scorer).key for scorer in all_scorers(snapshot) if scorer.score == "combined"}
    fields = []
    for scorer in distinct_scorers(snapshot):
        textual, graph = _textual(scorer), scorer.key in offered or len(scorer.target) > EXACT_UP_TO
        runs = [
            *((names, graph) for names in _fitted(scorer, textual)),
            *((names, False) for names in _fitted(scorer, scorer.targets.dense.keys() - textual)),
        ]
        fields += [_field(scorer, number, *run) for number, run in enumerate(runs, 1)]
    return fields


def neighbourly(combined: Scorer) -> Scorer:
    """The score that front-ends' kNN queries rank by: the combined one, unless it is all sparse."""
    return combined if _textual(combined) else scorer_for(combined.snapshot, "cst", *combined.direction)


def _textual(scorer: Scorer) -> set[str]:
    source, target = scorer.direction
    embedding = scorer.snapshot.embeddings[target]
    return scorer.targets.dense.keys() & {*embedding.topics, *embedding.contents[source].dense}


def _fitted(scorer: Scorer, names: Iterable[str]) -> Iterator[list[str]]:
    """The blocks, in runs that a field has room for."""
    run: list[str] = []
    room = MOST_DIMENSIONS - 1
    for name in sorted(names):
        width = scorer.targets.dense[name].shape[1]
        if width >= MOST_DIMENSIONS:
            raise InputError(
                f"The {name} vectors have {width:,} dimensions. The limit is {MOST_DIMENSIONS - 1:,}."
            )
        if width > room:
            yield run
            run, room = [], MOST_DIMENSIONS - 1
        run.append(name)
        room -= width
    if run:
        yield run


def _field(scorer: Scorer, number: int, names: list[str], searchable: bool) -> VectorField:
    parts = [scorer.targets.dense[name] for name in names]
    square = max(
        np.sum([np.square(part[rows]).sum(axis=1) for part in parts], axis=0).max()
        for rows in blocks(len(scorer.target), 16_384)
    )
    name = score_name(scorer) if number == 1 else f"{score_name(scorer)}:{number}"
    dimensions = sum(part.shape[1] for part in parts) + 1
    return VectorField(name, scorer.key, names, dimensions, float(np.sqrt(square)), searchable)


def score_name(scorer: Scorer) -> str:
    """`combined:ko:en` for what Korean queries look for in English documents; `cst:en` serves any source."""
    ends = (scorer.source, scorer.target) if scorer.score == "combined" else (scorer.target,)
    return ":".join([scorer.score, *(_escaped(source.name) for source in ends)])


def terms(scorer: Scorer, vectors: Vectors) -> Sparse:
    """The sparse blocks side by side, as one `rank_features` field numbers them."""
    parts = [
        vectors.sparse.get(name, sparse.csr_array((len(vectors), block.shape[1]), dtype=np.float32))
        for name, block in sorted(scorer.targets.sparse.items())
    ]
    joined = sparse.hstack([sparse.csr_array((len(vectors), 0), dtype=np.float32), *parts], "csr")
    joined.sum_duplicates()
    joined.data[joined.data < np.finfo(np.float32).tiny] = 0  # Lucene takes only positive, normal numbers
    joined.eliminate_zeros()
    return joined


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


def mappings(snapshot: Snapshot, vectors: list[VectorField], dialect: Dialect) -> Json:
    groups: dict[str, Json] = {
        "fields": {
            field_name(snapshot, source, name): _TYPES[field.kind]
            for source in snapshot.sources
            for name, field in source.fields.items()
        },
        "vectors": {
            field.name: dialect.vector_field(field.dimensions, field.searchable) for field in vectors
        },
        "terms": {
            score_name(scorer): {"type": "rank_features"}
            for scorer in distinct_scorers(snapshot)
            if scorer.targets.sparse
        },
    }
    properties = {
        **dict.fromkeys(("source", "id", "findable"), _KEYWORD),
        **dict.fromkeys(("title", "text", "likely_words"), _TEXT),
        **dict.fromkeys(("related", "knn"), _STORED_ONLY),
        **{name: {"properties": group} for name, group in groups.items()},
        "row": {"type": "integer"},
    }
    return {"dynamic": "strict", "_source": {"excludes": ["vectors", "terms"]}, "properties": properties}
