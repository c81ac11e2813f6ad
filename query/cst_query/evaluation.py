"""How well an index finds links that it was not told: those of a file, or its own by cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.corpus import Links, count_matches, pair_keys, with_pivot_links
from cst_core.metrics import Curve, Decisions, Ranking
from cst_indexer.building.build import build
from cst_indexer.building.inputs import Collection
from cst_indexer.errors import InputError
from cst_indexer.folder.versions import Folder
from cst_indexer.limits import MAX_K
from cst_indexer.reading import Data, KnownLinks, Table, read_links
from cst_indexer.snapshot import Snapshot
from cst_indexer.stores.spaces import folder_store
from cst_query.audit import audit, sheet_in
from cst_query.measures import Evaluation, EvaluationOptions, printed_threshold
from cst_query.search.matching import Matcher
from cst_query.search.options import Options
from cst_query.search.pairs import judge, labels_of
from cst_query.search.searcher import Searcher

MOST_FOLDS = 20

_CUTOFFS = 1, 3, 10, 20
_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class _Judgements:
    """One index's hits, marked against links that it does not know."""

    right: Mask  # [queries with a link, k]
    wanted: Ints  # [queries with a link]
    confidences: Floats  # [hits whose truth is known]
    verdicts: Mask  # [hits whose truth is known]
    left_out: int
    given_confidences: Floats  # [labelled pairs], if any of them is a non-match
    given_verdicts: Mask


def evaluate(searcher: Searcher, links: Sequence[Data], asked: EvaluationOptions) -> Evaluation:
    """Score the index against these links. Any that it knows are left out, as they would flatter it.

    Review sheets are audited instead: the last one given, or with no links the last one that was indexed.
    """
    snapshot = searcher.snapshot
    if (sheet := _sheet_to_audit(snapshot, links)) is not None:
        return audit(searcher, sheet, asked)
    if not links:
        raise InputError(
            "Give the right answers, or a labelled sheet of `cst review`, with --links FILE. "
            "Or cross-validate with --folds 5."
        )
    given = _read(snapshot, links)
    options, truth = _search_and_truth(snapshot, given.links, asked)
    notes = [*given.notes]
    if count_matches(snapshot.links) < snapshot.drift.trained_links:
        notes.append(
            "The model learned from links that the index has since dropped. If they are among these links, "
            "the figures are too good: run `cst update --retrain` first."
        )
    return _pooled([_judged(searcher, options, truth)], options, asked, notes)


def cross_validate(
    searcher: Searcher, folds: int, links: Sequence[Data], asked: EvaluationOptions
) -> Evaluation:
    """Train once per fold, without the links of that fold's queries, and score on those.

    `links`, if there are any, take the place of the index's own between the two sources.
    """
    snapshot = searcher.snapshot
    given = _read(snapshot, links) if links else KnownLinks(snapshot.links)
    options, truth = _search_and_truth(snapshot, given.links, asked)
    others = [each for each in snapshot.links if each.sources != truth.sources]
    side = truth.sources.index(snapshot.number_of(options.source))
    parts: list[_Judgements] = []
    for seen, hidden in _folds(truth, side, folds, snapshot.settings.topics.seed):
        collection = Collection(
            snapshot.sources, tuple(sorted([*others, seen], key=lambda each: each.sources))
        )
        with TemporaryDirectory(prefix="cst-fold-") as folder:
            trained = build(Folder(Path(folder)), collection, snapshot.settings, searcher.workers)
            parts.append(_judged(Searcher(trained, folder_store, searcher.workers), options, hidden))
        searcher.workers.report("Folds", len(parts), folds)
    return _pooled(parts, options, asked, given.notes)


def _sheet_to_audit(snapshot: Snapshot, links: Sequence[Data]) -> Table | None:
    if links:
        sheets = [sheet_in(each, snapshot) for each in links]
        return None if None in sheets else sheets[-1]
    paths = [each for each in (snapshot.origin.links if snapshot.origin else ()) if isinstance(each, str)]
    return next(filter(None, (sheet_in(path, snapshot) for path in reversed(paths))), None)


