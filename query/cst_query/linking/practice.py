"""Learning the weights by linking anchors as if they were new mentions."""

import numpy as np

from cst_core.arrays import Ints, Mask
from cst_core.workers import blocks
from cst_query.linking.candidates import BATCH, Candidates, Questions
from cst_query.linking.choice import Evidence, Weights
from cst_query.linking.knowledge import Knowledge
from cst_query.linking.signals import signals_of
from cst_query.linking.terms import cells

_MOST_ANCHORS = 3_000
_LEAST_MISSING = 0.1
"""The share of mentions taken to have no entity, unless more of the anchors have none."""


def learn(knowledge: Knowledge) -> Weights:
    return Weights.fit(*practise(knowledge)) if len(knowledge.anchors) else Weights.default()


def practise(knowledge: Knowledge) -> tuple[Evidence, Mask]:
    """The evidence on a sample of the anchors, and their right candidates.

    Editors link only to what exists, so some anchors are asked again with their entity hidden.
    """
    rows = np.random.default_rng(0).permutation(len(knowledge.anchors))[:_MOST_ANCHORS]
    trials = _ask(knowledge, rows, hide=False)
    missing = sum((~right.any(axis=1)).sum() for _, right in trials)
    wanting = round((_LEAST_MISSING * len(rows) - missing) / (1 - _LEAST_MISSING))
    parts, rights = zip(*trials, *_ask(knowledge, rows[: max(wanting, 0)], hide=True), strict=True)
    strays = {clue: np.concatenate([part.strays[clue] for part in parts]) for clue in parts[0].strays}
    signals, offered = _stack([part.signals for part in parts]), _stack([part.offered for part in parts])
    return Evidence(signals, offered, strays), _stack([*rights])


def _ask(knowledge: Knowledge, anchors: Ints, hide: bool) -> list[tuple[Evidence, Mask]]:
    def ask(block: slice) -> tuple[Evidence, Mask]:
        rows = anchors[block]
        meanings = knowledge.anchors.meanings[rows]
        questions = Questions(knowledge.anchors.mentions.passages(rows), rows, meanings if hide else None)
        candidates = Candidates.of(knowledge, questions)
        right = candidates.by_mention(cells(meanings, candidates.mentions, candidates.entities) > 0, False)
        return Evidence.of(candidates, signals_of(knowledge, questions, candidates)), right

    return knowledge.searcher.workers.map(ask, blocks(len(anchors), BATCH), "Learning from anchors")


def _stack(tables: list[np.ndarray]) -> np.ndarray:
    """Tables of [mentions, candidates, ...], padded with zeros to the widest."""
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [np.pad(table, [(0, 0), (0, width - table.shape[1]), (0, 0)][: table.ndim]) for table in tables]
    )
