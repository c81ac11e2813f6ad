"""`cst index`: train a model and make its index live."""

from collections.abc import Callable, Sequence

from cst_core.arrays import Ints
from cst_core.workers import Workers, one_blas_thread
from cst_indexer.building.assembly import embedded, encoded
from cst_indexer.building.caching import precomputed
from cst_indexer.building.changes import stored
from cst_indexer.building.inputs import Collection
from cst_indexer.building.training import train
from cst_indexer.folder.versions import Draft, Folder
from cst_indexer.model import Settings
from cst_indexer.snapshot import Drift, Snapshot
from cst_indexer.sources.source import Source


def build(
    folder: Folder, given: Collection | Callable[[Draft], Collection], settings: Settings, workers: Workers
) -> Snapshot:
    """From a collection, or from a function that reads one into the new version."""
    with folder.writer() as writer:
        draft = writer.begin()
        collection = given(draft) if callable(given) else given
        snapshot = writer.save(assemble(draft, collection, settings, workers))
        writer.activate(snapshot.version)
    return snapshot


def assemble(
    draft: Draft,
    collection: Collection,
    settings: Settings,
    workers: Workers,
    old: Snapshot | None = None,
    numbers: Sequence[Ints] = (),
    retrain: bool = True,
) -> Snapshot:
    """A version of the index. It reuses an older one's work for the documents that kept their `numbers`."""
    each = range(len(collection.sources))
    kept = None if retrain else old

    def store(n: int) -> Source:
        source = collection.sources[n]
        if old:
            return stored(draft, source, old.sources[n], numbers[n])
        return source if draft.holds(source.documents.segments[0].file) else stored(draft, source)

    with one_blas_thread():
        sources = tuple(workers.map(store, each))
        embeddings = tuple(
            embedded(draft, settings.encoder, sources[n], old.embeddings[n] if old else None, workers)
            for n in each
            if settings.encoder
        )
        model, ready = (
            (kept.model, [None for _ in each]) if kept else train(collection, settings, embeddings, workers)
        )
        model = model if kept else draft.store("model", model)
        vectors = tuple(
            encoded(
                draft, model, n, sources[n], embeddings, kept.vectors[n] if kept else None, workers, ready[n]
            )
            for n in each
        )
        del ready
        drift = kept.drift if kept else Drift(collection.documents, collection.matches)
        notes, blocks = (*collection.notes, *model.notes), collection.blocks(settings.same)
        trained = kept.trained if kept else draft.version
        snapshot = Snapshot(
            draft.version,
            settings,
            collection.origin,
            drift,
            sources,
            collection.links,
            notes,
            model,
            trained,
            embeddings,
            vectors,
            blocks,
            {},
        )
        return precomputed(draft, snapshot, kept, workers)
