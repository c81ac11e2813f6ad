"""Weights and probabilities for typed words, from titles, sentences and phrases of the hidden documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cst_core.ranking.calibration import Calibration
from cst_core.ranking.candidates import Beliefs
from cst_core.ranking.model import Direction
from cst_core.ranking.pipeline import DEPTH, Pipeline
from cst_core.ranking.records import Sample, TypedQueries
from cst_core.retrieval.segments import stack
from cst_core.training.examples import Examples, fit_weights
from cst_core.training.folds import FoldRun, with_translations
from cst_core.workers import ONE_THREAD

_MOST_DOCUMENTS = 600
_PARTNERED = 0.25


def fit_typed(runs: Sequence[FoldRun], sample: Sample, direction: Direction, exclusive: float) -> Direction:
    parts: dict[str, list[Examples]] = defaultdict(list)
    wanted = _MOST_DOCUMENTS
    for run in runs:
        if run.tested and 2 * wanted > _MOST_DOCUMENTS:
            pipeline, rows = _typed_pipeline(run, sample), run.rows[: run.tested][:: run.tested // wanted + 1]
            for kind, typed in sample.typed[pipeline.side](rows).items():
                parts[kind].append(_examples(pipeline, run, kind, typed))
            wanted -= len(rows)
    weights, calibrations = dict(direction.weights), dict(direction.calibrations)
    for kind, examples in zip(parts, map(stack, parts.values()), strict=True):
        weights[kind] = fit_weights([examples], weights[kind], {}, 0)
        scores = examples.scores(weights[kind])
        calibrations[kind] = Calibration.fit(scores, scores, examples.right, np.ones_like(scores), exclusive)
    return replace(direction, weights=weights, calibrations=calibrations)


def _typed_pipeline(run: FoldRun, sample: Sample) -> Pipeline:
    """Words cut from a document are sure to be in it, as typed ones are not. So most hidden partners stay unknown."""
    pipeline, ours, theirs = run.pipeline, run.pipeline.queries.beliefs, run.pipeline.targets.beliefs
    ours = replace(ours, partners=ours.partners.copy())
    ours.partners[run.rows[: run.tested][np.random.default_rng(0).random(run.tested) > _PARTNERED]] = -1
    theirs = Beliefs.none(len(theirs.partners), len(ours.partners))
    queries = np.argsort(ours.chances, kind="stable")
    queries = queries[ours.partners[queries] >= 0]
    theirs.partners[ours.partners[queries]], theirs.chances[ours.partners[queries]] = (
        queries,
        ours.chances[queries],
    )
    signals = with_translations(pipeline.model.signals, sample, run.pairs, [pipeline.side], ONE_THREAD)
    return replace(
        pipeline,
        model=replace(pipeline.model, signals=signals),
        queries=replace(pipeline.queries, beliefs=ours),
        targets=replace(pipeline.targets, beliefs=theirs),
    )


def _examples(
    pipeline: Pipeline, run: FoldRun, kind: str, typed: TypedQueries
) -> Examples:
    query, scorer = pipeline.by_content(typed.records, kind), pipeline.scorers[kind]
    top = pipeline.retrieve(query, DEPTH).best(DEPTH)
    features = scorer.features(query, top.rows) | pipeline.collection_features(
        query, top, top.rows, scorer.weights
    )
    return Examples.of(features, top, run.right(typed.rows, top.rows))
