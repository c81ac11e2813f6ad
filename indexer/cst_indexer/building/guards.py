"""Reasons not to let a nightly version go live."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cst_core.corpus import pair_matrix
from cst_core.metrics import Ranking
from cst_core.workers import ONE_THREAD, Workers
from cst_indexer.arrow import rows_in
from cst_indexer.building.changes import Changes
from cst_indexer.folder.spool import map_arrays
from cst_indexer.scoring import CombinedScorer
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.local import LocalStore

MOST_SHRINKAGE = 0.2
MOST_QUALITY_LOSS = 0.1

_PROBES = 200
_FEWEST_PROBES = 10  # fewer say more about luck than about the index


def shrinkage(changes: dict[str, Changes], old_links: int, new_links: int) -> Iterator[str]:
    for name, change in changes.items():
        before = change.documents - change.added + change.deleted
        if _shrunk(before, change.documents):
            yield f"{name} has shrunk from {before:,} to {change.documents:,} documents"
    if _shrunk(old_links, new_links):
        yield f"the known links have shrunk from {old_links:,} to {new_links:,}"


def _shrunk(before: int, after: int) -> bool:
    return before - after > max(MOST_SHRINKAGE * before, 1)


def quality_loss(old: Snapshot, new: Snapshot, retrained: bool, workers: Workers) -> Iterator[str]:
    """A new model shows its own held-out quality. An old one is probed with links, searched by text alone."""
    new_spans = {span.sources: span for span in new.model.spans}
    for span in old.model.spans:
        names = " to ".join(old.sources[source].name for source in span.sources)
        if span.sources not in new_spans:
            yield f"{names} can no longer be matched"
            continue
        if retrained:
            trials = [each.bridge.heldout[0] for each in (span, new_spans[span.sources])]
            before, after = (
                trial.combined.mrr if len(trial) >= _FEWEST_PROBES else np.nan for trial in trials
            )
        else:
            before, after = workers.map(partial(_probe, *span.sources), (old, new))
        if before - after > MOST_QUALITY_LOSS:
            yield f"quality from {names} has dropped from MRR {before:.2f} to {after:.2f}"


def _probe(source: int, target: int, snapshot: Snapshot) -> float:
    """The MRR of linked documents that the model was tried on, or NaN if too few of them are left."""
    scorer, known = CombinedScorer(snapshot, source, target), snapshot.known(source, target)
    tried = rows_in(scorer.source.table["id"], scorer.span.heldout_ids[0]["query"])
    rows = tried[np.isin(tried, known[:, 0])][:_PROBES]
    if len(rows) < _FEWEST_PROBES:
        return np.nan
    queries = scorer.by_text(map_arrays(lambda block: block[rows], snapshot.embeddings[source]))
    top = LocalStore(snapshot).top(scorer, queries, 10, (), ONE_THREAD)
    gold = pair_matrix(known, (len(scorer.source), len(scorer.target)))[rows]
    return Ranking.of(np.where(scorer.askable[rows, None], top.rows, -1), gold).mean_reciprocal_rank()
