"""The pairs whose answer would teach an index most, as a sheet that is a links file once labelled."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.corpus import Links, pair_keys, with_pivot_links
from cst_core.ranking.signals.likelihood import WORD_VECTOR
from cst_core.retrieval.vectors import restored
from cst_core.sparse import strongest, unit_length
from cst_indexer.errors import InputError
from cst_indexer.sources.source import Source
from cst_query.output import ResultFile, ResultTable, Tabular, input_paths
from cst_query.output.documents import check_columns, document_columns, has_column
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.searcher import Searcher

MOST_PAIRS = 2_000

_MOST_QUERIES = 4_000  # looked at, however large the source
_DEPTH = 10  # hits in which to find a query's unlabelled ones
_LIKELY_RUNNER_UP = 0.15
_LEAST_DOUBT = 1e-4  # a hit that rounds to certain can still be wrong
_KEYWORDS = 50  # per document, by which queries are compared
_OWN_WORTH = 0.1  # of an answer to a query that is like no other
_EXCERPT = 1_000  # characters
_LABEL, _PROBABILITY = "label", "probability"


@dataclass(frozen=True)
class Sheet(Tabular):
    """Pairs to ask about, the most instructive first."""

    sources: tuple[Source, Source]
    pairs: Ints  # [pairs, 2]: a row of each source
    probabilities: Floats  # [pairs]
    show: Sequence[str] = ()  # fields, for each side that has them

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def columns(self) -> list[str]:
        names = [source.name for source in self.sources]
        ids = [f"{name} id" if name.casefold() in (_LABEL, _PROBABILITY) else name for name in names]
        return [*ids, _LABEL, _PROBABILITY, *(f"{name} text" for name in names)]

    def rows(self) -> list[tuple[str | float | None, ...]]:
        sides = [*zip(self.sources, self.pairs.T, strict=True)]
        ids = (source.values("id", rows) for source, rows in sides)
        texts = (
            map(_excerpt, source.values("title", rows), source.values("text", rows)) for source, rows in sides
        )
        probabilities = self.probabilities.astype(float).round(3).tolist()
        return [*zip(*ids, [None] * len(self), probabilities, *texts, strict=True)]

    def table(self) -> ResultTable:
        fields = [
            (f"{source.name} {name}", document_columns(source, [name], rows)[0])
            for name in dict.fromkeys(self.show)
            for source, rows in zip(self.sources, self.pairs.T, strict=True)
            if has_column(source, name)
        ]
        return ResultTable.of([*ResultTable.of_rows(self.columns, self.rows()).columns.items(), *fields])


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
    matcher = Matcher(searcher, Options(source, target, k=_DEPTH))
    asking, other = matcher.ranker.direction
    links = with_pivot_links(Links.between(snapshot.links, asking, other), snapshot.links)
    labelled = np.vstack([links.matches, links.non_matches])[:, :: 1 if asking < other else -1]
    # Each new label draws another sample, so that later sheets reach the rest of a large source.
    random = np.random.default_rng([snapshot.settings.topics.seed, len(labelled)])
    rows, linked = (
        np.sort(random.permutation(each)[:_MOST_QUERIES]).astype(np.int32)
        for each in (np.arange(len(matcher.source)), np.unique(links.matches_from(asking)[:, 0]))
    )
    targets, chances = _unlabelled_hits(matcher, rows, labelled)
    if among is not None:
        targets[~np.isin(rows, among)] = -1
    store = matcher.ranker.own_space.vectors
    words = (restored(store.vectors(each, [WORD_VECTOR])[WORD_VECTOR]) for each in (rows, linked))
    queries, ranks = _questions(targets >= 0, chances, *words, count)
    pairs = np.column_stack([rows[queries], targets[queries, ranks]])
    return Sheet((matcher.source, matcher.target), pairs, chances[queries, ranks])


def _unlabelled_hits(matcher: Matcher, rows: Ints, labelled: Ints) -> tuple[Ints, Floats]:
    """Each query's two best hits that have no label, or -1, and their probabilities."""
    ranked = matcher.rank(rows)
    ranked.rows[np.isin(pair_keys(rows[:, None], ranked.rows), pair_keys(*labelled.T))] = -1
    ranked = ranked[np.arange(len(rows))[:, None], np.argsort(ranked.rows < 0, axis=1, kind="stable")[:, :2]]
    return ranked.rows, ranked.probabilities


def _questions(
    open_hits: Mask, chances: Floats, words: Sparse, linked: Sparse, count: int
) -> tuple[Ints, Ints]:
    """The query and the rank of each hit to ask about. Unlikely runners-up come last."""
    likely = open_hits & ((chances >= _LIKELY_RUNNER_UP) | (np.arange(chances.shape[1]) == 0))
    doubts = np.where(likely, chances * (1 - chances) + _LEAST_DOUBT, 0).sum(axis=1) / likely.sum(
        axis=1
    ).clip(1)
    chosen = np.fromiter(islice(_representatives(doubts, words, linked), count), np.int32)
    places, ranks = np.nonzero(open_hits[chosen])
    order = np.argsort(~likely[chosen[places], ranks], kind="stable")[:count]
    return chosen[places[order]], ranks[order]


def _representatives(doubts: Floats, words: Sparse, linked: Sparse) -> Iterator[int]:
    """Doubtful queries, each the most like those others that no linked or earlier query is like.

    This is greedy facility location. Gains can only shrink, so only the leader's is brought up to date.
    """
    words, linked = (unit_length(strongest(each, _KEYWORDS)) for each in (words, linked))
    likeness = np.square((words @ words.T).toarray())
    np.fill_diagonal(likeness, 0)
    covered = np.square((linked @ words.T).toarray()).max(axis=0, initial=0)

    def gain(query: int) -> float:
        return float(doubts[query] * (_OWN_WORTH + np.maximum(likeness[query] - covered, 0).sum()))

    waiting = sorted((-gain(query), query) for query in np.flatnonzero(doubts).tolist())
    while waiting:
        _, query = heapq.heappop(waiting)
        fresh = -gain(query), query
        if waiting and fresh > waiting[0]:
            heapq.heappush(waiting, fresh)
        else:
            np.maximum(covered, likeness[query], out=covered)
            yield query


def _excerpt(title: str, text: str) -> str:
    whole = f"{title}: {text}" if title and text else title or text
    return whole if len(whole) <= _EXCERPT else f"{whole[:_EXCERPT]}…"
