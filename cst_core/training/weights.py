"""Each direction's weights: their defaults, and how the folds correct them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cst_core.arrays import Ints
from cst_core.ranking import graph
from cst_core.ranking.calibration import Calibration
from cst_core.ranking.model import BY_ID, Direction
from cst_core.ranking.pipeline import RIVALS, TAKEN, Pipeline
from cst_core.ranking.scorer import DOCUMENT, KINDS, Query, Scorer
from cst_core.ranking.signals.signal import Context, Features, Signal, Weights
from cst_core.retrieval.top import Top
from cst_core.training.examples import Examples, fit_weights
from cst_core.training.folds import FoldRun

_PAIR = "pair"  # the score of the two records alone, as one feature
_BARELY = 1e-3  # a weight that only says that its feature is in use
_MOST_REFUTED = 3000  # queries

# These features are logarithms, which span more than a cosine does, so their priors are narrower.
_FLOORS = dict.fromkeys(
    (
        _PAIR,
        RIVALS,
        graph.POPULARITY,
        graph.OFTEN_CITED,
        graph.CO_PARTNERS,
        graph.CITED_BY_LIKELY,
        graph.PARTNER_OF_CITED,
    ),
    0.3,
)


def pair_defaults(signals: Sequence[Signal], kind: str, trust: float, brevity: float) -> dict[str, float]:
    context = Context(kind != DOCUMENT, trust, brevity)
    return {name: weight for signal in signals for name, weight in signal.defaults(context).items()}


def collection_defaults(known: graph.Known, exclusive: float, taught: bool) -> dict[str, float]:
    """`exclusive` is the targets' certainty, and `taught` whether to draw on the known links."""
    linked = known.partners[known.partners > 0]
    exceptions = (np.sum(linked > 1) + 0.2) / (len(linked) + 10)
    single = {TAKEN: -1.5 * np.log(exceptions), RIVALS: 1.0}
    several = {graph.POPULARITY: 0.5, graph.CO_PARTNERS: 0.2}
    own = {graph.OFTEN_CITED: _BARELY} if known.citations[1].nnz else {}
    single |= dict.fromkeys(graph.AGREEMENTS, 3.0) if known.has_graphs else {}
    if exclusive < 0.5:
        own |= {graph.CITED_BY_LIKELY: 0.1} if known.citations[1].nnz else {}
        several |= {graph.PARTNER_OF_CITED: _BARELY} if known.citations[0].nnz else {}
    shares = ((single, exclusive**2), (several, (1 - exclusive) * taught), (own, 1.0))
    return {
        name: float(weight * share)
        for weights, share in shares
        if share > 0.1
        for name, weight in weights.items()
    }


def default_direction(
    signals: Sequence[Signal], trust: float, brevity: float, collection: dict[str, float], exclusive: float
) -> Direction:
    nothing = np.zeros((0, 1), np.float32)
    calibration = Calibration.fit(nothing, nothing, nothing > 0, exclusive)
    weights = {kind: pair_defaults(signals, kind, trust, brevity) for kind in KINDS}
    return Direction(weights, collection, 1.0, dict.fromkeys((*KINDS, BY_ID), calibration))


def blended(fitted: Direction, naive: Direction, share: float) -> Direction:
    """So much of the fitted weights for documents, and for the rest those that no link has shaped."""

    def mixed(ours: Weights, theirs: Weights) -> dict[str, float]:
        return {name: share * weight + (1 - share) * theirs.get(name, 0) for name, weight in ours.items()}

    weights = fitted.weights | {DOCUMENT: mixed(fitted.weights[DOCUMENT], naive.weights[DOCUMENT])}
    return replace(fitted, weights=weights, collection=mixed(fitted.collection, naive.collection))


