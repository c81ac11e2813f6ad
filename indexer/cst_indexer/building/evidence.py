"""Which columns of two sources say the same thing of a record, and can be trusted to."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.ranking.records import TEXTUAL, ColumnPair
from cst_core.sparse import document_frequencies, inverse_frequencies, row_lengths, row_sums, tfidf, unit_sum
from cst_indexer.model import text_of_cell
from cst_indexer.sources.source import Source
from cst_indexer.words.spans import Spans
from cst_indexer.words.splitting import Words
from cst_indexer.words.tally import Tally

_MOST_COLUMNS = 40
_BUCKETS = 2**20
_CELL_CHARACTERS = 400
_FEWEST_LINKS = 10
_LEAST_LIKENESS = 0.3
_MOST_CATEGORY_WORDS = 50
_TEXTS = "title", "text"

Pairings = dict[tuple[int, int], tuple[ColumnPair, ...]]


@dataclass(frozen=True)
class SampledColumn:
    """A column of a source's sample."""

    name: str
    kind: str
    words: Sparse  # [documents, hashed words]
    numbers: np.ndarray  # NaN where there is none
    linked: Mask

    @classmethod
    def of(cls, source: Source, name: str, rows: Ints, linked: Ints) -> "SampledColumn":
        kind = source.fields[name].kind if name in source.fields else "text"
        cells = [text_of_cell(cell)[:_CELL_CHARACTERS] for cell in source.values(name, rows)]
        tally = Tally.of(Spans.of(Words.of(cells).folded()))
        words = tally.renumbered((tally.keys % np.uint64(_BUCKETS)).astype(np.int32), _BUCKETS)
        numbers = source.numbers(name)[rows] if kind in ("number", "date") else np.full(len(rows), np.nan)
        return cls(name, kind.replace("list", "text"), words, numbers, np.isin(np.arange(len(rows)), linked))

    @property
    def varies(self) -> bool:
        holders = document_frequencies(self.words)
        return bool(((holders > 0) & (holders < np.count_nonzero(row_lengths(self.words)))).any())


def pair_columns(
    sources: tuple[Source, Source], samples: tuple[Ints, Ints], matches: Ints, ignored: Collection[str]
) -> tuple[tuple[ColumnPair, ...], list[str]]:
    """The pairs that count as evidence, and notes on those that do not. `matches` are rows of the samples."""
    fields = [[name for name in source.fields if name not in ignored][:_MOST_COLUMNS] for source in sources]
    if not any(fields):
        return (), []
    first, second = (
        [
            column
            for name in (*_TEXTS, *names)
            if (column := SampledColumn.of(source, name, rows, linked)).varies
        ]
        for source, names, rows, linked in zip(sources, fields, samples, matches.T, strict=True)
    )
    pairs, notes = [], []
    for ours, theirs in _likeliest_pairs(first, second, matches):
        if doubt := _doubt(ours, theirs):
            notes.append(
                f"The column {' / '.join(dict.fromkeys([ours.name, theirs.name]))} is no evidence: {doubt}."
            )
        else:
            pairs.append(ColumnPair((ours.name, theirs.name), _kind(ours, theirs)))
    return tuple(pairs), notes


def of_one_kind(pairings: Pairings) -> Pairings:
    """A column that one pair of sources compares as text is text to every pair."""
    texts = {
        end
        for ends, pairs in pairings.items()
        for pair in pairs
        if pair.kind in TEXTUAL
        for end in zip(ends, pair.names, strict=True)
    }
    agreed = {
        ends: tuple(
            pair
            if pair.kind in TEXTUAL or texts.isdisjoint(zip(ends, pair.names, strict=True))
            else replace(pair, kind="text")
            for pair in pairs
        )
        for ends, pairs in pairings.items()
    }
    return agreed if agreed == pairings else of_one_kind(agreed)


def _likeliest_pairs(
    first: list[SampledColumn], second: list[SampledColumn], matches: Ints
) -> Iterator[tuple[SampledColumn, SampledColumn]]:
    """A field pairs once: with another field if it can, or else with the other source's title or text."""
    dates = [[column for column in side if column.kind == "date"] for side in (first, second)]

    def merit(ours: SampledColumn, theirs: SampledColumn) -> float:
        if _plain(ours.name) == _plain(theirs.name):
            return 3
        only_dates = all(
            len(side) == 1 and side[0] is column for side, column in zip(dates, (ours, theirs), strict=True)
        )
        likeness = max(_likeness(ours, theirs, matches), only_dates * _LEAST_LIKENESS)
        return (likeness + (ours.name not in _TEXTS and theirs.name not in _TEXTS)) * (
            likeness >= _LEAST_LIKENESS
        )

    merits = [
        (merit(*pair), pair)
        for pair in product(first, second)
        if any(column.name not in _TEXTS for column in pair)
    ]
    used: set[int] = set()
    for worth, pair in sorted(merits, key=lambda each: -each[0]):
        if worth and used.isdisjoint(map(id, pair)):
            used |= {id(column) for column in pair if column.name not in _TEXTS}
            yield pair


def _kind(ours: SampledColumn, theirs: SampledColumn) -> str:
    if ours.kind == theirs.kind != "text":
        return ours.kind
    words = max(np.count_nonzero(document_frequencies(column.words)) for column in (ours, theirs))
    return "category" if words <= min(_MOST_CATEGORY_WORDS, ours.words.shape[0] / 2) else "text"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _likeness(ours: SampledColumn, theirs: SampledColumn, matches: Ints) -> float:
    """Up to 1: how much more linked records agree than others or, with few links, how values overlap."""
    if (ours.kind == "text") != (theirs.kind == "text") and {ours.name, theirs.name} & {*_TEXTS}:
        return 0
    if len(matches) < _FEWEST_LINKS:
        first, second = (np.sqrt(document_frequencies(column.words)) for column in (ours, theirs))
        return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second)) * (
            ours.kind == theirs.kind
        )
    values = np.column_stack([ours.numbers[matches[:, 0]], theirs.numbers[matches[:, 1]]])
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) >= _FEWEST_LINKS and ours.kind == theirs.kind and np.ptp(values, axis=0).all():
        from scipy.stats import spearmanr

        return float(spearmanr(*values.T).statistic) - 2 / len(values) ** 0.5
    sought, held = (theirs, ours) if ours.name in _TEXTS else (ours, theirs)
    rows, partners = matches.T[:: 1 if sought is ours else -1]
    words = unit_sum(tfidf(sought.words, inverse_frequencies(sought.words)))[rows]
    found, by_chance = (
        words.multiply(held.words[others].sign()).sum()
        for others in (partners, np.roll(partners, len(partners) // 2))
    )
    return float(found - by_chance) / max(int(np.count_nonzero(row_lengths(words))), _FEWEST_LINKS)


def _doubt(ours: SampledColumn, theirs: SampledColumn) -> str:
    """Why what links teach about a pair of columns would not hold for other records, if it would not."""
    for column, other in ((ours, theirs), (theirs, ours)):
        if min(column.linked.sum(), (~column.linked).sum()) < _FEWEST_LINKS:
            continue
        filled = row_lengths(column.words) > 0
        if filled[~column.linked].mean() < 0.25 * filled[column.linked].mean():
            return "hardly any record without a link has it"
        lacked = row_sums(column.words, document_frequencies(other.words)[column.words.indices] == 0)
        met = filled & (lacked == 0)
        if (
            met[column.linked].mean() > 0.5
            and met[~column.linked].mean() < 0.02
            and (~other.linked).sum() >= _FEWEST_LINKS
        ):
            return "its values agree only where there is a link"
    return ""
