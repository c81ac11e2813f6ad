"""The interface of a signal: one kind of evidence that two records match."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.ranking.records import Records, Sample
from cst_core.retrieval.vectors import Vectors, pair_scores, weighted

Weights: TypeAlias = Mapping[str, float]
Features: TypeAlias = dict[str, Floats]


@dataclass(frozen=True)
class Context:
    """What default weights depend on."""

    typed: bool  # whether the queries are a few typed words, and not documents
    trust: float  # from 0 to 1: how much there was to learn from
    brevity: float  # from 0 to 1: how far the documents are mere names


class TermPair(NamedTuple):
    """A part of a feature: a term of the query, as a column of its view, and one of the target."""

    feature: str
    views: tuple[str, str]
    columns: tuple[int, int]
    value: float


class Signal(ABC):
    """Gives a pair of records one or more named features, each the larger the likelier a match is.

    A signal is a frozen dataclass of arrays and plain values, so that an index can store it. `side` is 0
    or 1: the source that the records, or the queries, come from.
    """

    learned: ClassVar[bool] = False  # whether `fit` reads the pairs, and so must run in every fold
    pretrained: ClassVar[bool] = False  # whether it has something to say without any pair, although it learns

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        """The signals of this kind that suit the sample, as tasks that may run side by side."""

    @property
    @abstractmethod
    def features(self) -> Sequence[str]:
        """Their names, as explanations show them."""

    @abstractmethod
    def defaults(self, context: Context) -> dict[str, float]:
        """Each feature's weight before links correct it. A feature that is left out is not used."""

    @abstractmethod
    def encode(self, side: int, records: Records) -> Vectors:
        """What the index keeps of each record, under names of this signal's own."""

    def encode_query(self, side: int, records: Records) -> Vectors:
        return self.encode(side, records)

    @abstractmethod
    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        """Each feature's value for each pair of rows."""

    @property
    def searched(self) -> tuple[str, ...]:
        """Which of the encoded vectors a store must be able to search."""
        return ()

    def ask(self, side: int, queries: Vectors, weights: Weights) -> Vectors:
        """Vectors by which a store finds candidates. A signal that only re-ranks has none."""
        return {}

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        """The pairs of terms that one pair's features consist of."""
        return iter(())


@dataclass(frozen=True)
class InnerProduct(Signal):
    """A signal whose one feature is the very product that a store computes."""

    name: str

    @property
    def features(self) -> Sequence[str]:
        return (self.name,)

    @property
    def searched(self) -> tuple[str, ...]:
        return (self.name,)

    def ask(self, side: int, queries: Vectors, weights: Weights) -> Vectors:
        return {self.name: weighted(queries[self.name], weights[self.name])}

    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        return {
            self.name: pair_scores(self.ask(side, queries, {self.name: 1}), targets, query_rows, target_rows)
        }


def mixed(context: Context, text: float, name: float, typed: float) -> float:
    """A default weight, from those for texts, for names, and for typed words."""
    return typed if context.typed else float(np.interp(context.brevity, (0, 1), (text, name)))
