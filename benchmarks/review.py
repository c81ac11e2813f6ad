"""What 200 answers to `cst review` add to 20 known links, and how good a threshold they give with none.

Run: python -m benchmarks.review {teaching,threshold} [TASK...] [--seeds N]
The task's links stand in for the reviewer.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np

import cst_search
from benchmarks.markdown import Row, print_table
from benchmarks.tasks import Pair, Task, load_tasks, read_pairs
from cst_core.arrays import Ints
from cst_query.review import choose

KNOWN, ANSWERS, PRECISION = 20, 200, 0.95


def reviewed(task: Task, index: cst_search.Index, unscored: Ints) -> list[Pair]:
    sheet = choose(index.searcher, ANSWERS, task.queries.name, among=unscored)
    return [(str(query), str(target)) for query, target, *_ in sheet.rows()]


def random_hits(task: Task, index: cst_search.Index, unscored: Ints, seed: int) -> list[Pair]:
    ids = [task.queries.documents[row]["id"] for row in np.random.default_rng(seed).permutation(unscored)]
    hits = index.match(task.queries.name, ids=ids, k=1)
    return [(hit.query, hit.target) for hit in hits if not hit.known][:ANSWERS]


def teaching(task: Task, seed: int) -> Row:
    """MAP before any answer; then MAP and the number of matches found, for each way to ask.

    The reviewer is asked only about queries that are not scored.
    """
    truth, known = set(read_pairs(task.everything)), task.some_known(KNOWN, seed)
    unscored = np.setdiff1d(np.arange(len(task.queries)), task.asked_rows)

    def after(asked: list[Pair]) -> Row:
        with _taught(task, {pair: pair in truth for pair in [*known, *asked]}) as index:
            return task.mean_average_precision(task.match(index).rows), len(truth.intersection(asked))

    with _taught(task, dict.fromkeys(known, True)) as index:
        before = task.mean_average_precision(task.match(index).rows)
        chosen, chance = reviewed(task, index, unscored), random_hits(task, index, unscored, seed)
    return task.name, seed, before, *after(chosen), *after(chance)


def threshold(task: Task, seed: int) -> Iterator[Row]:
    """What the threshold delivers against all of the task's links, before and after training on the sheet."""
    truth, names = set(read_pairs(task.everything)), (task.queries.name, task.targets.name)

    def delivered(index: cst_search.Index, stage: str) -> Row:
        audit = index.evaluate(sheet, precision=PRECISION)
        row = task.name, seed, stage, audit.figures["labels needed"]
        if audit.threshold is None:
            return *row, None, None, None, None, None
        hits = {(hit.query, hit.target) for hit in index.match(names[0], min_probability=audit.threshold)}
        right, interval = (
            len(hits & truth),
            (audit.figures[f"precision at {end}"] for end in ("least", "most")),
        )
        return *row, audit.threshold, *interval, right / len(hits), right / len(truth)

    with _taught(task, {}, seed) as index:
        blank = choose(index.searcher, ANSWERS).to_arrow().to_pylist()
        labels = {pair: pair in truth for pair in ((row[names[0]], row[names[1]]) for row in blank)}
        sheet = [row | {"label": label} for row, label in zip(blank, labels.values(), strict=True)]
        yield delivered(index, "no")
    with _taught(task, labels, seed) as index:
        yield delivered(index, "yes")


@contextmanager
def _taught(task: Task, labels: dict[Pair, bool], seed: int = 0) -> Iterator[cst_search.Index]:
    columns = task.queries.name, task.targets.name, "label"
    links = [dict(zip(columns, (*pair, int(label)), strict=True)) for pair, label in labels.items()]
    with TemporaryDirectory() as folder:
        yield cst_search.build([task.queries.path, task.targets.path], links, path=folder, seed=seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["teaching", "threshold"])
    parser.add_argument(
        "tasks", nargs="*", metavar="TASK", help="default: cip-onet, or abt-buy for threshold"
    )
    parser.add_argument("--seeds", type=int, default=3, help="draws of the links or the sheet (default: 3)")
    arguments = parser.parse_args()
    tasks = load_tasks(arguments.tasks or ["cip-onet" if arguments.study == "teaching" else "abt-buy"])
    runs = [(task, seed) for task in tasks for seed in range(arguments.seeds)]
    if arguments.study == "teaching":
        columns = ["task", "seed", "before", "`cst review`", "its matches", "random hits", "their matches"]
        print_table(
            f"MAP from {KNOWN} known links and {ANSWERS} answers", columns, (teaching(*run) for run in runs)
        )
    else:
        columns = [
            "task",
            "seed",
            "sheet indexed",
            "labels needed",
            "threshold",
            "at least",
            "at most",
            "precision",
            "recall",
        ]
        rows = (row for run in runs for row in threshold(*run))
        print_table(f"The threshold for a precision of {PRECISION}, from {ANSWERS} answers", columns, rows)


if __name__ == "__main__":
    main()
