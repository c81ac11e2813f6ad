"""Each direction's weights: their defaults, and how the folds correct them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cst_core.arrays import Floats, Ints, Mask
from cst_core.logistic import fit_softmax
from cst_core.ranking import graph
from cst_core.ranking.calibration import Calibration
from cst_core.ranking.model import BY_ID, Direction
from cst_core.ranking.pipeline import PARTNERS_WORDS, RIVALS, TAKEN
from cst_core.ranking.scorer import DOCUMENT, KINDS, Scorer, weighted_sum
from cst_core.ranking.signals.signal import Context, Features, Signal, Weights
from cst_core.training.folds import FoldRun

_SPREAD_SHARE, _COSINE_FLOOR, _LOGARITHM_FLOOR = (
    0.4,
    1.0,
    0.3,
)  # a prior's spread is a share of its mean, plus a floor
_LOGARITHMS = {
    RIVALS,
    graph.POPULARITY,
    graph.OFTEN_CITED,
    graph.CO_PARTNERS,
    graph.CITED_BY_LIKELY,
    graph.PARTNER_OF_CITED,
    "pair",
}
_NEGLIGIBLE = 0.02
_BARELY = 1e-3  # a weight that only says that its feature is in use


@dataclass(frozen=True)
class Examples:
    """Held-out queries' candidates. All are [queries, k]."""

    features: Features
    listed: Mask
    right: Mask

    @classmethod
    def of(cls, parts: Sequence[tuple[Features, Ints, Mask]]) -> "Examples":
        features, rows, right = zip(*parts, strict=True)
        listed = np.concatenate(rows) >= 0
        return cls(
            {name: np.concatenate([each[name] for each in features]) for name in features[0]},
            listed,
            np.concatenate(right) & listed,
        )

    def fit(self, defaults: Weights) -> dict[str, float]:
        """Weights that rank the hidden partners first, and stay near their defaults where links say little."""
        names = [name for name in defaults if name in self.features]
        means = np.array([defaults[name] for name in names], float)
        spreads = _SPREAD_SHARE * means + [
            _LOGARITHM_FLOOR if name in _LOGARITHMS else _COSINE_FLOOR for name in names
        ]
        features = np.stack([self.features[name] for name in names], -1)
        weights = fit_softmax(features, np.where(self.listed, 0, -np.inf), self.right, (means, spreads))
        return dict(zip(names, np.where(weights < _NEGLIGIBLE, 0, weights).tolist(), strict=True))

    def scores(self, weights: Weights) -> Floats:
        return np.where(self.listed, weighted_sum(self.features, weights), np.float32(-np.inf))


def pair_defaults(signals: Sequence[Signal], kind: str, trust: float, brevity: float) -> dict[str, float]:
    context = Context(kind != DOCUMENT, trust, brevity)
    defaults = {name: weight for signal in signals for name, weight in signal.defaults(context).items()}
    return defaults | ({PARTNERS_WORDS: 0.2} if context.typed else {})


def collection_defaults(known: graph.Known, exclusive: float, transfer: float) -> dict[str, float]:
    """`exclusive` is the targets' certainty, and `transfer` how far the known links speak for other queries."""
    linked = known.partners[known.partners > 0]
    exceptions = (np.sum(linked > 1) + 0.2) / (len(linked) + 10)
    single = {TAKEN: -1.5 * np.log(exceptions), RIVALS: 1.0}
    several = {graph.POPULARITY: 0.5, graph.CO_PARTNERS: 0.2}
    own = {graph.OFTEN_CITED: _BARELY} if known.citations[1].nnz else {}
    single |= dict.fromkeys(graph.AGREEMENTS, 3.0) if known.has_graphs else {}
    if exclusive < 0.5:
        own |= {graph.CITED_BY_LIKELY: 0.1} if known.citations[1].nnz else {}
        several |= {graph.PARTNER_OF_CITED: _BARELY} if known.citations[0].nnz else {}
    shares = ((single, exclusive**2), (several, (1 - exclusive) * transfer), (own, 1.0))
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
    calibration = Calibration.fit(nothing, nothing, nothing > 0, nothing, exclusive)
    weights = {kind: pair_defaults(signals, kind, trust, brevity) for kind in KINDS}
    return Direction(weights, collection, 1.0, dict.fromkeys((*KINDS, BY_ID), calibration))


def fit_pair_weights(runs: Sequence[FoldRun], defaults: Direction) -> Direction:
    """Together with the features of the collection that follow from no score, so that each takes only its share."""
    wanted = defaults.weights[DOCUMENT]
    plain = {
        name: weight
        for name, weight in defaults.collection.items()
        if name not in (RIVALS, graph.CO_PARTNERS, graph.CITED_BY_LIKELY)
    }

    def examples(run: FoldRun) -> tuple[Features, Ints, Mask]:
        pipeline, rows = run.pipeline, run.shortlist.rows
        signals = [signal for signal in pipeline.model.signals if wanted.keys() & signal.features]
        features = Scorer(signals, wanted, pipeline.side, pipeline.targets.vectors).features(run.query, rows)
        features |= pipeline.collection_features(run.query, run.shortlist, rows, plain)
        return features, rows, run.right(run.rows[: run.tested], rows)

    weights = Examples.of([*map(examples, runs)]).fit(wanted | plain)
    return replace(
        defaults,
        weights=defaults.weights | {DOCUMENT: {name: weights[name] for name in wanted}},
        collection=defaults.collection | {name: weights[name] for name in plain},
    )


def fit_collection_weights(
    runs: Sequence[FoldRun], direction: Direction, defaults: dict[str, float]
) -> Direction:
    """The pair's own score keeps its scale, which texts share."""

    def examples(run: FoldRun) -> tuple[Features, Ints, Mask]:
        top = run.shortlist
        features = run.pipeline.collection_features(
            run.query,
            top,
            top.rows,
            defaults | {name: max(weight, _BARELY) for name, weight in direction.collection.items()},
        )
        return (
            features | {"pair": np.where(top.rows >= 0, top.scores, 0)},
            top.rows,
            run.right(run.rows[: run.tested], top.rows),
        )

    weights = Examples.of([*map(examples, runs)]).fit(defaults | {"pair": 1.0})
    sharpness = max(weights.pop("pair"), 0.25)
    weights |= {name: min(weights[name], 2 * defaults[name]) for name in (TAKEN, RIVALS) if name in weights}
    return replace(
        direction,
        collection={name: weight / sharpness for name, weight in weights.items()},
        sharpness=sharpness,
    )


def calibrate(runs: Sequence[FoldRun], direction: Direction, judged: Floats, exclusive: float) -> Direction:
    """`judged`, [targets], is how far the links would have named each, had it been right."""
    rows, own = (
        np.concatenate([getattr(run.shortlist, part) for run in runs]) for part in ("rows", "scores")
    )
    right = np.concatenate([run.right(run.rows[: run.tested], run.shortlist.rows) for run in runs])

    def fitted(by_id: bool) -> Calibration:
        queries = (run.query if by_id else replace(run.query, rows=None) for run in runs)
        scores = [
            run.pipeline.rerank(query, run.shortlist, run.shortlist)
            for run, query in zip(runs, queries, strict=True)
        ]
        return Calibration.fit(np.concatenate(scores), own, right, judged[rows], exclusive)

    return replace(
        direction, calibrations=direction.calibrations | {BY_ID: fitted(True), DOCUMENT: fitted(False)}
    )
