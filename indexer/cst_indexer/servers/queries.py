"""The requests that make a server retrieve a space's targets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.retrieval.store import Scope
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.workers import blocks
from cst_indexer.servers import layout
from cst_indexer.servers.dialects import Dialect, Json
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition, meeting
from cst_indexer.sources.source import Source
from cst_indexer.stores.spaces import Space

_MOST_CLAUSES, _MOST_TERMS = 1024, 65_536  # a server's limits
_RANGES = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}

_NEIGHBOURS = 200  # from each graph, at least
_RESCORED = 1000  # candidates per shard, at least
_LARGEST_APPROXIMATE_K = 1000


@dataclass(frozen=True)
class SearchRequest:
    body: Json
    shift: float  # a hit's score is its `_score` less this


class QueryBuilder:
    """Writes the requests for one space."""

    def __init__(self, dialect: Dialect, snapshot: Snapshot, space: Space) -> None:
        self.dialect, self.snapshot, self.space = dialect, snapshot, space
        self.fields = layout.vector_fields(snapshot, space)

    def is_exact(self, k: int, scope: Scope) -> bool:
        return bool(np.count_nonzero(scope.allowed) <= layout.EXACT_UP_TO or k > _LARGEST_APPROXIMATE_K)

    def requests(self, queries: Vectors, count: int, k: int, scope: Scope) -> list[SearchRequest]:
        """The scope has no blocks."""
        among, exact = self._among(scope), self.is_exact(k, scope)
        dense = {self.fields[name]: each for name, each in queries.items() if isinstance(each, Dense)}
        room = _MOST_CLAUSES - (2 + len(dense)) * (2 * len(among) + 2)
        return [
            self._request(dense, row, self._terms(queries, row, room), k, among, exact)
            for row in range(count)
        ]

    def _among(self, scope: Scope) -> list[Json]:
        """What the conditions do not express, such as a block, is listed by the documents' numbers."""
        space = self.space
        clauses = filters(self.snapshot, space, scope.conditions)
        if np.array_equal(scope.allowed, meeting(scope.conditions, space.source, space.eligible)):
            return clauses
        numbers = space.source.documents.numbers[scope.allowed].tolist()
        listed = [{"terms": {"number": numbers[part]}} for part in blocks(len(numbers), _MOST_TERMS)]
        return [*clauses, {"bool": {"should": listed}}]

    def _request(
        self,
        dense: dict[layout.VectorField, Dense],
        row: int,
        terms: list[Json],
        k: int,
        among: list[Json],
        exact: bool,
    ) -> SearchRequest:
        def total(clauses: list[Json]) -> Json:
            return {"bool": {"filter": among, "should": [*clauses, *terms]}}

        products, neighbours, shift = [], [], 0.0
        for field, vectors in dense.items():
            codes, scale = vectors.codes[row].tolist(), float(vectors.scales[row])
            if not (length := abs(scale) * float(np.linalg.norm(codes))):
                continue
            # A server refuses a negative score. No target is longer than 1, so this lifts all above zero.
            shift += (lift := float(np.ceil(length + 0.01)))
            script = self._product(field, codes, scale, lift)
            products.append({"script_score": {"query": among[0], "script": script}})
            if not exact and field.searchable:
                wanted, kept = max(_NEIGHBOURS, 2 * k), {"bool": {"filter": among}}
                nearest = self.dialect.nearest(f"vectors.{field.name}", codes, wanted, kept)
                neighbours.append({"bool": {"must": nearest, "boost": 2 * length}})  # it scores (1 + cos) / 2
        body: Json = {"size": k, "track_total_hits": False}
        if exact:
            return SearchRequest(body | {"query": total(products), "sort": ["_score", "id"]}, shift)
        rescoring = {"rescore_query": total(products), "query_weight": 0, "rescore_query_weight": 1}
        window = {"window_size": max(_RESCORED, 5 * k), "query": rescoring}
        return SearchRequest(body | {"query": total(neighbours), "rescore": window}, shift)

    def _product(self, field: layout.VectorField, codes: list[int], scale: float, lift: float) -> Json:
        places = {"field": f"vectors.{field.name}", "scales": f"scales.{field.name}"}
        return {
            "source": f"params.lift + params.scale * doc[params.scales].value * {self.dialect.product}",
            "params": places | {"vector": codes, "scale": scale, "lift": lift},
        }

    def _terms(self, queries: Vectors, row: int, room: int) -> list[Json]:
        """A clause for each of the strongest terms. One that repeats adds up."""
        weights = defaultdict[str, float](float)
        for name, matrix in queries.items():
            if not isinstance(matrix, Dense) and name in self.fields:
                entries = slice(*matrix.indptr[row : row + 2])
                for term, weight in zip(
                    matrix.indices[entries].tolist(), matrix.data[entries].tolist(), strict=True
                ):
                    weights[f"terms.{self.fields[name].name}.{term}"] += weight
        return [
            {"rank_feature": {"field": field, "linear": {}, "boost": weight / layout.TERM_UNIT}}
            for field, weight in sorted(weights.items(), key=lambda item: -item[1])[:room]
        ]


def filters(snapshot: Snapshot, space: Space, conditions: Sequence[Condition]) -> list[Json]:
    """The first keeps the space's targets, and the others are the conditions."""
    findable = {"term": {"findable": layout.space_name(space)}}
    return [findable, *(_filter(snapshot, space.source, condition) for condition in conditions)]


def _filter(snapshot: Snapshot, target: Source, condition: Condition) -> Json:
    field = condition.field
    if field != "id":
        field = f"fields.{layout.field_name(snapshot, target, field)}"
    value = layout.indexable(condition.value)
    if condition.operator in _RANGES:
        bound = condition.through if condition.through and condition.operator in ("<=", ">") else value
        return {"range": {field: {_RANGES[condition.operator]: bound}}}
    within = {"range": {field: {"gte": value, "lte": condition.through}}}
    equal = within if condition.through else {"term": {field: value}}
    return equal if condition.operator == "=" else {"bool": {"must_not": [equal]}}
