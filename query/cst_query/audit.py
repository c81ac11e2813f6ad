"""From a labelled review sheet, the threshold that gives a precision.

Training on a sheet changes every probability, and makes those of its own pairs 0 or 1. So the sheet records
ranks. It tells how many of the index's likeliest pairs may be kept, and today's probabilities tell where
that many end.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Floats, Ints
from cst_indexer.errors import InputError
from cst_indexer.reading import Data, Table, read_table
from cst_indexer.reading.labels import MATCH, NON_MATCH, read_labels
from cst_indexer.reading.links import pairs_in
from cst_indexer.reading.pairing import named_columns
from cst_indexer.snapshot import Snapshot
from cst_query.measures import Evaluation, EvaluationOptions, printed_threshold
from cst_query.review import LABEL, MOST_PAIRS, RANK, WEIGHT, open_hits
from cst_query.sampling import CONFIDENCE, AuditSample
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.pairs import labels_of
from cst_query.search.searcher import Searcher

# Shares of the pairs that the estimate alone would keep.
_WORTH_GIVING = 0.5
_ENOUGH = 0.9
_GROWTH = 1.1  # between the sizes of sample that are tried


@dataclass(frozen=True)
class _Answers:
    """A sheet's rows, by rank."""

    known_before: int  # matches, when the sheet was drawn
    pairs: Ints  # [rows, 2]
    weights: Ints
    labels: np.ndarray
    notes: tuple[str, ...]

    @property
    def answered(self) -> Ints:
        return np.flatnonzero(np.isin(self.labels, (MATCH, NON_MATCH)))


def sheet_in(data: Data, snapshot: Snapshot) -> Table | None:
    """The table, if it is a review sheet."""
    if isinstance(data, Iterator):  # which could not be read again as links
        return None
    table = read_table(data, "the links", snapshot.origin.encoding if snapshot.origin else None)
    return table if {LABEL, RANK, WEIGHT} <= table.columns.keys() else None


def audit(searcher: Searcher, sheet: Table, asked: EvaluationOptions) -> Evaluation:
    matcher = Matcher(searcher, _search_of(sheet, searcher.snapshot, asked))
    answers = _answers(sheet, matcher)
    _, chances = open_hits(matcher)
    confirmed = len(searcher.snapshot.known(*matcher.ranker.direction)) - answers.known_before
    sample, goal = _sample(answers, matcher, confirmed + len(chances)), asked.precision
    hoped, kept = sample.most_kept(sample.precision >= goal), sample.kept_at(goal)
    threshold = _keeping(kept - confirmed, chances) if kept and kept >= _WORTH_GIVING * hoped else None
    more = _labels_needed(sample, goal, hoped, len(answers.labels))
    cut = np.flatnonzero(sample.kept == kept)[0] if threshold is not None else None
    low, high = sample.interval()
    curves = {
        "precision at threshold": sample.precision,
        "precision at least": low,
        "precision at most": high,
        "pairs kept": sample.kept.clip(max=confirmed + len(chances)),
        "matches cut": sample.matches_cut,
    }
    figures = {
        "labels": len(sample.right),
        f"threshold for precision {goal:g}": threshold,
        **{name: None if cut is None else values[cut].item() for name, values in curves.items()},
        "labels needed": more,
    }
    direction = f"{matcher.source.name} → {matcher.target.name}"
    if cut is not None:
        verdict = (
            f"--min-probability {threshold:.6f} gives a precision of {sample.precision[cut]:.3f} "
            f"({CONFIDENCE:.0%} interval: {low[cut]:.3f} to {high[cut]:.3f})."
        )
    else:
        verdict = (
            f"{'these labels cannot vouch for' if hoped else 'no threshold reaches'} a precision of {goal:g}."
        )
    advice = (
        f"{direction}: {verdict}{_next_step(more, len(answers.labels) - len(sample.right), cut is not None)}"
    )
    unindexed = f"The index lacks labels of {sheet.origin}. Index it, so that no confirmed pair is cut."
    return Evaluation(figures, threshold, advice, answers.notes + (unindexed,) * (not sample.indexed.all()))