def _read(snapshot: Snapshot, links: Sequence[Data]) -> KnownLinks:
    return read_links(links, {source.name: source.table["id"].chunk(0) for source in snapshot.sources})


def _search_and_truth(
    snapshot: Snapshot, links: Sequence[Links], asked: EvaluationOptions
) -> tuple[Options, Links]:
    """The search to run, and the links between its two sources."""
    named = {snapshot.number_of(name) for name in (asked.source, asked.target) if name is not None}
    fitting = [each for each in links if len(each.matches) and named <= set(each.sources)]
    if not fitting:
        raise InputError(
            "There is no match between these sources to measure against. Give some with --links."
        )
    if len(fitting) > 1:
        raise InputError("The links join several pairs of sources. Choose one with --from and --to.")
    first, second = (snapshot.sources[source].name for source in fitting[0].sources)
    source = asked.source or (second if asked.target == first else first)
    target = asked.target or (second if source == first else first)
    snapshot.direction(source, target)  # refuses one source named twice before any training
    return Options(source, target, asked.k, asked.score), fitting[0]


def _folds(links: Links, side: int, folds: int, seed: int) -> Iterator[tuple[Links, Links]]:
    """Each fold's seen and hidden links. A query's links, non-matches too, are all hidden together."""
    random, linked = np.random.default_rng(seed), np.unique(links.matches[:, side])
    if not 2 <= folds <= min(MOST_FOLDS, len(linked)):
        raise InputError(
            f"Cross-validation takes 2 to {MOST_FOLDS} folds, and a linked query for each. "
            f"You asked for {folds:,}, and there are {len(linked):,} such queries."
        )
    refuted = np.setdiff1d(links.non_matches[:, side], linked)
    queries = np.concatenate([random.permutation(linked), random.permutation(refuted)])

    def links_of(rows: Ints) -> Links:
        parts = (pairs[np.isin(pairs[:, side], rows)] for pairs in (links.matches, links.non_matches))
        return Links(links.sources, *parts)

    for fold in range(folds):
        yield links_of(np.setdiff1d(queries, queries[fold::folds])), links_of(queries[fold::folds])


def _judged(searcher: Searcher, options: Options, truth: Links) -> _Judgements:
    snapshot = searcher.snapshot
    facing = np.s_[:, :: 1 if snapshot.number_of(options.source) == truth.sources[0] else -1]
    told = with_pivot_links(Links.between(snapshot.links, *truth.sources), snapshot.links).matches[facing]
    known, refuted = pair_keys(*told.T), truth.non_matches[facing]
    gold = truth.matches[facing][~np.isin(pair_keys(*truth.matches[facing].T), known)]
    rows = np.union1d(truth.matches[facing][:, 0], refuted[:, 0])
    pairs, confidences = _new_hits(searcher, options, rows, told)
    right = np.isin(pairs, pair_keys(*gold.T))
    wanted = np.bincount(np.searchsorted(rows, gold[:, 0]), minlength=len(rows))
    # Of a query with only non-matches, nothing else is known: its other hits may be right.
    judged = (pairs >= 0) & ((wanted > 0)[:, None] | np.isin(pairs, pair_keys(*refuted.T)))
    left_out = len(truth.matches) - len(gold)
    return _Judgements(
        right[wanted > 0],
        wanted[wanted > 0],
        confidences[judged],
        right[judged],
        left_out,
        *_labelled_pairs(searcher, options, gold, refuted),
    )


