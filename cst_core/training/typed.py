"""Weights and probabilities for typed words, from titles, sentences and phrases of the hidden documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cst_core.ranking.calibration import Calibration
from cst_core.ranking.model import Direction
from cst_core.ranking.pipeline import DEPTH, PARTNERS_WORDS
from cst_core.ranking.records import Sample
from cst_core.ranking.scorer import PHRASE, SENTENCE
from cst_core.ranking.signals.likelihood import BY_WORDS
from cst_core.retrieval.segments import stack
from cst_core.training.examples import Examples, fit_weights
from cst_core.training.folds import FoldRun, with_translations
from cst_core.workers import ONE_THREAD

_MOST_DOCUMENTS = 400
_LEAST_WORDS = 0.3  # this weight alone finds a word that training never saw

# Words cut from a document are sure to be in it, as typed ones are not. So these queries cannot tell what a
# partner's words are worth, and they get this share of the weight of the target's own.
_PARTNERS_SHARE = 0.5


def fit_typed(runs: Sequence[FoldRun], sample: Sample, direction: Direction, exclusive: float) -> Direction:
    parts: dict[str, list[Examples]] = defaultdict(list)
    wanted = _MOST_DOCUMENTS
    for run in runs:
        if run.tested and 2 * wanted > _MOST_DOCUMENTS:
            rows, model = run.rows[: run.tested][:: run.tested // wanted + 1], run.pipeline.model
            side, made = run.pipeline.side, sample.typed[run.pipeline.side](rows)
            signals = with_translations(
                model.signals, sample, run.pairs, {side: [each.records for each in made.values()]}, ONE_THREAD
            )
            pipeline = replace(run.pipeline, model=replace(model, signals=signals))
            for kind, typed in made.items():
                query = pipeline.by_content(typed.records, kind)
                top = pipeline.retrieve(query, DEPTH)
                parts[kind].append(
                    Examples.of(
                        pipeline.scorers[kind].features(query, top.rows), top, run.right(typed.rows, top.rows)
                    )
                )
            wanted -= len(rows)
    weights, calibrations = dict(direction.weights), dict(direction.calibrations)
    for kind, examples in zip(parts, map(stack, parts.values()), strict=True):
        weights[kind] = fit_weights([examples], weights[kind], {}, open_world=0)
        weights[kind][BY_WORDS] = max(weights[kind][BY_WORDS], _LEAST_WORDS)
        scores = examples.scores(weights[kind])
        calibrations[kind] = Calibration.fit(scores, scores, examples.right, exclusive)
    weights |= {
        kind: weights[kind] | {PARTNERS_WORDS: _PARTNERS_SHARE * weights[kind][BY_WORDS]}
        for kind in (PHRASE, SENTENCE)
    }
    return replace(direction, weights=weights, calibrations=calibrations)
