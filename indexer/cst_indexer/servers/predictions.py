"""What the model says about words and documents, in forms that a user's own index can hold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cst_core.arrays import Ints
from cst_core.corpus import WORDS
from cst_core.retrieval.top import Top
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.records import Records
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import same_as
from cst_indexer.words.splitting import split_words

_MOST_WORDS, _MOST_TRANSLATIONS = 30, 5


def translations(snapshot: Snapshot, source: int, target: int, text: str) -> list[list[tuple[str, float]]]:
    """Per typed word, its weighted whole words in the target's language, itself included. About 30 in all."""
    scorer = scorer_for(snapshot, "combined", source, target)
    assert isinstance(scorer, CombinedScorer)
    typed = [*dict.fromkeys(split_words(text))][: _MOST_WORDS // 2]
    if not typed:
        return []
    vocabulary, most = snapshot.model.vocabulary, min(_MOST_WORDS // len(typed) - 1, _MOST_TRANSLATIONS)
    table = (
        vocabulary.count([""] * len(typed), typed)[WORDS]
        @ scorer.span.bridge.glossary.translations[scorer.side]
    )
    groups = []
    for word, start, stop in zip(typed, table.indptr, table.indptr[1:], strict=False):
        best = start + np.argsort(-table.data[start:stop], kind="stable")[:most]
        weights = table.data[best] / table.data[best].max(initial=0)
        found = dict(zip(vocabulary.spell(WORDS, table.indices[best]), weights.tolist(), strict=True))
        groups.append([*(found | {word: 1.0}).items()])
    return groups


def likely_words(snapshot: Snapshot, source: int, rows: Ints) -> list[str]:
    """Per document, its words in the other sources' languages. Likelier words are repeated."""
    return Records(snapshot, source, ())._likely_words(rows)


def related(snapshot: Snapshot, source: int, rows: Ints) -> list[list[Json]]:
    """Per document, what a search by id finds in each other source, best first."""
    records = Records(snapshot, source, ())
    lists: Sequence[list[Json]] = [[] for _ in rows]
    for scorer, _ in records.outgoing:
        queries, leaders = scorer.by_id(rows), scorer.standing.best[scorer.side]
        best = Top(leaders.rows[rows], leaders.scores[rows])
        if same := snapshot.settings.same:
            best = records._best_alike(scorer, queries, same_as(same, scorer.source, rows, scorer.target))
        probabilities = scorer.probabilities(queries, best.scores, leaders.scores[rows])
        found = np.nonzero((best.rows >= 0) & scorer.askable[rows, None])
        columns = {
            "id": scorer.target.values("id", best.rows[found]),
            "title": scorer.target.values("title", best.rows[found]),
            "score": best.scores[found].tolist(),
            "probability": probabilities[found].tolist(),
        }
        for asking, *cells in zip(found[0], *columns.values(), strict=True):
            lists[asking].append({"source": scorer.target.name, **dict(zip(columns, cells, strict=True))})
    return [*lists]
