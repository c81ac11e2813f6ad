"""What is learned about one pair of sources. It stays as it is while documents and links come and go."""

from collections.abc import Sequence
from dataclasses import dataclass

from cst_core.arrays import Floats, Ints, Mask
from cst_core.ranking.calibration import Calibration
from cst_core.ranking.records import Records
from cst_core.ranking.signals.likelihood import QueryLikelihood
from cst_core.ranking.signals.signal import Signal
from cst_core.retrieval.store import Indexed
from cst_core.retrieval.vectors import Vectors

BY_ID = "by id"
"""Beside the kinds of query, names what applies to a document of the index."""


@dataclass(frozen=True)
class Direction:
    """How one side's queries are ranked."""

    weights: dict[str, dict[str, float]]  # per kind of query, the features of a pair
    collection: dict[str, float]  # the features that depend on other documents and on the links
    sharpness: float  # turns a score by id into log-odds
    calibrations: dict[str, Calibration]  # per kind of query, and `BY_ID`


@dataclass(frozen=True)
class Quality:
    map: float
    mrr: float
    p1: float


@dataclass(frozen=True)
class Heldout:
    """How well the score ranks known links that it did not see."""

    combined: Quality
    keywords: Quality  # TF-IDF cosine, on the same queries and targets
    rows: Ints  # [queries]
    best: Ints  # [queries]: each one's best hit
    probabilities: Floats  # [queries]
    right: Mask  # [queries]
    caveat: str  # why these figures say nothing of new queries, if they do not

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class PairModel:
    signals: tuple[Signal, ...]
    directions: tuple[Direction, Direction]  # by the side that asks
    exclusive: tuple[
        float, float
    ]  # per side, from 0 to 1: how certain it is that a document has one partner at most

    @property
    def likelihood(self) -> QueryLikelihood:
        return next(signal for signal in self.signals if isinstance(signal, QueryLikelihood))

    @property
    def one_to_one(self) -> bool:
        return min(self.exclusive) > 0.5


def encode(signals: Sequence[Signal], side: int, records: Records) -> Vectors:
    return {name: vector for signal in signals for name, vector in signal.encode(side, records).items()}


def indexed(signals: Sequence[Signal], vectors: Vectors) -> Indexed:
    return Indexed.of(vectors, [name for signal in signals for name in signal.searched])
