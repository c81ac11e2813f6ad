"""The quality that training reports: of given links that were hidden, beside a keyword baseline."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cst_core.arrays import Ints, Sparse
from cst_core.corpus import WORDS
from cst_core.metrics import Ranking, right_hits
from cst_core.ranking.model import Heldout, Quality
from cst_core.ranking.pipeline import DEPTH, TAKEN
from cst_core.ranking.records import Sample
from cst_core.retrieval.postings import Postings
from cst_core.retrieval.segments import Segmented, stack
from cst_core.retrieval.store import ExactStore, Indexed, Scope
from cst_core.retrieval.vectors import quantised
from cst_core.sparse import row_lengths, strongest, take_rows, tfidf_rows
from cst_core.training.folds import FoldRun

FEWEST_QUERIES = 10
"""A figure from fewer says more about luck."""

_QUERY_TERMS = 200


def heldout(sample: Sample, runs: Sequence[FoldRun], given: Sparse, caveat: str) -> Heldout:
    """`given` has the matches that the user gave. Those through a third source test nothing."""
    rows = np.concatenate([run.rows[: run.tested] for run in runs])
    ranked = stack([run.pipeline.judge(run.query, run.shortlist, run.shortlist).best(DEPTH) for run in runs])
    gold = sparse.vstack(
        [take_rows(run.hidden.multiply(given).tocsr(), run.rows[: run.tested]) for run in runs], "csr"
    )
    kept = row_lengths(gold) > 0
    ours, keywords = (_quality(hits, gold) for hits in (ranked.rows, _keyword_hits(sample, runs)))
    right = right_hits(ranked.rows[:, :1], gold)[:, 0]
    if kept.sum() < FEWEST_QUERIES:
        caveat = "too few links are known"
    return Heldout(
        ours, keywords, rows[kept], ranked.rows[kept, 0], ranked.probabilities[kept, 0], right[kept], caveat
    )


def _quality(hits: Ints, gold: Sparse) -> Quality:
    ranking = Ranking.of(hits, gold)
    return Quality(ranking.mean_average_precision(), ranking.mean_reciprocal_rank(), ranking.precision_at(1))


def _keyword_hits(sample: Sample, runs: Sequence[FoldRun]) -> Ints:
    side, rarity = runs[0].pipeline.side, 1 + sample.usage(WORDS).rarity(0, 1)
    targets = quantised(tfidf_rows(sample.records[1 - side].counts[WORDS], rarity))
    store = ExactStore(
        Segmented.of(Indexed({WORDS: targets}, {WORDS: Postings.of(targets)}), targets.shape[0])
    )

    def hits(run: FoldRun) -> Ints:
        rows, pipeline = run.rows[: run.tested], run.pipeline
        queries = strongest(
            tfidf_rows(take_rows(sample.records[side].counts[WORDS], rows), rarity), _QUERY_TERMS
        )
        free = (pipeline.known.partners == 0) | (not pipeline.direction.collection.get(TAKEN))
        blocks = sample.blocks and (sample.blocks[side][rows], sample.blocks[1 - side])
        return store.top({WORDS: queries}, len(rows), DEPTH, Scope(free, (), blocks)).rows

    return np.concatenate([*map(hits, runs)])
