"""What 200 answers add to 20 known links: for the pairs of `cst review`, and for random queries' best hits.

Run: python -m benchmarks.review [TASK...] [--seeds N]
The task's links stand in for the reviewer, who is asked only about queries that are not scored.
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

KNOWN, ANSWERS = 20, 200


def reviewed(task: Task, index: cst_search.Index, unscored: Ints) -> list[Pair]:
    sheet = choose(index.searcher, ANSWERS, task.queries.name, among=unscored)
    return [(str(query), str(target)) for query, target, *_ in sheet.rows()]


def random_hits(task: Task, index: cst_search.Index, unscored: Ints, seed: int) -> list[Pair]:
    ids = [task.queries.documents[row]["id"] for row in np.random.default_rng(seed).permutation(unscored)]
    hits = index.match(task.queries.name, ids=ids, k=1)
    return [(hit.query, hit.target) for hit in hits if not hit.known][:ANSWERS]


def simulate(task: Task, seed: int) -> Row:
    """MAP before any answer; then MAP and the number of matches found, for each way to ask."""
    truth, known = set(read_pairs(task.everything)), task.some_known(KNOWN, seed)
    unscored = np.setdiff1d(np.arange(len(task.queries)), task.asked_rows)

    def after(asked: list[Pair]) -> Row:
        with _taught(task, {pair: pair in truth for pair in [*known, *asked]}) as index:
            return task.mean_average_precision(task.match(index).rows), len(truth.intersection(asked))

    with _taught(task, dict.fromkeys(known, True)) as index:
        before = task.mean_average_precision(task.match(index).rows)
        chosen, chance = reviewed(task, index, unscored), random_hits(task, index, unscored, seed)
    return task.name, seed, before, *after(chosen), *after(chance)


@contextmanager
def _taught(task: Task, labels: dict[Pair, bool]) -> Iterator[cst_search.Index]:
    columns = task.queries.name, task.targets.name, "label"
    links = [dict(zip(columns, (*pair, int(label)), strict=True)) for pair, label in labels.items()]
    with TemporaryDirectory() as folder:
        yield cst_search.build([task.queries.path, task.targets.path], links, path=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", default=["cip-onet", "mdn-zh-en"])
    parser.add_argument("--seeds", type=int, default=3, help="draws of the known links (default: 3)")
    arguments = parser.parse_args()
    columns = "task", "seed", "before", "`cst review`", "its matches", "random hits", "their matches"
    rows = (simulate(task, seed) for task in load_tasks(arguments.tasks) for seed in range(arguments.seeds))
    print_table(f"MAP from {KNOWN} known links and {ANSWERS} answers", columns, rows)


if __name__ == "__main__":
    main()
