"""One source's documents as a server stores them."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from cst_core.arrays import Ints, Sparse
from cst_core.retrieval.vectors import LEVELS, Dense
from cst_indexer.arrow import to_arrow
from cst_indexer.servers import layout
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.predictions import Predictions
from cst_indexer.snapshot import Snapshot

_WHOLE_LEVELS = (LEVELS * layout.TERM_UNIT).astype(np.int32)
_DECIMALS = 2  # of a probability: every new document moves the later ones, which is not worth a write


def server_id(source: str, document: str) -> str:
    return f"{source}:{document}"


class ServerDocuments:
    def __init__(self, snapshot: Snapshot, number: int) -> None:
        self.snapshot, self.number, self.source = snapshot, number, snapshot.sources[number]
        self.predictions, self.content_digests = Predictions(snapshot, number), self.source.digests
        self.spaces = {
            space: layout.vector_fields(snapshot, space) for space in snapshot.spaces[number].values()
        }
        self.fields = {
            layout.field_name(snapshot, self.source, name): self._typed(name) for name in self.source.fields
        }

    def outlines(self, rows: Ints) -> list[Json]:
        """The parts that are quick to make. Their `digest` changes whenever any part of the document does."""
        fields = {
            name: map(layout.indexable, cells.take(to_arrow(rows)).to_pylist())
            for name, cells in self.fields.items()
        }
        related = {
            each.target.name: each.listed(known=each.known, probability=each.probabilities.round(_DECIMALS))
            for each in self.predictions.related(rows)
        }
        columns = {
            "source": [self.source.name] * len(rows),
            "id": self.source.values("id", rows),
            "number": self.source.documents.numbers[rows].tolist(),
            "fields": _objects(fields, len(rows)),
            "related": _objects(related, len(rows)),
        }
        outlines = _objects(columns, len(rows))
        contents = np.column_stack([self.content_digests[rows], *self.predictions.partner_digests(rows)])
        for outline, content in zip(outlines, contents, strict=True):
            digest = blake2b(orjson.dumps(outline) + content.tobytes(), digest_size=8).digest()
            outline["digest"] = int.from_bytes(digest, signed=True)
        return outlines

    def whole(self, rows: Ints) -> list[Json]:
        """Vectors stay arrays, and terms have numbers for names: orjson writes both."""
        groups: dict[str, Json] = {"knn": dict(self._knn(rows)), "vectors": {}, "scales": {}, "terms": {}}
        for space, fields in self.spaces.items():
            for name, vector in space.vectors.vectors(rows, [*fields]).items():
                field = fields[name].name
                if isinstance(vector, Dense):
                    groups["vectors"][field], groups["scales"][field] = _nonzero(vector)
                else:
                    groups["terms"][field] = _features(vector)
        names = {space: layout.space_name(space) for space in self.spaces}
        columns = {
            **{name: self.source.values(name, rows) for name in ("title", "text")},
            "likely_words": self.predictions.likely_words(rows),
            "findable": [[name for space, name in names.items() if space.eligible[row]] for row in rows],
            **{name: _objects(group, len(rows)) for name, group in groups.items()},
        }
        parts = zip(self.outlines(rows), _objects(columns, len(rows)), strict=True)
        return [outline | rest for outline, rest in parts]

    def _typed(self, name: str) -> pa.Array | pa.ChunkedArray:
        """The cells as filters see them: `$1,299.00` is a number, and `n/a` among numbers is missing."""
        field = self.source.fields[name]
        if field.kind in ("text", "list"):
            return self.source.table[name]
        places = np.full(len(self.source), len(field.rows))
        places[field.rows] = np.arange(len(field.rows))
        return pa.concat_arrays([field.values, pa.nulls(1, field.values.type)]).take(to_arrow(places))

    def _knn(self, rows: Ints) -> Iterator[tuple[str, list[Json | None]]]:
        """What a front-end needs for a kNN query: the field to search, and the vector to search it with."""
        snapshot, source = self.snapshot, self.number
        for target in self.predictions.others:
            score, name = layout.knn_vector(snapshot, source, target)
            field = layout.vector_fields(snapshot, snapshot.space(score, source, target))[name]
            own = snapshot.space(score, target, source)
            pairs = zip(own.vectors.vectors(rows, [name])[name].codes, own.eligible[rows], strict=True)
            yield (
                snapshot.sources[target].name,
                [
                    {"field": f"vectors.{field.name}", "vector": codes} if askable and codes.any() else None
                    for codes, askable in pairs
                ],
            )


def _nonzero(vectors: Dense) -> tuple[np.ndarray, list[float]]:
    """A graph refuses a zero vector, so that one gets any direction and a scale of zero."""
    blank = np.count_nonzero(vectors.codes, axis=1) == 0
    return np.where(blank[:, None], np.int8(1), vectors.codes), np.where(blank, 0, vectors.scales).tolist()


def _features(codes: Sparse) -> list[dict[int, int]]:
    columns, values = codes.indices.tolist(), _WHOLE_LEVELS[codes.data].tolist()
    return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in pairwise(codes.indptr.tolist())]


def _objects(columns: dict[str, Any], count: int) -> list[Json]:
    """Columns turned into rows, without their missing values."""
    rows = zip(*columns.values(), strict=True) if columns else [()] * count
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in rows]
