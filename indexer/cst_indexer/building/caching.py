"""The candidates and beliefs that a version of the index keeps for its documents."""

from dataclasses import replace
from functools import partial

import numpy as np

from cst_core.arrays import Ints
from cst_core.ranking.candidates import Beliefs, CandidateCache
from cst_core.ranking.pipeline import DEPTH
from cst_core.ranking.precompute import list_candidates, precompute
from cst_core.retrieval.segments import Segmented
from cst_core.retrieval.store import Store
from cst_core.retrieval.top import Top
from cst_core.workers import Workers
from cst_indexer.building.merging import MOST_DOCUMENTS, copied, merged, with_new_segments
from cst_indexer.folder.versions import Draft
from cst_indexer.snapshot import Precomputed, Snapshot
from cst_indexer.stores import approximate
from cst_indexer.stores.approximate import FolderStore
from cst_indexer.stores.spaces import Space

_LABEL = "Listing candidates"
_DEPTH_IF_LARGE = 64
_LEAST_SHARE = 1 / 3  # of the effort in a segment
_SPARE = 12  # so that a list still has enough after some of its targets are deleted

Ends = tuple[int, int]


def precomputed(draft: Draft, snapshot: Snapshot, old: Snapshot | None, workers: Workers) -> Snapshot:
    """With every direction's candidates and beliefs. `old` has the same model, and lends what still holds."""
    pairs = [(pair.sources, pair.sources[::-1]) for pair in snapshot.model.pairs]
    carried = {ends: _carried(snapshot, old, ends) for both in pairs for ends in both}
    before = replace(snapshot, precomputed=carried)
    listed = replace(snapshot, precomputed={ends: _listed(draft, before, ends, workers) for ends in carried})
    done = {}
    for both in pairs:
        pipelines = [listed.pipeline(*ends, _quick_store) for ends in both]
        fresh = [np.flatnonzero(carried[ends].cache.lists.places < 0).astype(np.int32) for ends in both]
        for ends, (cache, beliefs) in zip(both, precompute(pipelines, fresh, workers), strict=True):
            lists = merged(draft, "candidates", cache.lists, copied)
            done[ends] = Precomputed(replace(cache, lists=lists), beliefs)
    return replace(snapshot, precomputed=done)


def _carried(snapshot: Snapshot, old: Snapshot | None, ends: Ends) -> Precomputed:
    ours, theirs = (snapshot.sources[each].documents.numbers for each in ends)
    lists = old.precomputed[ends].cache.lists.segments if old else ()
    return Precomputed(CandidateCache(Segmented(lists, ours), theirs), Beliefs.none(len(ours), len(theirs)))


def _listed(draft: Draft, snapshot: Snapshot, ends: Ends, workers: Workers) -> Precomputed:
    """With a list for each document that has none. It is as long as the older lists."""
    ahead = snapshot.precomputed[ends]
    old = ahead.cache.lists
    depth = old.segments[0].content.rows.shape[1] if old.segments else _depth(snapshot, ends)
    create = partial(_lists, snapshot, ends, depth)
    lists = with_new_segments(draft, "candidates", old, old.numbers, create, workers, _LABEL)
    return replace(ahead, cache=replace(ahead.cache, lists=lists))


def _depth(snapshot: Snapshot, ends: Ends) -> int:
    large = max(len(snapshot.sources[each]) for each in ends) > approximate.ANSWERING.exact_up_to
    return _DEPTH_IF_LARGE if large else DEPTH + _SPARE


def _lists(snapshot: Snapshot, ends: Ends, depth: int, rows: Ints, workers: Workers) -> Top:
    top = list_candidates(snapshot.pipeline(*ends, _quick_store), rows, depth, workers, _LABEL)
    return snapshot.precomputed[ends].cache.numbered(top)


def _quick_store(space: Space) -> Store:
    """Beyond two full segments, they share one effort, so that time grows little faster than the source."""
    effort = approximate.PRECOMPUTING
    share = float(np.clip(2 * MOST_DOCUMENTS / len(space.source), _LEAST_SHARE, 1))
    return FolderStore(
        space.vectors, replace(effort, codes=int(share * effort.codes), postings=int(share * effort.postings))
    )
