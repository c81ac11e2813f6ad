"""Topics with each source's words side by side, and the topics of groups of documents."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats
from cst_core.corpus import WORDS
from cst_core.topics import TopicModel
from cst_indexer.errors import InputError
from cst_indexer.snapshot import Snapshot

WORDS_SHOWN = 8
MOST_GROUPS = 20_000

_COMPARED = 200  # the largest groups, among which the two most alike are sought


@dataclass(frozen=True)
class Topic:
    number: int  # from 0; the same in every output
    share: float  # of the collection, or of the group, that it was asked for
    words: dict[str, list[str]]  # per source, likeliest first


@dataclass(frozen=True)
class Group:
    """The documents, in any source, that have one value in a field."""

    name: str
    documents: int
    mix: Floats  # [topics]: the mean of their topic shares


def topic_words(
    snapshot: Snapshot, model: TopicModel, count: int = WORDS_SHOWN
) -> list[dict[str, list[str]]]:
    """For each topic, each source's likeliest words."""
    spell = snapshot.model.vocabulary.spell
    columns = {
        source.name: model.top_words(number, count)[0] for number, source in enumerate(snapshot.sources)
    }
    return [
        {name: spell(WORDS, top[topic]) for name, top in columns.items()} for topic in range(model.topics)
    ]


class Topics:
    """The BLDA topics of an index."""

    def __init__(self, snapshot: Snapshot, words: int = WORDS_SHOWN) -> None:
        if words < 1:
            raise InputError(f"A topic needs at least one word to show, not {words}.")
        self.snapshot = snapshot
        self.words = topic_words(snapshot, snapshot.model.blda, words)
        self._mixes = [embedding.mixes for embedding in snapshot.embeddings]

    def all(self) -> list[Topic]:
        """In the order of their numbers."""
        shares = _normalised(np.sum([mixes.sum(axis=0) for mixes in self._mixes], axis=0))
        return [self._topic(number, shares) for number in range(len(shares))]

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
        return self._largest(group.mix, count)

    def shared(self, first: Group, second: Group, count: int = 5) -> list[Topic]:
        """A topic's share here is the smaller of the two groups' shares."""
        return self._largest(np.minimum(first.mix, second.mix), count)

    def _largest(self, shares: Floats, count: int) -> list[Topic]:
        return [
            self._topic(number, shares)
            for number in np.argsort(-shares, kind="stable")[:count].tolist()
            if shares[number]
        ]

    def _topic(self, number: int, shares: Floats) -> Topic:
        return Topic(number, round(float(shares[number]), 6), self.words[number])


def pair_to_compare(groups: list[Group], names: tuple[str, str] | None = None) -> tuple[Group, Group] | None:
    """The two named groups, or else the two whose topics overlap most."""
    if names:
        named = {group.name: group for group in groups}
        if missing := [name for name in names if name not in named]:
            raise InputError(
                f"There is no group {missing[0]!r}. The largest are: {', '.join([*named][:10])}."
            )
        return named[names[0]], named[names[1]]
    if len(groups) < 2:
        return None
    mixes = np.array([group.mix for group in groups[:_COMPARED]])
    overlaps = np.triu([np.minimum(mix, mixes).sum(axis=1) + 1 for mix in mixes], 1)
    first, second = np.unravel_index(overlaps.argmax(), overlaps.shape)
    return groups[first], groups[second]


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / max(weights.sum(), 1e-9), np.float32)
