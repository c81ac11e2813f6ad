"""Weights and probabilities for typed words, from titles, sentences and phrases of the hidden documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cst_core.ranking.calibration import Calibration
from cst_core.ranking.graph import OFTEN_CITED
from cst_core.ranking.model import Direction
from cst_core.ranking.pipeline import DEPTH, PARTNERS_WORDS
from cst_core.ranking.records import Sample
from cst_core.ranking.scorer import PHRASE, SENTENCE
from cst_core.ranking.signals.bitext import Bitext
from cst_core.ranking.signals.likelihood import BY_WORDS, TITLE_NAMED
from cst_core.retrieval.segments import stack
from cst_core.training.examples import Examples, fit_weights
from cst_core.training.folds import FoldRun, with_translations
from cst_core.workers import ONE_THREAD

_MOST_DOCUMENTS = 400
_LEAST_WORDS = 0.3  # this weight alone finds a word that training never saw
_LEAST_TITLE = 2.0  # a source without titles cannot show that short queries often name one

# Words cut from a document are sure to be in it, as typed ones are not. So these queries cannot tell what a
# partner's words are worth, and they get this share of the weight of the target's own.
_PARTNERS_SHARE = 0.5

# Nor can they tell that people ask more for the pages that others link to. With a weight of 1 they would ask
# in proportion to the links, and with 0 for all pages alike.
_OFTEN_CITED = 0.5


def fit_typed(
    runs: Sequence[FoldRun], sample: Sample, bitext: Bitext, direction: Direction, exclusive: float
) -> Direction:
    weights, calibrations = dict(direction.weights), dict(direction.calibrations)
    for kind, parts in _examples(runs, sample, bitext).items():
        examples = stack(parts)
        weights[kind] = fit_weights([examples], weights[kind], {}, open_world=0)
        weights[kind][BY_WORDS] = max(weights[kind][BY_WORDS], _LEAST_WORDS)
        if kind == PHRASE:
            weights[kind][TITLE_NAMED] = max(weights[kind][TITLE_NAMED], _LEAST_TITLE)
        # An excerpt that does not even make its document a candidate is not about it.
        about = examples.right.any(axis=1)
        scores = examples.scores(weights[kind])[about]
        calibrations[kind] = Calibration.fit(scores, scores, examples.right[about], exclusive)
    for kind in (PHRASE, SENTENCE):
        weights[kind] = weights[kind] | {PARTNERS_WORDS: _PARTNERS_SHARE * weights[kind][BY_WORDS]}
    if runs[0].pipeline.known.citations[1].nnz:
        weights[PHRASE][OFTEN_CITED] = _OFTEN_CITED
    return replace(direction, weights=weights, calibrations=calibrations)


def _examples(runs: Sequence[FoldRun], sample: Sample, bitext: Bitext) -> dict[str, list[Examples]]:
    """By kind of query, under translations that have not seen the documents."""
    found, wanted = defaultdict(list), _MOST_DOCUMENTS
    for run in runs:
        if run.tested and 2 * wanted > _MOST_DOCUMENTS:
            rows, model = run.rows[: run.tested][:: run.tested // wanted + 1], run.pipeline.model
            side, made = run.pipeline.side, sample.typed[run.pipeline.side](rows)
            asked = {side: [each.records for each in made.values()]}
            signals = with_translations(model.signals, bitext.among(run.pairs), asked, ONE_THREAD)
            pipeline = replace(run.pipeline, model=replace(model, signals=signals))
            for kind, typed in made.items():
                query = pipeline.by_content(typed.records, kind)
                top = pipeline.retrieve(query, DEPTH)
                features = pipeline.scorers[kind].features(query, top.rows)
                found[kind].append(Examples.of(features, top, run.right(typed.rows, top.rows)))
            wanted -= len(rows)
    return found