def _labelled_pairs(searcher: Searcher, options: Options, gold: Ints, refuted: Ints) -> tuple[Floats, Mask]:
    """If there are non-matches, the probability and truth of each pair that the index does not know."""
    if not len(refuted) or options.score == "blda":
        return np.empty(0, np.float32), np.empty(0, bool)
    matcher = Matcher(searcher, options)
    pairs, firsts = np.unique(np.vstack([gold, refuted]), axis=0, return_index=True)
    unknown = labels_of(matcher, pairs) == 0
    return judge(matcher, pairs).probabilities[unknown], (firsts < len(gold))[unknown]


def _new_hits(searcher: Searcher, options: Options, rows: Ints, told: Ints) -> tuple[Ints, Floats]:
    """Each query's best k hits other than its known partners, as pair keys padded with -1."""
    spare = int(np.bincount(told[np.isin(told[:, 0], rows), 0]).max(initial=0))
    matcher = Matcher(searcher, replace(options, k=min(options.k + spare, MAX_K)))
    ranked = matcher.rank(rows)
    pairs = pair_keys(rows[:, None], ranked.rows)
    pairs[np.isin(pairs, pair_keys(*told.T))] = -1
    kept = np.arange(len(rows))[:, None], np.argsort(pairs < 0, axis=1, kind="stable")[:, : options.k]
    return pairs[kept], (ranked.scores if options.score == "blda" else ranked.probabilities)[kept]


def _pooled(
    parts: Sequence[_Judgements], options: Options, asked: EvaluationOptions, notes: Sequence[str]
) -> Evaluation:
    right, wanted, confidences, verdicts, given_confidences, given_verdicts = (
        np.concatenate([getattr(each, name) for each in parts])
        for name in ("right", "wanted", "confidences", "verdicts", "given_confidences", "given_verdicts")
    )
    left_out = sum(each.left_out for each in parts)
    if not len(wanted):
        raise InputError(
            f"The index already knows all {left_out:,} of these links, directly or through a third source, "
            "so they cannot test it. Give other links, or cross-validate with --folds 5."
        )
    if left_out:
        notes = [
            *notes,
            f"Left out {left_out:,} links that the index already knows, as they would flatter it.",
        ]
    ranking, curve = Ranking(right, wanted), Curve.of(confidences, verdicts, int(wanted.sum()))
    exact = curve.threshold_for(asked.precision)
    threshold = None if exact is None else float(printed_threshold(exact))
    cutoffs = [*(cutoff for cutoff in _CUTOFFS if cutoff < asked.k), asked.k]
    figures = {
        "queries": len(ranking),
        "links": curve.wanted,
        "links left out": left_out,
        "MAP": ranking.mean_average_precision(),
        "MRR": ranking.mean_reciprocal_rank(),
        **{f"P@{cutoff}": ranking.precision_at(cutoff) for cutoff in cutoffs},
        **{f"R@{cutoff}": ranking.recall_at(cutoff) for cutoff in cutoffs},
        **_named(None if asked.score == "blda" else curve.at(_EVEN_ODDS)),
        f"threshold for precision {asked.precision:g}": threshold,
        **_named(None if threshold is None else curve.at(threshold), " at threshold"),
    }
    if len(given_verdicts):
        given = Curve.of(given_confidences, given_verdicts, int(given_verdicts.sum()))
        figures |= {
            "labelled pairs": len(given_verdicts),
            **_named(given.at(_EVEN_ODDS), " on labelled pairs"),
        }
    return Evaluation(figures, threshold, _advice(options, asked.precision, threshold), tuple(notes))


def _named(decisions: Decisions | None, suffix: str = "") -> dict[str, float | None]:
    names = "precision", "recall", "F1", "F2"
    return {name + suffix: getattr(decisions, name.lower()) if decisions else None for name in names}


def _advice(options: Options, precision: float, threshold: float | None) -> str:
    direction, goal = f"{options.source} → {options.target}", f"a precision of {precision:g}"
    if threshold is None:
        return f"{direction}: no threshold reaches {goal}."
    cut = "a score of at least" if options.score == "blda" else "--min-probability"
    return f"{direction}: {cut} {threshold:.6f} gives {goal} on these queries."
