"""Tables with labelled pairs, a link graph and short names: `python -m benchmarks.records [TASK...]`.

A table's threshold is chosen on valid.tsv. F1 is taken on test.tsv or, with `--split validation`, there too.
"""

import csv
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.markdown import Row, print_table
from benchmarks.peers.keywords import tfidf, tfidf_vectors
from benchmarks.tasks import (
    DATA,
    DEPTH,
    Document,
    Pair,
    Side,
    Task,
    best_rows,
    build_seconds,
    cached_index,
    chosen_tasks,
    read_pairs,
    task_parser,
)
from cst_core.metrics import Curve

_TABLES = "walmart-amazon", "amazon-google", "dblp-acm"
_GRAPH, _NAMES = "dbp15k-zh-en", "melo-esp-es"


def table_rows(folder: Path, scored: str, topics: int | None) -> Iterator[Row]:
    train, valid, test = (_labelled(folder / f"{part}.tsv") for part in ("train", "valid", scored))
    first, second, _ = train[0]
    sides = [Side(folder / f"{name}.csv.gz") for name in (first, second)]

    def f1(score: Callable[[Pair], float]) -> float:
        choosing, scoring = (
            _curve([score((row[first], row[second])) for row in part], part) for part in (valid, test)
        )
        return scoring.at(max(choosing.thresholds, key=lambda each: choosing.at(each).f1)).f1

    keywords = f1(_cosine(sides))
    matches = [row for row in train if row["label"] == "1"]
    for name, links in {"train.tsv": train, "its matches": matches, "none": []}.items():
        index, start = cached_index(sides, links, topics=topics), time.process_time()
        hits = index.match(first, k=DEPTH)
        seconds = round(build_seconds(index) + time.process_time() - start)
        found = {(query, target): probability for query, _, target, _, probability, *_ in hits.rows()}
        yield folder.name, name, "F1", f1(lambda pair, found=found: found.get(pair, 0)), keywords, seconds


def ranking_row(task: Task) -> Row:
    """The peer is TF-IDF of characters. Short names are scored as they were published: all, with no links."""
    if task.name == _NAMES:
        task = task.split([], read_pairs(task.everything))
    index, start = task.index(), time.process_time()
    ours = task.score(task.match(index).rows)
    seconds = round(build_seconds(index) + time.process_time() - start)
    theirs = task.score(best_rows(tfidf(task, characters=True)))
    if task.known:
        return task.name, "train.tsv", "P@1", ours.precision_at(1), theirs.precision_at(1), seconds
    return task.name, "none", "MRR", ours.mean_reciprocal_rank(), theirs.mean_reciprocal_rank(), seconds


def _labelled(path: Path) -> list[Document]:
    return [*csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t")]


def _curve(scores: list[float], pairs: list[Document]) -> Curve:
    """A pair without a score is no match at any threshold."""
    figures, right = np.array(scores, np.float32), np.array([row["label"] == "1" for row in pairs])
    return Curve.of(figures[figures > 0], right[figures > 0], int(right.sum()))


def _cosine(sides: list[Side]) -> Callable[[Pair], float]:
    """By TF-IDF over all the columns."""
    texts = [
        " ".join(str(cell) for name, cell in document.items() if cell and name != "id")
        for side in sides
        for document in side.documents
    ]
    vectors, (first, second) = tfidf_vectors(texts), sides
    return lambda pair: (vectors[[first.rows[pair[0]]]] * vectors[[len(first) + second.rows[pair[1]]]]).sum()


def main() -> None:
    names = *_TABLES, _GRAPH, _NAMES
    wanted = task_parser(__doc__, ", ".join(names)).parse_args()

    def rows() -> Iterator[Row]:
        for name in wanted.tasks or names:
            if name in _TABLES:
                scored = "test" if wanted.split == "test" else "valid"
                yield from table_rows(DATA / "tables" / name, scored, wanted.topics)
            else:
                yield ranking_row(*chosen_tasks(wanted, [name]))

    columns = "task", "links", "measure", "combined", "TF-IDF", "CPU s to index and match"
    print_table("Records, graphs and names", columns, rows())


if __name__ == "__main__":
    main()