def _search_of(sheet: Table, snapshot: Snapshot, asked: EvaluationOptions) -> Options:
    """The source that asked has the sheet's first column."""
    names = [source.name for source in snapshot.sources]
    named = named_columns(sheet, names)
    sides = [names[named[column]] for column in sheet.columns if column in named]
    if len(sides) < 2:
        raise InputError(f"{sheet.origin} needs columns of ids for two of these sources: {', '.join(names)}.")
    source, target = sides[:2]
    if asked.score != "combined" or asked.source not in (None, source) or asked.target not in (None, target):
        raise InputError(
            f"{sheet.origin} samples the combined score's hits from {source} to {target}, and measures "
            "no others. For another direction, draw a sheet with `cst review --from NAME`."
        )
    return Options(source, target)


def _answers(sheet: Table, matcher: Matcher) -> _Answers:
    """A row whose document has left the index stands for pairs that have left it too."""
    ranks, weights = _counts(sheet, RANK), _counts(sheet, WEIGHT)
    order = np.argsort(ranks)
    if not len(sheet) or (np.diff(ranks[order]) != weights[order][1:]).any():
        raise InputError(
            f"{sheet.origin}: rows were removed or added, so the sheet is no longer a random sample. "
            "Keep all its rows, and leave blank the labels that you do not give."
        )
    given = pairs_in(
        sheet, {each.name: each.table["id"].chunk(0) for each in (matcher.source, matcher.target)}
    )
    by_rank = np.argsort(ranks[given.rows])
    rows, known_before = given.rows[by_rank], int((ranks - weights).min())
    answers = _Answers(
        known_before, given.pairs[by_rank], weights[rows], read_labels(sheet, LABEL)[rows], given.notes
    )
    if not len(answers.answered):
        raise InputError(
            f"{sheet.origin} has no labels yet. Under `label`, put 1 for a match and 0 for none."
        )
    return answers


def _counts(sheet: Table, column: str) -> Ints:
    cells = [(cell or "").removesuffix(".0") for cell in sheet.ids(column).to_pylist()]
    for row, cell in enumerate(cells):
        if not (cell.isdecimal() and 0 < float(cell) < 2**31):
            raise InputError(
                f"{sheet.place(row)}: {column!r} is not as `cst review` wrote it. Change only the labels."
            )
    return np.array([*map(int, cells)], np.int32)


def _sample(answers: _Answers, matcher: Matcher, available: int) -> AuditSample:
    """A row without a label hands its weight to the nearest that has one."""
    answered = answers.answered
    nearest = np.searchsorted((answered[:-1] + answered[1:]) / 2, np.arange(len(answers.labels)))
    pairs, right = answers.pairs[answered], answers.labels[answered] == MATCH
    indexed = labels_of(matcher, pairs) == np.where(right, 1, -1)
    return AuditSample(np.bincount(nearest, answers.weights).astype(np.int32), right, indexed, available)


def _keeping(count: int, descending: Floats) -> float | None:
    """The lowest threshold that keeps at most so many. None if more than that many are certain."""
    thresholds, ties = np.unique(-printed_threshold(np.append(1.0, descending)), return_counts=True)
    fitting = -thresholds[np.cumsum(ties) - 1 <= max(count, 0)]
    return float(fitting[-1]) if len(fitting) else None


def _labels_needed(sample: AuditSample, goal: float, hoped: int, rows: int) -> int | None:
    """To vouch for nearly all that the estimate would keep: more rows of this sheet, or else a new one."""
    if not hoped:
        return None
    growth, labels = 1.0, len(sample.right)
    while sample.kept_at(goal, growth) < _ENOUGH * hoped:
        growth *= _GROWTH
    size = math.ceil(growth * labels)
    return size - labels if size <= rows else min(size, int(sample.weights.sum()) - labels)


def _next_step(labels: int | None, blank: int, has_threshold: bool) -> str:
    if not labels:
        return ""
    gain = f" About {labels:,} more labels may {'keep many more pairs' if has_threshold else 'do'}"
    if labels <= blank:
        return f"{gain}: go on down this sheet."
    if labels > MOST_PAIRS:
        return f"{gain}, which is more than a sheet holds. Ask for a lower precision."
    return f"{gain}: index this sheet, then label that of `cst review -n {labels}`."
