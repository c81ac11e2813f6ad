"""`cst index`: train a model and make its index live."""

from cst_core.workers import Workers, one_blas_thread
from cst_indexer.building.assembly import assemble
from cst_indexer.building.inputs import Collection
from cst_indexer.building.training import train
from cst_indexer.folder.versions import Draft, Folder
from cst_indexer.model import Settings
from cst_indexer.snapshot import Drift, Snapshot


def build(folder: Folder, collection: Collection, settings: Settings, workers: Workers) -> Snapshot:
    with folder.writer() as writer:
        snapshot = writer.save(trained(writer.begin(), collection, settings, workers))
        writer.activate(snapshot.version)
    return snapshot


def trained(draft: Draft, collection: Collection, settings: Settings, workers: Workers) -> Snapshot:
    drift = Drift(collection.documents, collection.matches)
    with one_blas_thread():
        embedded = train(collection, settings, draft.scratch, workers)
        return assemble(draft, collection, settings, drift, embedded, workers)
