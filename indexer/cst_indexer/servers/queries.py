"""The request that makes a server rank by one of the scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats
from cst_indexer.servers import layout
from cst_indexer.servers.dialects import Dialect, Json
from cst_indexer.servers.generations import Generation
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition, meeting

_MOST_CLAUSES = 1024
_RANGES = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}

_NEIGHBOURS = 200  # from each graph, at least
_RESCORED = 1000  # candidates per shard, at least
_LARGEST_APPROXIMATE_K = 1000


@dataclass(frozen=True)
class Request:
    index: str  # never the alias, which may move on to another model
    body: Json
    shift: float  # a hit's score is its `_score` less this


class QueryBuilder:
    """Writes the requests for one score under one set of conditions."""

    def __init__(
        self,
        dialect: Dialect,
        generation: Generation,
        snapshot: Snapshot,
        scorer: Scorer,
        conditions: Sequence[Condition],
    ) -> None:
        self.dialect, self.index, self.scorer = dialect, generation.index, scorer
        self.vectors = [field for field in generation.vectors if field.key == scorer.key]
        self.targets = {"term": {"source": scorer.target.name}}
        self.filters = [
            self.targets,
            {"term": {"findable": scorer.score}},
            *(_filter(snapshot, scorer, condition) for condition in conditions),
        ]
        self.few = np.count_nonzero(meeting(conditions, scorer.target, scorer.eligible)) <= layout.EXACT_UP_TO

    def is_exact(self, k: int) -> bool:
        return bool(self.few or k > _LARGEST_APPROXIMATE_K)

    def requests(self, queries: Vectors, k: int) -> list[Request]:
        packed = [field.pack(self.scorer, queries) for field in self.vectors]
        return [
            self._request(
                [(field, block[row]) for field, block in zip(self.vectors, packed, strict=True)], terms, k
            )
            for row, terms in enumerate(self._terms(queries))
        ]

    def _request(
        self, vectors: list[tuple[layout.VectorField, Floats]], terms: list[Json], k: int
    ) -> Request:
        vectors = [(field, vector) for field, vector in vectors if vector.any()]
        # No product falls below -|query|·|target|. A server bends or refuses the scores that are negative.
        lifts = [float(np.ceil(np.linalg.norm(vector) * field.norm + 0.01)) for field, vector in vectors]
        scripts = [
            self.dialect.product(field.path, [*vector[:-1].tolist(), lift])
            for (field, vector), lift in zip(vectors, lifts, strict=True)
        ]
        products = [{"script_score": {"query": self.targets, "script": script}} for script in scripts]
        body: Json = {"size": k, "track_total_hits": False, "_source": ["source", "id", "title", "fields"]}
        if self.is_exact(k):
            body |= {"query": self._sum([*products, *terms]), "sort": ["_score", "row"]}
        else:
            among = {"bool": {"filter": self.filters}}
            neighbours = [
                self.dialect.nearest(field.path, vector.tolist(), max(_NEIGHBOURS, 2 * k), among)
                for field, vector in vectors
                if field.searchable
            ]
            exact = {
                "rescore_query": self._sum([*products, *terms]),
                "query_weight": 0,
                "rescore_query_weight": 1,
            }
            body |= {
                "query": self._sum([*neighbours, *terms]),
                "rescore": {"window_size": max(_RESCORED, 5 * k), "query": exact},
            }
        return Request(self.index, body, sum(lifts) + len(lifts) - self.scorer.offset)

    def _sum(self, clauses: list[Json]) -> Json:
        return {"bool": {"filter": self.filters, "should": clauses}}

    def _terms(self, queries: Vectors) -> list[list[Json]]:
        matrix, prefix = layout.terms(self.scorer, queries), f"terms.{layout.score_name(self.scorer)}"
        room = _MOST_CLAUSES - 2 * (len(self.filters) + len(self.vectors))
        clauses = []
        for start, stop in zip(matrix.indptr, matrix.indptr[1:], strict=False):
            kept = start + np.argsort(-matrix.data[start:stop], kind="stable")[:room]
            weights = zip(matrix.indices[kept].tolist(), matrix.data[kept].tolist(), strict=True)
            clauses.append(
                [
                    {"rank_feature": {"field": f"{prefix}.{term}", "linear": {}, "boost": boost}}
                    for term, boost in weights
                ]
            )
        return clauses


def _filter(snapshot: Snapshot, scorer: Scorer, condition: Condition) -> Json:
    field = condition.field
    if field != "id":
        field = f"fields.{layout.field_name(snapshot, scorer.target, field)}"
    value = layout.indexable(condition.value)
    if condition.operator in _RANGES:
        bound = condition.through if condition.through and condition.operator in ("<=", ">") else value
        return {"range": {field: {_RANGES[condition.operator]: bound}}}
    within = {"range": {field: {"gte": value, "lte": condition.through}}}
    equal = within if condition.through else {"term": {field: value}}
    return equal if condition.operator == "=" else {"bool": {"must_not": [equal]}}
