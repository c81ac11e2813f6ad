"""From a model and a collection to a version of the index. A first build and a nightly one share all this."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cst_core.arrays import Floats, Ints
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.pipeline import DEPTH
from cst_core.ranking.precompute import precompute
from cst_core.ranking.scorer import DOCUMENT
from cst_core.retrieval.segments import Segmented, Tree, stack, take
from cst_core.retrieval.store import Store
from cst_core.retrieval.vectors import Dense, Vectors
from cst_core.workers import Workers, blocks
from cst_indexer.building.merging import merged, with_new_segments
from cst_indexer.folder.versions import Draft
from cst_indexer.model import Batch, Model
from cst_indexer.snapshot import Precomputed, Snapshot
from cst_indexer.sources.source import Source
from cst_indexer.stores import approximate
from cst_indexer.stores.approximate import FaissIndexed, FolderStore
from cst_indexer.stores.spaces import SourceVectors, Space, indexed

_BATCH, _ENCODER_BATCH = 1024, 128
_DEPTH_IF_LARGE = 64
_SPARE = 12  # so that a list still has enough after some of its targets are deleted


def embedded(
    draft: Draft, encoder: str, source: Source, old: Segmented[Vectors] | None, workers: Workers
) -> Segmented[Vectors]:
    """The encoder's vectors. No training changes them, so a document is encoded once."""

    def create(rows: Ints) -> Vectors:
        parts = []
        for part in blocks(len(rows), _ENCODER_BATCH):
            vectors = Batch.of(source, rows[part], {}).embedded(encoder, DOCUMENT).embeddings
            parts.append({name: Dense.of(each) for name, each in vectors.items()})
            workers.report(f"Running the encoder on {source.name}", part.stop, len(rows))
        return stack(parts)

    return merged(
        draft,
        "embeddings",
        with_new_segments(draft, "embeddings", old, source.documents.numbers, create),
        _copied,
    )


def embeddings_of(embeddings: Sequence[Segmented[Vectors]], source: int, rows: Ints) -> dict[str, Floats]:
    return (
        {name: vector.floats() for name, vector in _copied(embeddings[source], rows).items()}
        if embeddings
        else {}
    )


def _copied(segmented: Segmented[Tree], rows: Ints) -> Tree:
    return segmented.gather(rows, lambda content, _, places: take(content, places))


def encoded(
    draft: Draft,
    model: Model,
    number: int,
    source: Source,
    embeddings: Sequence[Segmented[Vectors]],
    old: SourceVectors | None,
    workers: Workers,
    ready: Mapping[str, Vectors] | None = None,
) -> SourceVectors:
    """A source's vectors. Training has them `ready` if its sample was the whole source."""
    searched = model.searched(number)

    def searchable(spaces: Mapping[str, Vectors]) -> dict[str, FaissIndexed]:
        return dict(
            zip(spaces, workers.map(lambda key: indexed(spaces[key], searched[key]), [*spaces]), strict=True)
        )

    def create(rows: Ints) -> dict[str, FaissIndexed]:
        if ready and len(rows) == len(source):
            return searchable(ready)
        batches = [
            Batch.of(
                source, rows[part], model.evidence[number], embeddings_of(embeddings, number, rows[part])
            )
            for part in blocks(len(rows), _BATCH)
        ]
        return searchable(
            stack([*workers.spread(partial(_encode, model, number), batches, f"Encoding {source.name}")])
        )

    def copy(current: SourceVectors, rows: Ints) -> dict[str, FaissIndexed]:
        return searchable(
            {key: Space(key, source, names, current).vectors.vectors(rows) for key, names in searched.items()}
        )

    return merged(
        draft, "vectors", with_new_segments(draft, "vectors", old, source.documents.numbers, create), copy
    )


def _encode(model: Model, source: int, batch: Batch) -> dict[str, Vectors]:
    return model.encode(source, model.records(source, batch))


def precomputed(draft: Draft, snapshot: Snapshot, old: Snapshot | None, workers: Workers) -> Snapshot:
    """With every direction's candidates and beliefs. `old` has the same model, and lends what still holds."""
    directions = [ends for pair in snapshot.model.pairs for ends in (pair.sources, pair.sources[::-1])]
    carried = replace(snapshot, precomputed={ends: _carried(snapshot, old, *ends) for ends in directions})
    done = {}
    for first, second in (pair.sources for pair in snapshot.model.pairs):
        pipelines = (
            carried.pipeline(first, second, _quick_store),
            carried.pipeline(second, first, _quick_store),
        )
        large = (
            max(len(snapshot.sources[each]) for each in (first, second)) > approximate.ANSWERING.exact_up_to
        )
        sides = precompute(pipelines, _DEPTH_IF_LARGE if large else DEPTH + _SPARE, workers)
        for ends, (cache, beliefs) in zip(((first, second), (second, first)), sides, strict=True):
            done[ends] = Precomputed(
                replace(cache, lists=merged(draft, "candidates", cache.lists, _copied)), beliefs
            )
    return replace(snapshot, precomputed=done)


def _quick_store(space: Space) -> Store:
    return FolderStore(space.vectors, approximate.PRECOMPUTING)


def _carried(snapshot: Snapshot, old: Snapshot | None, source: int, target: int) -> Precomputed:
    ours, theirs = (snapshot.sources[each].documents.numbers for each in (source, target))
    lists = old.precomputed[source, target].cache.lists.segments if old else ()
    return Precomputed(CandidateCache(Segmented(lists, ours), theirs), Beliefs.none(len(ours), len(theirs)))
