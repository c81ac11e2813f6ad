"""Writing a source's segments: new ones for what changed, and merged ones now and then."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from cst_core.arrays import Ints
from cst_core.retrieval.segments import Segment, Segmented, take
from cst_core.workers import Workers, blocks
from cst_indexer.folder.versions import Draft

Content = TypeVar("Content")

MOST_DOCUMENTS = 2**18
"""In one segment. It bounds the memory of a build and the work of a merge."""

_SOON_MERGED = 1000  # a segment this small is not written until it is known to stay
_GROWTH = 4  # a segment is merged with all after it once they hold this much less than it


def with_new_segments(
    draft: Draft,
    kind: str,
    old: Segmented[Content] | None,
    numbers: Ints,
    create: Callable[[Ints, Workers], Content],
    workers: Workers,
    label: str = "",
) -> Segmented[Content]:
    """With what `create` makes of the rows that no segment holds. On a cluster, workers make and write it."""
    current = Segmented(old.segments if old else (), numbers)
    fresh = np.flatnonzero(current.places < 0).astype(np.int32)
    parts = np.array_split(fresh, len(blocks(len(fresh), MOST_DOCUMENTS))) if len(fresh) else []
    new = workers.delegate(partial(_created, draft, kind, numbers, create), parts, label)
    return Segmented((*current.segments, *new), numbers)


def _created(
    draft: Draft,
    kind: str,
    numbers: Ints,
    create: Callable[[Ints, Workers], Content],
    rows: Ints,
    workers: Workers,
) -> Segment[Content]:
    segment = Segment(numbers[rows], create(rows, workers))
    return draft.store(kind, segment) if len(rows) > _SOON_MERGED else segment


def merged(
    draft: Draft, kind: str, current: Segmented[Content], copy: Callable[[Segmented[Content], Ints], Content]
) -> Segmented[Content]:
    """Sizes fall geometrically, so there are few segments and a document is seldom copied.

    A segment of which most is deleted is copied too, and one that is not yet a file is stored.
    """
    live = [
        (segment, np.sort(rows[rows >= 0]))
        for segment, rows in zip(current.segments, current.rows, strict=True)
    ]
    groups: list[tuple[Segment[Content] | None, Ints]] = []
    for segment, rows in live:
        if len(rows):
            groups.append((segment if 2 * len(rows) > len(segment.numbers) else None, rows))
        while len(groups) > 1 and _due(len(groups[-2][1]), len(groups[-1][1])):
            groups[-2:] = [(None, np.sort(np.concatenate([groups[-2][1], groups[-1][1]])))]
    segments = (segment or Segment(current.numbers[rows], copy(current, rows)) for segment, rows in groups)
    return replace(
        current, segments=tuple(each if each.file else draft.store(kind, each) for each in segments)
    )


def copied(segmented: Segmented[Content], rows: Ints) -> Content:
    return segmented.gather(rows, lambda content, _, places: take(content, places))


def _due(earlier: int, later: int) -> bool:
    return earlier < _GROWTH * later and earlier + later <= MOST_DOCUMENTS
