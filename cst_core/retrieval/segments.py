"""A source's rows, spread over immutable segments, so that a change writes only what changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import sparse

from cst_core.arrays import Ints
from cst_core.sparse import take_rows

Content = TypeVar("Content")
Tree = TypeVar("Tree")


@dataclass(frozen=True, eq=False)
class Segment(Generic[Content]):
    numbers: Ints  # of its documents. A number is never used again: a changed document gets a new one
    content: Content
    file: str = ""  # once it is stored


@dataclass(frozen=True, eq=False)
class Segmented(Generic[Content]):
    """A document is live if `numbers` has it. Where segments hold the same number, the later counts."""

    segments: tuple[Segment[Content], ...]
    numbers: Ints  # [rows]

    @classmethod
    def of(cls, content: Content, count: int) -> "Segmented[Content]":
        numbers = np.arange(count, dtype=np.int32)
        return cls((Segment(numbers, content),), numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def places(self) -> Ints:
        """[rows]: where each stands among the segments' documents end to end, or -1."""
        held = np.concatenate([np.empty(0, np.int32), *(segment.numbers for segment in self.segments)])
        return positions(held, max(held.max(initial=0), self.numbers.max(initial=0)) + 1)[self.numbers]

    @cached_property
    def rows(self) -> list[Ints]:
        """Per segment, each document's row, or -1 if it is not live there."""
        return np.split(positions(self.places, self._edges[-1] + 1)[:-1], self._edges[1:-1])

    @cached_property
    def _edges(self) -> Ints:
        return np.cumsum([0, *(len(segment.numbers) for segment in self.segments)], dtype=np.int32)

    def locate(self, rows: Ints) -> Iterator[tuple[Content, Ints | slice, Ints]]:
        """For each segment with some of the rows: its content, which rows, and where in it they are."""
        places = self.places[rows]
        if len(self.segments) == 1 or not len(rows):
            yield self.segments[0].content, slice(None), places
            return
        homes = np.searchsorted(self._edges, places, "right") - 1
        for home in np.flatnonzero(np.bincount(homes)):
            chosen = np.flatnonzero(homes == home)
            yield self.segments[home].content, chosen, places[chosen] - self._edges[home]

    def gather(self, rows: Ints, read: Callable[[Content, Ints | slice, Ints], Tree]) -> Tree:
        """What `read` gives for each segment's part of the rows, put back into the rows' order."""
        located = list(self.locate(rows))
        if len(located) == 1:
            return read(*located[0])
        order = np.concatenate([np.asarray(chosen) for _, chosen, _ in located])
        return take(stack([read(*each) for each in located]), positions(order, len(rows)))


def positions(rows: Ints, size: int) -> Ints:
    """Where each of `size` rows stands last among the chosen ones, or -1."""
    places = np.full(size, -1, np.int32)
    places[rows] = np.arange(len(rows))
    return places


def take(tree: Tree, rows: Ints) -> Tree:
    """These rows of every array in a tree of dicts and dataclasses."""
    return _map_arrays(lambda array: take_rows(array, rows) if sparse.issparse(array) else array[rows], tree)


def stack(trees: Sequence[Tree]) -> Tree:
    def join(*arrays: Any) -> Any:
        return sparse.vstack(arrays, "csr") if sparse.issparse(arrays[0]) else np.concatenate(arrays)

    return _map_arrays(join, *trees) if len(trees) > 1 else trees[0]


def _map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    first = trees[0]
    if isinstance(first, dict):
        return {key: _map_arrays(function, *(tree[key] for tree in trees)) for key in first}
    if is_dataclass(first):
        kind: Any = type(first)
        return kind(
            *(_map_arrays(function, *(getattr(tree, part.name) for tree in trees)) for part in fields(kind))
        )
    return function(*trees)
