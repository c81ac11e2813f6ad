"""Reasons not to let a nightly version go live."""

from collections.abc import Iterator

import numpy as np

from cst_core.corpus import count_matches
from cst_core.metrics import Ranking
from cst_core.ranking.model import Heldout
from cst_core.sparse import pair_matrix
from cst_core.training.heldout import FEWEST_QUERIES
from cst_indexer.arrow import rows_in
from cst_indexer.building.inputs import Collection
from cst_indexer.building.sampling import renumbered
from cst_indexer.snapshot import Snapshot

MOST_SHRINKAGE = 0.2
MOST_QUALITY_LOSS = 0.1

_PROBES = 200


def shrinkage(old: Snapshot, new: Collection) -> Iterator[str]:
    """A link that goes with a deleted document is no loss of its own."""
    pairs = [*zip(old.sources, new.sources, strict=True)]
    for before, after in pairs:
        if _shrunk(len(before), len(after)):
            yield f"{after.name} has shrunk from {len(before):,} to {len(after):,} documents"
    if _shrunk(count_matches(old.links), new.matches):
        places = [rows_in(after.table["id"], before.table["id"]) for before, after in pairs]
        surviving = count_matches([renumbered(links, places) for links in old.links])
        if _shrunk(surviving, new.matches):
            yield f"the known links have shrunk from {surviving:,} to {new.matches:,}"


def _shrunk(before: int, after: int) -> bool:
    return before - after > max(MOST_SHRINKAGE * before, 1)


def quality_loss(old: Snapshot, new: Snapshot, retrained: bool) -> Iterator[str]:
    """A new model shows its held-out quality. An old one is probed with links, by the pairs' own scores."""
    for pair in old.model.pairs:
        names = " to ".join(old.sources[source].name for source in pair.sources)
        if not (successor := new.model.pair(*pair.sources)):
            yield f"{names} can no longer be matched"
            continue
        if retrained:
            before, after = _comparable(pair.heldout[0], successor.heldout[0])
        else:
            before, after = (_probe(snapshot, *pair.sources) for snapshot in (old, new))
        if before - after > MOST_QUALITY_LOSS:
            yield f"quality from {names} has dropped from MRR {before:.2f} to {after:.2f}"


def _comparable(old: Heldout, new: Heldout) -> tuple[float, float]:
    """Their MRRs, or NaN. A figure that skewed links have flattered is no bar for one of fair links."""
    if min(len(old), len(new)) < FEWEST_QUERIES or (old.caveat and not new.caveat):
        return np.nan, np.nan
    return old.combined.mrr, new.combined.mrr


def _probe(snapshot: Snapshot, source: int, target: int) -> float:
    """The MRR of linked documents, or NaN if too few of them are left."""
    known = snapshot.known(source, target)
    rows = np.unique(known[:, 0])
    rows = rows[:: len(rows) // _PROBES + 1]
    if len(rows) < FEWEST_QUERIES:
        return np.nan
    gold = pair_matrix(known, (len(snapshot.sources[source]), len(snapshot.sources[target])))[rows]
    return Ranking.of(
        snapshot.precomputed[source, target].cache.read(rows).best(10).rows, gold
    ).mean_reciprocal_rank()
