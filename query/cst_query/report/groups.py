"""The topic mixes of groups of documents, side by side."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cst_indexer.snapshot import Snapshot
from cst_query.topics import Group, Topic, Topics, pair_to_compare

_TABLED = 10
_OFFERED = 1_000
_NAME_END = 24  # characters kept at each end of a long name
_TOPICS = 14
_MOST_VALUES = 50  # of a field that is chosen unasked


@dataclass(frozen=True)
class Comparison:
    field: str
    groups: list[Group]  # largest first
    topics: list[Topic]  # those that lead in a group of the table
    pair: tuple[Group, Group] | None  # the two that were named, or else the two most alike
    shared: list[Topic]  # by that pair

    @classmethod
    def of(cls, topics: Topics, field: str, between: tuple[str, str] | None = None) -> "Comparison":
        groups, listed = topics.groups(field), topics.all()
        pair = pair_to_compare(groups, between)
        leading = [listed[number] for number in _leading(groups[:_TABLED])]
        return cls(field, groups, leading, pair, topics.leading(pair[0] & pair[1]) if pair else [])

    @property
    def tabled(self) -> list[Group]:
        return self.groups[:_TABLED]

    @property
    def offered(self) -> list[Group]:
        """For the reader to choose from."""
        return self.groups[:_OFFERED]

    @property
    def largest_share(self) -> float:
        return max(float(group.mix.max()) for group in self.tabled)

    @property
    def short_names(self) -> dict[str, str]:
        """A long name loses its middle, unless it differs from another only there."""
        short = {
            name: f"{name[:_NAME_END]}…{name[-_NAME_END:]}" if len(name) > 2.5 * _NAME_END else name
            for name in (group.name for group in self.groups)
        }
        uses = Counter(short.values())
        return {name: shown if uses[shown] == 1 else name for name, shown in short.items()}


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
