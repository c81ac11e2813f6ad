"""The pairs that a report draws: ordinary matches, and the worst errors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cst_core.arrays import Ints
from cst_indexer.errors import InputError
from cst_indexer.model import SourcePair
from cst_query.explaining import Explainer
from cst_query.report.pairs import Excerpt, Pair
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.searcher import Searcher

_SHOWN = 6  # of each kind, shared among the pairs of sources
_DRAWN = 60


@dataclass(frozen=True)
class SampleMatch:
    pair: Pair
    known: bool


@dataclass(frozen=True)
class WrongHit:
    """A held-out query whose best hit was not one of its known partners."""

    pair: Pair
    probability: float  # that the hit had while the link was hidden
    partners: list[Excerpt]


def unlinked(matcher: Matcher) -> Ints:
    """The rows of the documents that can be matched and have no known partner."""
    return np.flatnonzero(matcher.ranker.askable & ~matcher.ranker.known.linked)


def samples(searcher: Searcher) -> list[SampleMatch]:
    source_pairs = searcher.snapshot.model.pairs
    return [
        sample
        for source_pair in source_pairs
        for sample in _samples(searcher, source_pair, _SHOWN // len(source_pairs) or 1)
    ]


def worst_errors(searcher: Searcher) -> list[WrongHit]:
    """The wrong best hits that were given the highest probability."""
    errors = [
        error
        for source_pair in searcher.snapshot.model.pairs
        for side in (0, 1)
        for error in islice(_errors(searcher, source_pair, side), _SHOWN)
    ]
    return sorted(errors, key=lambda error: -error.probability)[:_SHOWN]


def _samples(searcher: Searcher, source_pair: SourcePair, count: int) -> list[SampleMatch]:
    """The best hits of random documents, evenly from the surest to the least sure."""
    explainer = _explainer(searcher, source_pair, 0)
    ranker = explainer.ranker
    matcher = Matcher(searcher, Options(ranker.source.name, ranker.target.name, k=1))
    rows = unlinked(matcher)
    rows = rows if len(rows) >= count else np.flatnonzero(ranker.askable)
    if not len(rows):
        return []
    drawn = np.random.default_rng(0).choice(rows, min(_DRAWN, len(rows)), replace=False)
    hits = sorted(matcher.by_id(ranker.source.values("id", drawn)), key=lambda hit: -(hit.probability or 0))
    chosen = [hits[part[0]] for part in np.array_split(np.arange(len(hits)), count) if len(part)]
    return [SampleMatch(Pair.of(explainer, hit.query, None, hit.target), hit.known) for hit in chosen]


def _errors(searcher: Searcher, source_pair: SourcePair, side: int) -> Iterator[WrongHit]:
    heldout, ids, explainer = (
        source_pair.heldout[side],
        source_pair.heldout_ids[side],
        _explainer(searcher, source_pair, side),
    )
    source, target = explainer.ranker.source, explainer.ranker.target
    known = searcher.snapshot.known(*explainer.ranker.direction)
    wrong = np.flatnonzero(~heldout.right & (heldout.best >= 0) & (not heldout.caveat))
    for position in wrong[np.argsort(-heldout.probabilities[wrong], kind="stable")].tolist():
        query, best = ids["query"][position].as_py(), ids["best"][position].as_py()
        with suppress(InputError):  # an update has deleted or emptied one of the two
            partners = target.values("id", known[known[:, 0] == source.row_of(query), 1])
            if partners and best not in partners:  # later links may have proved the hit right
                pair = Pair.of(explainer, query, None, best)
                shown = [Excerpt.of(target, partner) for partner in partners[:3]]
                yield WrongHit(pair, float(heldout.probabilities[position]), shown)


def _explainer(searcher: Searcher, source_pair: SourcePair, side: int) -> Explainer:
    names = [searcher.snapshot.sources[source].name for source in source_pair.sources]
    return Explainer(searcher, searcher.ranker(names[side], names[1 - side]))
