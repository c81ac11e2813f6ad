"""Cosines over pairs of terms, one from each source: terms spelt alike, or terms that links associate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.kernel import kernel
from cst_core.ranking import records as views
from cst_core.ranking.records import Records, Sample, Usage
from cst_core.ranking.signals.association import associate
from cst_core.ranking.signals.signal import Context, InnerProduct, TermPair, Weights, mixed
from cst_core.retrieval.vectors import LEVELS, Vectors, quantised
from cst_core.sparse import (
    Parts,
    csr,
    expanded,
    first_columns,
    matrix_of,
    parts,
    read_only,
    strongest,
    take_rows,
    tfidf,
)


class Recipe(NamedTuple):
    view: str
    query_terms: int  # together under the 1,000 that a server takes
    text: float  # the default weight for texts,
    name: float  # for names,
    typed: float  # and for typed words


RECIPES = {
    "shared words": Recipe(WORDS, 120, 11, 0.2, 0),
    "shared codes": Recipe(views.CODES, 20, 2, 2, 0),
    "shared opening": Recipe(views.OPENING, 25, 5, 9, 2),
    "shared head": Recipe(views.HEAD, 12, 2, 4, 0),
    "shared phrases": Recipe(views.PHRASES, 30, 2, 0.2, 2),
    "shared title": Recipe(views.TITLE, 16, 1, 0.2, 0),
    "title spelling": Recipe(views.TITLE_SPELLING, 80, 2, 12, 4),
    "title sound": Recipe(views.TITLE_SOUND, 40, 2, 1.5, 3),
    "lead spelling": Recipe(views.LEAD_SPELLING, 80, 6, 2, 0),
    "lexicon": Recipe(views.STEMS, 80, 18, 3, 0),
    "opening lexicon": Recipe(views.OPENING, 30, 7, 3, 3),
    "head lexicon": Recipe(views.HEAD, 20, 2, 2, 0),
    "phrase lexicon": Recipe(views.PHRASES, 30, 2, 2, 0),
    "spelling lexicon": Recipe(views.TITLE_SPELLING, 40, 2, 4, 4),
}
_OPEN_VIEWS = WORDS, views.TITLE, views.CODES  # their terms count also where the sample lacks them
_STORED_PER_ASKED = 4
_TERMS_TO_LEARN_FROM = 300
_BALANCE = 0.25
_COMMON, _TOO_COMMON, _NEVER_TOO_COMMON = 0.02, 0.2, 500
_UNMET = 0.05  # the worth of a rare term that the other source's sample lacks


@dataclass(frozen=True)
class TermCosine(InnerProduct):
    """A record's vector has an entry for each pair of terms of which it holds its own half."""

    weights: Floats  # [entries]; the last serves all further entries
    worth: tuple[Floats, Floats]  # per side, [entries]: to a query; negated if the other side may lack it

    slack: ClassVar[float]  # keeps a record with few entries from scoring high on a chance one

    def entries(self, side: int, counts: Sparse) -> Sparse:
        """The counts of the entries, from those of the terms."""
        return counts

    def terms_of(self, side: int, entry: int) -> tuple[int, int]:
        return entry, entry

    def encode(self, side: int, records: Records) -> Vectors:
        recipe = RECIPES[self.name]
        counts = self.entries(side, records.counts[recipe.view])
        values, merits = _weigh(
            parts(counts), read_only(self.weights), read_only(self.worth[side]), self.slack
        )
        vectors = csr(values, counts.indices, counts.indptr, counts.shape)
        return {self.name: quantised(strongest(vectors, _STORED_PER_ASKED * recipe.query_terms, merits))}

    def ask(self, side: int, queries: Vectors, weights: Weights) -> Vectors:
        codes = queries[self.name]
        values = LEVELS[codes.data] * np.float32(weights[self.name])
        merits = LEVELS[codes.data] * np.abs(self.worth[side].take(codes.indices, mode="clip"))
        vectors = csr(values, codes.indices, codes.indptr, codes.shape)
        return {self.name: strongest(vectors, RECIPES[self.name].query_terms, merits)}

    def explain(self, side: int, query: Vectors, target: Vectors) -> Iterator[TermPair]:
        asked, held, view = (
            self.ask(side, query, {self.name: 1})[self.name],
            target[self.name],
            RECIPES[self.name].view,
        )
        entries, ours, theirs = np.intersect1d(asked.indices, held.indices, return_indices=True)
        for entry, value in zip(entries.tolist(), asked.data[ours] * LEVELS[held.data[theirs]], strict=True):
            yield TermPair(self.name, (view, view), self.terms_of(side, entry), float(value))

    def _default(self, context: Context, factor: float) -> dict[str, float]:
        weight = mixed(context, *RECIPES[self.name][2:])
        return {self.name: weight * factor} if weight else {}


