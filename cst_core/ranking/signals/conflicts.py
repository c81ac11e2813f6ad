"""Agreement and conflict between two columns' terms: what both records have, and what only one has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.kernel import kernel
from cst_core.ranking.records import TEXTUAL, Records, Sample, Unit, column_view
from cst_core.ranking.signals.signal import Context, Features, Signal, TermPair
from cst_core.retrieval.vectors import LEVELS, Vectors, quantised
from cst_core.sparse import Parts, lower_bound, parts, with_values

RECORD = "\0record"
"""Stands for a column that holds the beginnings of all the others. No user's column has this name."""

# What `_overlaps` measures. All but the first two are conflicts, which are negative.
_AGREE, _EQUAL, _DISJOINT, _LESS_LACKED, _MORE_LACKED, _RAREST_LACKED, _BOTH_LACK = range(7)
_MEASURES = (
    "agree",
    "equal",
    "all differ",
    "differ",
    "differ either way",
    "differ in a rare one",
    "differ both ways",
)


@dataclass(frozen=True)
class Conflicts(Signal):
    """A term is lacked if the other record's wider view does not have it. An empty value says nothing."""

    name: str
    own: tuple[str, str]  # per side, the view whose terms are sought,
    wider: tuple[str, str]  # and the view in which the other side's are
    terms: Ints  # ascending: those that several of the sample's records hold
    rarity: Floats  # [terms + 1], up to 1; the last is that of any other term
    priors: tuple[float, ...]  # the default weight of each measure

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        def task(
            name: str, unit: Unit, own: tuple[str, str], wider: tuple[str, str], *priors: float
        ) -> Callable[[], Self]:
            sought, held = ((column_view(a, unit), column_view(b, unit)) for a, b in (own, wider))
            return partial(cls._of, sample, name, sought, held, priors)

        titles, records = ("title", "title"), (RECORD, RECORD)
        tasks: list[Callable[[], Self]] = [
            task("title's codes", "codes", titles, records, 0.5, 0.3, 0.5, 0.5, 0.3, 0.3, 0.5),
            task("title's words", "words", titles, records, 0, 0, 0, 0.3, 0, 0, 0),
        ]
        for column in sample.columns:
            if column.kind in TEXTUAL:
                name = " / ".join(dict.fromkeys(column.names))
                tasks += [
                    task(
                        f"{name}'s words", "words", column.names, column.names, 0.5, 0.3, 0.2, 0.3, 0, 0, 0.2
                    ),
                    task(f"{name}'s letters", "letters", column.names, records, 0.5, 0.3, 0, 1, 0.3, 0, 0),
                ]
        return tasks

    @classmethod
    def _of(
        cls,
        sample: Sample,
        name: str,
        own: tuple[str, str],
        wider: tuple[str, str],
        priors: tuple[float, ...],
    ) -> Self:
        held = [records.counts[view].indices for records, view in zip(sample.records, wider, strict=True)]
        terms, holders = np.unique(np.concatenate(held), return_counts=True)
        size = sum(records.size for records in sample.records) + 1
        rarity = np.log(size / np.append(holders[holders > 1], 1)) / np.log(size)
        return cls(name, own, wider, terms[holders > 1], rarity.astype(np.float32), priors)

    def defaults(self, context: Context) -> dict[str, float]:
        """Names are inflected and reworded, so that a title's word is lacking says little of them."""
        trust = 1 - context.brevity * (self.own[0] == column_view("title", "words"))
        return (
            {}
            if context.typed
            else {name: trust * prior for name, prior in zip(self.features, self.priors, strict=True)}
        )

    @property
    def features(self) -> list[str]:
        return [f"{self.name} {measure}" for measure in _MEASURES]

    def encode(self, side: int, records: Records) -> Vectors:
        own = records.counts[self.own[side]]
        places = np.searchsorted(self.terms, own.indices)
        places[np.append(self.terms, -1)[places] != own.indices] = len(self.terms)
        wider = records.counts[self.wider[side]]
        return {
            self.name: quantised(with_values(own, self.rarity[places])),
            self.wider[side]: quantised(wider),
        }

    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        found = np.zeros((len(_MEASURES), len(query_rows)), np.float32)
        ours = parts(queries[self.name]), parts(queries[self.wider[side]])
        theirs = parts(targets[self.name]), parts(targets[self.wider[1 - side]])
        _overlaps(ours, theirs, query_rows.astype(np.int32), target_rows.astype(np.int32), found)
        return dict(zip(self.features, found, strict=True))

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        ours: Sparse = query[self.name]
        agreement = self.compare(side, query, target, np.zeros(1, np.int32), np.zeros(1, np.int32))[
            self.features[_AGREE]
        ]
        shared = np.intersect1d(ours.indices, target[self.name].indices).tolist()
        for term in shared:
            yield TermPair(
                self.features[_AGREE],
                (self.own[side], self.own[1 - side]),
                (term, term),
                agreement[0] / len(shared),
            )


@kernel
def _overlaps(
    queries: tuple[Parts, Parts],
    targets: tuple[Parts, Parts],
    query_rows: Ints,
    target_rows: Ints,
    out: Floats,
) -> None:
    for pair in range(len(query_rows)):
        query, target = query_rows[pair], target_rows[pair]
        our_total, our_lacked, our_rarest = _lacked(queries[0], query, targets[1], target)
        their_total, their_lacked, their_rarest = _lacked(targets[0], target, queries[1], query)
        ours, theirs = our_lacked / max(our_total, 1e-9), their_lacked / max(their_total, 1e-9)
        out[_AGREE, pair] = max(our_total - our_lacked, their_total - their_lacked) / max(
            our_total, their_total, 1.0
        )
        if our_total > 0 and their_total > 0:
            out[_EQUAL, pair] = our_lacked + their_lacked == 0
            out[_DISJOINT, pair] = -np.float32(min(ours, theirs) > 0.999)
            out[_LESS_LACKED, pair], out[_MORE_LACKED, pair] = -min(ours, theirs), -max(ours, theirs)
            out[_RAREST_LACKED, pair] = -max(our_rarest, their_rarest)
            out[_BOTH_LACK, pair] = -min(our_rarest, their_rarest)


@kernel
def _lacked(sought: Parts, row: int, held: Parts, other: int) -> tuple[float, float, float]:
    """The weight of a row's terms, the weight of those that the other row lacks, and the largest of these."""
    total = lacked = rarest = 0.0
    first, end = held[0][other], held[0][other + 1]
    for entry in range(sought[0][row], sought[0][row + 1]):
        at = lower_bound(held[1], sought[1][entry], first, end)
        weight = LEVELS[sought[2][entry]]
        total += weight
        if at == end or held[1][at] != sought[1][entry]:
            lacked, rarest = lacked + weight, max(rarest, weight)
    return total, lacked, rarest
