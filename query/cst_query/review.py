"""A sheet to label: the pairs that teach most, and a random audit sample. Labelled, it is a links file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_core.corpus import pair_keys
from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.output import ResultFile, ResultTable, Tabular, input_paths
from cst_query.output.documents import check_columns, document_columns, has_column
from cst_query.sampling import stratified
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.pairs import labels_of
from cst_query.search.searcher import Searcher
from cst_query.teaching import instructive_pairs

MOST_PAIRS = 2_000
LABEL, PROBABILITY, RANK, WEIGHT = _OWN_COLUMNS = "label", "probability", "rank", "weight"

_TEACHING_EVERY = 3  # rows; the others are the audit sample
_LEAST_AUDITED = 0.05  # probability
_EXCERPT = 1_000  # characters


@dataclass(frozen=True)
class Sheet(Tabular):
    """Pairs to ask about. The rows down to any one are a fair sheet too."""

    sources: tuple[Source, Source]
    pairs: Ints  # [pairs, 2]: a row of each source
    probabilities: Floats  # [pairs]
    weights: Ints  # [pairs]: how many hits each stands for, itself included
    ranks: Ints  # [pairs]: where those hits end among all the index's pairs, known matches first
    show: Sequence[str] = ()  # fields, for each side that has them

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def columns(self) -> list[str]:
        names = [source.name for source in self.sources]
        ids = [f"{name} id" if name.casefold() in _OWN_COLUMNS else name for name in names]
        return [*ids, LABEL, PROBABILITY, *(f"{name} text" for name in names), RANK, WEIGHT]

    def rows(self) -> list[tuple[str | float | None, ...]]:
        sides = [*zip(self.sources, self.pairs.T, strict=True)]
        ids = (source.values("id", rows) for source, rows in sides)
        texts = (
            map(_excerpt, source.values("title", rows), source.values("text", rows)) for source, rows in sides
        )
        probabilities = self.probabilities.astype(float).round(3).tolist()
        design = self.ranks.tolist(), self.weights.tolist()
        return [*zip(*ids, [None] * len(self), probabilities, *texts, *design, strict=True)]

    def table(self) -> ResultTable:
        fields = [
            (f"{source.name} {name}", document_columns(source, [name], rows)[0])
            for name in dict.fromkeys(self.show)
            for source, rows in zip(self.sources, self.pairs.T, strict=True)
            if has_column(source, name)
        ]
        *shown, ranks, weights = ResultTable.of_rows(self.columns, self.rows()).columns.items()
        return ResultTable.of([*shown, *fields, ranks, weights])


def write_sheet(
    searcher: Searcher,
    path: str | Path,
    count: int = 50,
    source: str | None = None,
    target: str | None = None,
    show: Sequence[str] = (),
) -> Sheet:
    file = ResultFile(path, "review sheet", input_paths(searcher.snapshot))
    if file.format == "table":
        raise InputError(f"{path}: a text table cannot be read back. End the name in .xlsx, .csv or .tsv.")
    check_columns(show, *searcher.snapshot.sources)
    sheet = replace(choose(searcher, count, source, target), show=show)
    if not len(sheet):
        raise InputError("There is no pair left to ask about: no document has a best hit without a label.")
    file.write([sheet.table()])
    return sheet


def choose(
    searcher: Searcher,
    count: int,
    source: str | None = None,
    target: str | None = None,
    among: Ints | None = None,
) -> Sheet:
    """Up to `count` unlabelled pairs. `among` limits the rows of the source that asks."""
    if not 1 <= count <= MOST_PAIRS:
        raise InputError(f"A sheet holds 1 to {MOST_PAIRS:,} pairs, not {count:,}.")
    snapshot = searcher.snapshot
    source = source or next(each.name for each in snapshot.sources if each.name != target)
    matcher = Matcher(searcher, Options(source, target))
    among = np.arange(len(matcher.source), dtype=np.int32) if among is None else among
    # Each new label draws other samples, so that later sheets reach the rest of a large source.
    labels = sum(len(each.matches) + len(each.non_matches) for each in snapshot.links)
    random = np.random.default_rng([snapshot.settings.topics.seed, labels])
    taught, taught_chances = instructive_pairs(matcher, count, among, random)
    hits, chances = open_hits(matcher, among)

    first = min(len(taught), count // _TEACHING_EVERY)
    rest = np.flatnonzero(~np.isin(pair_keys(*hits.T), pair_keys(*taught[:first].T)))
    members, lasts = stratified(chances[rest], count - first, random)
    # Room is left only if the audit takes every hit. Less likely pairs fill it.
    spare = first + np.flatnonzero(~np.isin(pair_keys(*taught[first:].T), pair_keys(*hits.T)))
    chosen = np.append(np.arange(first), spare[: count - first - len(members)])

    pairs = np.vstack([taught[chosen], hits[rest[members]]])
    probabilities = np.append(taught_chances[chosen], chances[rest[members]])
    weights = np.append(np.ones(len(chosen), np.int32), np.diff(lasts, prepend=-1))
    descending = np.argsort(-np.append(taught_chances[chosen], chances[rest[lasts]]), kind="stable")
    ranks = (
        len(snapshot.known(*matcher.ranker.direction))
        + np.cumsum(weights[descending])[np.argsort(descending)]
    )
    turns = np.append(np.arange(len(chosen)) * (_TEACHING_EVERY - 1), random.permutation(len(members)))
    order = np.argsort(turns, kind="stable")
    return Sheet(
        (matcher.source, matcher.target), pairs[order], probabilities[order], weights[order], ranks[order]
    )


def open_hits(matcher: Matcher, rows: Ints | None = None) -> tuple[Ints, Floats]:
    """What an audit is a sample of: the hits that have no label and some chance, likeliest first."""
    rows = np.arange(len(matcher.source), dtype=np.int32) if rows is None else rows
    ranked = matcher.rank(rows)
    queries, places = np.nonzero((ranked.rows >= 0) & (ranked.probabilities >= _LEAST_AUDITED))
    pairs, chances = (
        np.column_stack([rows[queries], ranked.rows[queries, places]]),
        ranked.probabilities[queries, places],
    )
    unlabelled = np.flatnonzero(labels_of(matcher, pairs) == 0)
    order = unlabelled[np.argsort(-chances[unlabelled], kind="stable")]
    return pairs[order], chances[order]


def _excerpt(title: str, text: str) -> str:
    whole = f"{title}: {text}" if title and text else title or text
    return whole if len(whole) <= _EXCERPT else f"{whole[:_EXCERPT]}…"
