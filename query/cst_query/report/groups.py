"""The topic mixes of groups of documents, side by side."""

from dataclasses import dataclass

import numpy as np

from cst_indexer.snapshot import Snapshot
from cst_query.topics import Group, Topic, Topics, pair_to_compare

_GROUPS = 10
_TOPICS = 14
_MOST_VALUES = 50  # of a field that is chosen unasked


@dataclass(frozen=True)
class Comparison:
    field: str
    count: int  # of all groups
    groups: list[Group]  # the largest
    topics: list[Topic]  # those that lead in one of them
    closest: tuple[Group, Group] | None
    shared: list[Topic]  # by the closest two

    @classmethod
    def of(cls, topics: Topics, field: str) -> "Comparison":
        groups, listed = topics.groups(field), topics.all()
        closest = pair_to_compare(groups)
        leading = [listed[number] for number in _leading(groups[:_GROUPS])]
        shared = topics.leading(closest[0] & closest[1]) if closest else []
        return cls(field, len(groups), groups[:_GROUPS], leading, closest, shared)

    @property
    def largest_share(self) -> float:
        return max(float(group.mix.max()) for group in self.groups)


def likely_field(snapshot: Snapshot) -> str | None:
    """A field that sorts documents into a few groups: one of words before one of numbers, in most sources."""
    merits: dict[str, tuple[bool, int]] = {}
    for source in snapshot.sources:
        for name, field in source.fields.items():
            if 2 <= len(field.values.unique()) <= min(_MOST_VALUES, len(source) / 2):
                merits[name] = field.kind in ("text", "list"), merits.get(name, (False, 0))[1] + 1
    return max(merits, key=merits.__getitem__, default=None)


def _leading(groups: list[Group]) -> list[int]:
    """Every group's first topic, then every group's second, and so on; ordered by the group that has most."""
    if not groups:
        return []
    mixes = np.array([group.mix for group in groups])
    in_turn = np.argsort(-mixes, kind="stable").T.ravel().tolist()
    chosen = [topic for topic in dict.fromkeys(in_turn) if mixes[:, topic].any()][:_TOPICS]
    return sorted(chosen, key=lambda topic: (mixes[:, topic].argmax(), -mixes[:, topic].max()))
