"""Fit the linker's default weights to the training mentions: `python -m benchmarks.linker_weights`.

Run it whenever a feature or a signal of the index changes. No test mention is used.
"""

import json

import numpy as np

from benchmarks.linking import TASKS, Dataset
from benchmarks.tasks import load_tasks
from cst_query.linking.knowledge_base import KnowledgeBase
from cst_query.linking.model import IndexModel
from cst_query.linking.spotting import Spotter
from cst_query.linking.weights import (
    DEFAULTS,
    WHETHER,
    WHICH,
    Evidence,
    Examples,
    Weights,
    examples_from_anchors,
)

# Neither data set has categories. Their aliases always list the answer, as a user's need not: an alias is
# given about the weight of an exact title, and anchors raise it if they bear that out. And their aliases mean
# NIL only where the answer is hidden, whereas real names often have a namesake that the index lacks. A title
# in another case, with no other evidence, should be likelier meant than not.
JUDGED = {"shared categories": 1.0, "alias": 1.5}, {"NIL aliases": -2.8, "title": 1.1}  # which, whether
REPEATS = 3, 1  # of TASKS: Wikipedia's training mentions are seldom ambiguous
FROM_ANCHORS = "commonness", "anchors", "neighbours", "neighbours, by pattern"
SPREAD = 3.0  # of the prior, around zero


def examples_of(dataset: Dataset) -> list[Examples]:
    searcher = dataset.index().searcher
    model = IndexModel(searcher, dataset.task.queries.name, None, "combined")
    base = KnowledgeBase.of(model, dataset.aliases, dataset.anchors)
    return examples_from_anchors(base, Spotter(base), searcher.workers)


def without_anchors(examples: Examples) -> Examples:
    """The defaults also serve those who have none."""
    evidence, right = examples
    features = evidence.features * ~np.isin([*WHICH], FROM_ANCHORS)
    return Evidence(features, evidence.offered, evidence.nil | {"NIL anchors": np.zeros(len(right))}), right


def pooled(sets: list[list[Examples]]) -> Weights:
    examples = [each for examples, times in zip(sets, REPEATS, strict=True) for each in examples * times]
    zero = Weights(np.zeros(len(WHICH)), np.zeros(len(WHETHER)))
    fitted = zero.fitted([*examples, *map(without_anchors, examples)], SPREAD)
    questions = zip(WHICH, fitted.which, strict=True), zip(WHETHER, fitted.whether, strict=True)
    chosen = zip(questions, JUDGED, strict=True)
    return Weights(*(np.array([judged.get(name, fit) for name, fit in each]) for each, judged in chosen))


def main() -> None:
    weights = pooled([examples_of(Dataset.of(task)) for task in load_tasks(TASKS)])
    stored = {
        "which": dict(zip(WHICH, weights.which.round(2).tolist(), strict=True)),
        "whether": dict(zip(WHETHER, weights.whether.round(2).tolist(), strict=True)),
    }
    DEFAULTS.write_text(json.dumps(stored, indent=1) + "\n")
    print(f"Wrote {DEFAULTS}.")


if __name__ == "__main__":
    main()
