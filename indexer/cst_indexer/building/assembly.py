"""From a model and a collection to a version of the index. A first build and a nightly one share all this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from cst_core.arrays import Ints, Sparse
from cst_core.combined import Carried, Standing, settle
from cst_core.corpus import Links
from cst_core.search.nearest import Top, exact_top
from cst_core.search.vectors import Vectors
from cst_core.workers import ONE_THREAD, Workers, blocks
from cst_indexer.arrow import to_arrow
from cst_indexer.building.detours import with_detours
from cst_indexer.building.inputs import Collection
from cst_indexer.building.training import Embedded
from cst_indexer.folder.spool import map_arrays, spool
from cst_indexer.folder.versions import Draft
from cst_indexer.model import Embedding, Model, Settings
from cst_indexer.scoring import Scorer, distinct_scorers
from cst_indexer.snapshot import Drift, Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores.approximate import SURVEYING, spread_rows
from cst_indexer.stores.lookup import Lookup

_BATCH = 2048
_QUERY_SAMPLE = 2048
_FEW_QUERIES, _FEW_TARGETS = 2048, 40_000  # scanning for or among these costs less than building a lookup


def assemble(
    draft: Draft,
    collection: Collection,
    settings: Settings,
    drift: Drift,
    embedded: Embedded,
    workers: Workers,
    previous: Snapshot | None = None,
) -> Snapshot:
    """Embed the documents that are not yet, and settle all that depends on the whole collection.

    `previous` is the version from which `embedded` comes, if the model is not new.
    """
    sources, model = collection.sources, embedded.model
    complete = partial(_completed, embedded, sources, draft.scratch, workers)
    embeddings = tuple(workers.map(complete, range(len(sources))))

    def standing(position: int) -> Standing:
        first, second = model.spans[position].sources
        places = embedded.places[first], embedded.places[second]
        return settle(
            model.spans[position].bridge,
            (embeddings[first].contents[second], embeddings[second].contents[first]),
            (sources[first].citations, sources[second].citations),
            with_detours(Links.between(collection.links, first, second), collection.links),
            _Survey(draft.scratch, workers),
            workers,
            Carried(previous.standings[position], places) if previous else None,
        )

    standings = tuple(map(standing, range(len(model.spans))))
    snapshot = Snapshot(
        draft.version,
        settings,
        collection.origin,
        drift,
        sources,
        collection.links,
        model,
        embeddings,
        standings,
        {},
    )
    return replace(snapshot, lookups=_lookups(snapshot, previous, draft.scratch, workers))


def _completed(
    embedded: Embedded, sources: Sequence[Source], scratch: Path, workers: Workers, source: int
) -> Embedding:
    earlier, places, table = embedded.embeddings[source], embedded.places[source], sources[source].table
    if np.array_equal(places, np.arange(earlier.mixes.shape[0])):
        return earlier
    spans = blocks(len(table), _BATCH)
    missing = [rows.start + np.flatnonzero(places[rows] < 0) for rows in spans]
    batches = [table.select(["title", "text"]).take(to_arrow(rows)) for rows in missing if len(rows)]
    fresh = workers.spread(
        partial(_embed, embedded.model, source), batches, f"Embedding {sources[source].name}"
    )

    def merged() -> Iterator[Embedding]:
        for rows in spans:
            new = next(fresh) if (places[rows] < 0).any() else earlier
            yield map_arrays(partial(_interleave, places[rows]), earlier, new)

    return spool(merged(), scratch)


def _embed(model: Model, source: int, table: pa.Table) -> Embedding:
    return model.embed(source, table["title"].to_pylist(), table["text"].to_pylist())


def _interleave(places: Ints, old: np.ndarray | Sparse, new: np.ndarray | Sparse) -> np.ndarray | Sparse:
    """Old rows where `places` names them, and the new rows, in turn, where it has -1."""
    kept = places >= 0
    if kept.all():
        return old[places]
    both = [old[places[kept]], new]
    stacked = sparse.vstack(both, "csr") if sparse.issparse(old) else np.concatenate(both)
    return stacked[np.argsort(np.argsort(~kept, kind="stable"))]


@dataclass
class _Survey:
    """Searches for many documents at once, before the version's own lookups exist."""

    scratch: Path
    workers: Workers
    lookups: dict[int, tuple[Vectors, Lookup]] = field(default_factory=dict)  # by the identity of the targets

    def __call__(self, queries: Vectors, targets: Vectors, k: int) -> Top:
        if len(targets) <= _FEW_TARGETS or (len(queries) <= _FEW_QUERIES and id(targets) not in self.lookups):
            return exact_top(queries, targets, k, self.workers)
        if id(targets) not in self.lookups:
            sample = queries[spread_rows(len(queries), _QUERY_SAMPLE)]
            lookup = Lookup.build(targets, lambda: sample, self.scratch, self.workers, approximate=True)
            self.lookups[id(targets)] = targets, lookup
        everything = np.ones(len(targets), bool)
        return self.lookups[id(targets)][1].top(queries, targets, everything, k, self.workers, SURVEYING)


def _lookups(
    snapshot: Snapshot, previous: Snapshot | None, scratch: Path, workers: Workers
) -> dict[str, Lookup]:
    def build(scorer: Scorer) -> Lookup:
        queries = partial(scorer.by_id, spread_rows(len(scorer.source), _QUERY_SAMPLE))
        earlier = previous.lookups[scorer.key] if previous else None
        return Lookup.build(scorer.targets, queries, scratch, ONE_THREAD, earlier)

    scorers = distinct_scorers(snapshot)
    lookups = workers.map(build, scorers, "Indexing vectors")
    return {scorer.key: lookup for scorer, lookup in zip(scorers, lookups, strict=True)}
