"""Topics with each source's words side by side, and the topics of groups of documents."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cst_core.arrays import Floats
from cst_core.topics import TopicModel
from cst_indexer.errors import InputError
from cst_indexer.snapshot import Snapshot
from cst_query.output import ResultList

WORDS_SHOWN = 8
MOST_GROUPS = 20_000

_COMPARED = 200  # the largest groups, among which the two most alike are sought


@dataclass(frozen=True)
class Topic:
    number: int  # from 0; the same in every output
    share: float  # of the collection, or of the group, that it was asked for
    words: dict[str, list[str]]  # per source, likeliest first
    group: str | None = None
    documents: int | None = None  # in the group

    def row(self) -> tuple[Any, ...]:
        group = () if self.group is None else (self.group, self.documents)
        return *group, self.number, self.share, *(" ".join(words) for words in self.words.values())


@dataclass(frozen=True)
class Group:
    """The documents, in any source, that have one value in a field."""

    name: str
    documents: int
    mix: Floats  # [topics]: the mean of their topic shares

    def __and__(self, other: "Group") -> "Group":
        """What two groups share: a topic's share is the smaller of theirs."""
        return Group(
            f"{self.name} & {other.name}", self.documents + other.documents, np.minimum(self.mix, other.mix)
        )


def topic_words(
    snapshot: Snapshot, model: TopicModel, count: int = WORDS_SHOWN
) -> list[dict[str, list[str]]]:
    """For each topic, each source's likeliest words."""
    spell = snapshot.model.vocabulary.spell
    columns = {
        source.name: model.top_words(number, count)[0] for number, source in enumerate(snapshot.sources)
    }
    return [{name: spell(top[topic]) for name, top in columns.items()} for topic in range(model.topics)]


class Topics:
    """The BLDA topics of an index."""

    def __init__(self, snapshot: Snapshot, words: int = WORDS_SHOWN) -> None:
        if words < 1:
            raise InputError(f"A topic needs at least one word to show, not {words}.")
        self.snapshot = snapshot
        self.words = topic_words(snapshot, snapshot.model.blda, words)
        self._mixes = [*map(snapshot.mixes, range(len(snapshot.sources)))]

    def all(self) -> list[Topic]:
        """In the order of their numbers."""
        shares = _normalised(np.sum([mixes.sum(axis=0) for mixes in self._mixes], axis=0))
        return [self._topic(number, shares) for number in range(len(shares))]

    def listing(self, by: str | None = None, between: tuple[str, str] | None = None) -> ResultList[Topic]:
        """All topics; or each group's leading ones, and then those that two groups share."""
        names = ["topic", "share", *(source.name for source in self.snapshot.sources)]
        check_between(by, between)
        if by is None:
            return ResultList(self.all(), names, Topic.row)
        groups = self.groups(by)
        pair = pair_to_compare(groups, between)
        listed = [*(pair if between and pair else groups), *([pair[0] & pair[1]] if pair else [])]
        topics = [topic for group in listed for topic in self.leading(group)]
        return ResultList(topics, ["group", "documents", *names], Topic.row)

    def groups(self, field: str) -> list[Group]:
        """Largest first."""
        sums: dict[str, Floats] = defaultdict(lambda: np.zeros(len(self.words), np.float32))
        sizes: dict[str, int] = defaultdict(int)
        if all(field not in source.fields for source in self.snapshot.sources):
            fields = sorted({name for source in self.snapshot.sources for name in source.fields})
            raise InputError(
                f"No source has a field {field!r}. The fields are: {', '.join(fields) or 'none'}."
            )
        for source, mixes in zip(self.snapshot.sources, self._mixes, strict=True):
            members = source.fields[field].groups() if field in source.fields else {}
            if len(members) > MOST_GROUPS:
                raise InputError(
                    f"The field {field!r} has over {MOST_GROUPS:,} values. Choose a coarser one."
                )
            for value, rows in members.items():
                name = value if isinstance(value, str) else f"{value:.15g}"
                sums[name] += mixes[rows].sum(axis=0)
                sizes[name] += len(rows)
        names = sorted(sizes, key=lambda name: (-sizes[name], name))
        return [Group(name, sizes[name], _normalised(sums[name])) for name in names]

    def leading(self, group: Group, count: int = 5) -> list[Topic]:
        return [
            replace(self._topic(number, group.mix), group=group.name, documents=group.documents)
            for number in np.argsort(-group.mix, kind="stable")[:count].tolist()
            if group.mix[number]
        ]

    def _topic(self, number: int, shares: Floats) -> Topic:
        return Topic(number, round(float(shares[number]), 6), self.words[number])


def check_between(by: str | None, between: tuple[str, str] | None) -> None:
    if between and by is None:
        raise InputError("--between compares two values of a field. Name the field with --by.")


def pair_to_compare(groups: list[Group], names: tuple[str, str] | None = None) -> tuple[Group, Group] | None:
    """The two named groups, or else the two whose topics overlap most. One document does not make a group."""
    if names:
        named = {group.name: group for group in groups}
        if missing := [name for name in names if name not in named]:
            raise InputError(
                f"There is no group {missing[0]!r}. The largest are: {', '.join([*named][:10])}."
            )
        return named[names[0]], named[names[1]]
    groups = [group for group in groups if group.documents > 1]
    if len(groups) < 2:
        return None
    mixes = np.array([group.mix for group in groups[:_COMPARED]])
    overlaps = np.triu([np.minimum(mix, mixes).sum(axis=1) + 1 for mix in mixes], 1)
    first, second = np.unravel_index(overlaps.argmax(), overlaps.shape)
    return groups[first], groups[second]


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / max(weights.sum(), 1e-9), np.float32)