@dataclass(frozen=True)
class SharedTerms(TermCosine):
    slack: ClassVar[float] = 25.0

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls.of, name, sample) for name in RECIPES if "lexicon" not in name]

    @classmethod
    def of(cls, name: str, sample: Sample) -> Self:
        view = RECIPES[name].view
        usage = sample.usage(view)
        rates = [(usage.frequencies[side] + 1) / (usage.sizes[side] + 1) for side in (0, 1)]
        # A term that one source uses far more often than the other seldom means the same in both.
        weights = usage.rarity(0, 1) * (np.minimum(*rates) / np.maximum(*rates)) ** _BALANCE
        weights[-1] = usage.rarity(0, 1)[-1] * 0.8
        worth = _worth(usage, slice(None), slice(None))
        for ours, own in zip(worth, usage.frequencies, strict=True):
            if view in _OPEN_VIEWS:
                ours[(ours == 0) & ((own <= 1) | (view == views.CODES))] = (
                    -1 if view == views.CODES else -_UNMET
                )
        return cls(name, weights.astype(np.float32), worth)

    def defaults(self, context: Context) -> dict[str, float]:
        """Until there are pairs to learn from, whole words must do most of the work."""
        if context.typed:
            return self._default(context, 1)
        untrained = 2 if self.name == "shared words" else np.interp(context.brevity, (0, 1), (1 / 3, 1))
        return self._default(context, float(np.interp(context.trust, (0, 1), (untrained, 1))))


@dataclass(frozen=True)
class Lexicon(TermCosine):
    terms: Ints  # [entries, 2]
    by_term: tuple[Sparse, Sparse]  # per side, [terms + 1, entries]

    slack: ClassVar[float] = 2.0
    learned: ClassVar[bool] = True

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [partial(cls._of, name, sample, pairs) for name in RECIPES if "lexicon" in name]

    @classmethod
    def _of(cls, name: str, sample: Sample, pairs: Ints) -> Self:
        view = RECIPES[name].view
        usage = sample.usage(view)
        terms, strengths = associate(
            *(
                take_rows(sample.once((view, side), partial(_telling, sample, view, side)), pairs[:, side])
                for side in (0, 1)
            )
        )
        rarity = usage.rarity(0)[terms[:, 0]] * usage.rarity(1)[terms[:, 1]]
        weights = np.append(np.sqrt(strengths * rarity**0.25), np.float32(0))
        entries, shape = np.arange(len(terms)), (len(usage.frequencies[0]), len(weights))
        first, second = (matrix_of(column, entries, np.ones(len(terms)), shape) for column in terms.T)
        worth = _worth(usage, *(np.append(column, -1) for column in terms.T))
        return cls(name, weights, worth, terms, (first, second))

    def defaults(self, context: Context) -> dict[str, float]:
        return self._default(context, context.trust)

    def entries(self, side: int, counts: Sparse) -> Sparse:
        return expanded(counts, self.by_term[side])

    def terms_of(self, side: int, entry: int) -> tuple[int, int]:
        return int(self.terms[entry, side]), int(self.terms[entry, 1 - side])


def _worth(usage: Usage, *terms: Ints | slice) -> tuple[Floats, Floats]:
    """Per side: the more targets hold a term, the less it tells, and the longer it takes to look up."""
    shares = (usage.frequencies[side][terms[side]] / usage.sizes[side] for side in (1, 0))
    first, second = (((share > 0) / (1 + share / _COMMON)).astype(np.float32) for share in shares)
    return first, second


def _telling(sample: Sample, view: str, side: int) -> Sparse:
    """The TF-IDF weights of each document's most telling terms, among those neither lone nor common."""
    usage = sample.usage(view)
    frequencies, most = usage.frequencies[side], max(_TOO_COMMON * usage.sizes[side], _NEVER_TOO_COMMON)
    weights = usage.rarity(side) * ((frequencies > 1) & (frequencies <= most))
    return first_columns(
        strongest(tfidf(sample.records[side].counts[view], weights), _TERMS_TO_LEARN_FROM), len(weights)
    )


@kernel
def _weigh(counts: Parts, weights: Floats, worth: Floats, slack: float) -> tuple[Floats, Floats]:
    """(1 + log count) · weight / √(slack + the squares that the other side can answer), and its merit."""
    starts, entries, times = counts
    values, merits = np.empty(len(entries), np.float32), np.empty(len(entries), np.float32)
    for row in range(len(starts) - 1):
        squares = slack
        for at in range(starts[row], starts[row + 1]):
            entry = min(entries[at], len(weights) - 1)
            values[at] = weights[entry] * (1 + np.log(times[at]) if times[at] > 1 else 1)
            merits[at] = values[at] * abs(worth[entry])
            squares += values[at] ** 2 * (worth[entry] > 0)
        for at in range(starts[row], starts[row + 1]):
            values[at] = min(values[at] / np.sqrt(squares), 1.0)
    return values, merits