def fit_pair_weights(runs: Sequence[FoldRun], defaults: Direction) -> Direction:
    """Beside the collection's features that follow from no score, so that each takes only its share."""
    wanted = defaults.weights[DOCUMENT]
    plain = {
        name: weight
        for name, weight in defaults.collection.items()
        if name not in (RIVALS, graph.CO_PARTNERS, graph.CITED_BY_LIKELY)
    }

    def features(pipeline: Pipeline, query: Query, top: Top, rows: Ints) -> Features:
        signals = [signal for signal in pipeline.model.signals if wanted.keys() & signal.features]
        scorer = Scorer(signals, wanted, pipeline.side, pipeline.targets.vectors)
        return scorer.features(query, rows) | pipeline.collection_features(query, top, rows, plain)

    weights = fit_weights(_examples(runs, features), wanted | plain, _FLOORS)
    return replace(
        defaults,
        weights=defaults.weights | {DOCUMENT: {name: weights[name] for name in wanted}},
        collection=defaults.collection | {name: weights[name] for name in plain},
    )


def fit_collection_weights(
    runs: Sequence[FoldRun], direction: Direction, defaults: dict[str, float]
) -> Direction:
    """The pair's own score keeps its scale, which texts share."""
    used = {name: max(weight, _BARELY) for name, weight in direction.collection.items()}

    def features(pipeline: Pipeline, query: Query, top: Top, rows: Ints) -> Features:
        return pipeline.collection_features(query, top, rows, used) | {
            _PAIR: np.where(rows >= 0, top.scores, 0)
        }

    weights = fit_weights(_examples(runs, features), defaults | {_PAIR: 1.0}, _FLOORS)
    sharpness = max(weights.pop(_PAIR), 0.25)
    weights |= {name: min(weights[name], 2 * defaults[name]) for name in (TAKEN, RIVALS) if name in weights}
    return replace(
        direction,
        collection={name: weight / sharpness for name, weight in weights.items()},
        sharpness=sharpness,
    )


def _examples(
    runs: Sequence[FoldRun], features: Callable[[Pipeline, Query, Top, Ints], Features]
) -> list[Examples]:
    """The hidden queries of all runs, and the other queries' known non-matches in one."""
    examples = []
    for run in runs:
        top = run.lists[: run.tested]
        examples.append(
            Examples.of(
                features(run.pipeline, run.query, top, top.rows),
                top,
                run.right(run.rows[: run.tested], top.rows),
            )
        )
    pipeline, rows, top = runs[0].pipeline, runs[0].rows, runs[0].lists
    refuted = pipeline.known.labels(rows, top.rows) < 0
    if len(
        chosen := np.flatnonzero(
            refuted.any(axis=1) & ~np.isin(rows, np.concatenate([run.rows[: run.tested] for run in runs]))
        )[:_MOST_REFUTED]
    ):
        top, listed = top[chosen], refuted[chosen]
        found = Examples.of(
            features(pipeline, pipeline.by_id(rows[chosen]), top, np.where(listed, top.rows, np.int32(-1))),
            top,
            np.zeros_like(listed),
        )
        examples.append(replace(found, listed=listed, refuted=~found.refuted))
    return examples


def calibrate(runs: Sequence[FoldRun], direction: Direction, exclusive: float, transfer: float) -> Direction:
    """Links from one part of the documents promise too much for the rest."""
    own = np.concatenate([run.shortlist.scores for run in runs])
    right = np.concatenate([run.right(run.rows[: run.tested], run.shortlist.rows) for run in runs])

    def fitted(by_id: bool) -> Calibration:
        queries = (run.query if by_id else replace(run.query, rows=None) for run in runs)
        scores = [
            run.pipeline.rerank(query, run.shortlist, run.shortlist)
            for run, query in zip(runs, queries, strict=True)
        ]
        return Calibration.fit(np.concatenate(scores), own, right, exclusive).less_sure(1 - transfer)

    return replace(
        direction, calibrations=direction.calibrations | {BY_ID: fitted(True), DOCUMENT: fitted(False)}
    )
