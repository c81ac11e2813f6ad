"""Ranking quality and calibration on the benchmark tasks, beside other methods, as Markdown tables.

Run: python -m benchmarks.quality [TASK...]. Each option adds a table.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from tempfile import TemporaryDirectory

import cst_search
from benchmarks.markdown import Row, print_table
from benchmarks.peers import MINILM
from benchmarks.peers.keywords import bm25, tfidf
from benchmarks.tasks import (
    Pair,
    Task,
    best_rows,
    cached_index,
    chosen_tasks,
    ignored_columns,
    read_pairs,
    task_parser,
)
from cst_core.arrays import Floats
from cst_core.metrics import Reliability, auc

_SUPERVISION = 0, 10, 100, 1000
_KEYWORD_WEIGHTS = 0.5, 1, 2


def ours(task: Task, index: cst_search.Index, **options: str) -> float:
    return task.mean_average_precision(task.match(index, **options).rows)


def theirs(task: Task, scores: Floats) -> float:
    return task.mean_average_precision(best_rows(scores))


@cache
def keywords(task: Task) -> float:
    return theirs(task, tfidf(task))


def calibration(task: Task) -> Row:
    """Of each test query's best hit: the share that is right, the calibration error, and the AUC."""
    probabilities, right = task.match(task.index()).best(task.gold)
    error = Reliability.of(probabilities, right).expected_calibration_error
    return float(right.mean()), error, auc(probabilities, right)


def ranking(task: Task) -> Row:
    index = task.index()
    topical = (None if task.topics else ours(task, index, score=score) for score in ("cst", "blda"))
    return ours(task, index), *topical, keywords(task), theirs(task, bm25(task)), calibration(task)[1]


def supervision(task: Task) -> Row:
    def with_links(count: int) -> float | str | None:
        if count > len(task.known):
            return None
        try:
            return ours(task, task.index(task.some_known(count)))
        except cst_search.InputError:  # the sources share too little
            return "refused"

    return *map(with_links, _SUPERVISION), ours(task, task.index()), len(task.known), keywords(task)


def reranking(task: Task) -> Row:
    index = task.index()
    return [
        None if task.topics and score == "cst" else ours(task, index, score=score, **rerank)
        for score in ("combined", "cst")
        for rerank in ({}, {"rerank": "walk"}, {"rerank": "graph"})
    ]


def pivot(first: Task, second: Task) -> Row:
    """From one task's queries to another's, with links only to the targets that the two share."""
    joined = _joined(first.known, second.known)
    gold = set(_joined(read_pairs(first.test), read_pairs(second.everything))) - set(joined)
    sides = first.queries, second.queries, first.targets
    index = cached_index(sides, [*first.known, *second.known], topics=first.topics)
    task = replace(first, targets=second.queries).split(joined, sorted(gold))
    return f"{first.queries.name} → {second.queries.name}", len(task.asked), ours(task, index), keywords(task)


def _joined(left: list[Pair], right: list[Pair]) -> list[Pair]:
    ends = {middle: end for end, middle in right}
    return [(start, ends[middle]) for start, middle in left if middle in ends]


def with_encoder(name: str, task: Task) -> Row:
    def built(links: list[Pair], encoder: str | None) -> tuple[float, int]:
        with TemporaryDirectory() as folder:  # a cached index would hide the cost
            sides = task.queries, task.targets
            ignored, sources, start = (
                ignored_columns(sides),
                [side.path for side in sides],
                time.perf_counter(),
            )
            index = cst_search.build(
                sources, links, path=folder, encoder=encoder, topics=task.topics, ignore_column=ignored
            )
            seconds = round(time.perf_counter() - start)
            return ours(task, index), seconds

    few = [built(task.some_known(10), encoder)[0] for encoder in (None, name)]
    scores, seconds = zip(*(built(task.known, encoder) for encoder in (None, name)), strict=True)
    return *few, *scores, *seconds


def embedding_peers(name: str, epochs: int, task: Task) -> Row:
    from benchmarks.peers import embeddings

    model, words = embeddings.load(name), tfidf(task)

    def alone_and_summed() -> Row:
        cosines = embeddings.cosines(model, task)
        # The weight is chosen on the test links, which flatters the peer.
        return theirs(task, cosines), max(theirs(task, cosines + each * words) for each in _KEYWORD_WEIGHTS)

    plain = alone_and_summed()
    if epochs:
        embeddings.fine_tune(model, task, epochs)
    return ours(task, task.index()), *plain, *(alone_and_summed() if epochs else (None, None))


def _table(heading: str, columns: Sequence[str], measure: Callable[[Task], Row], tasks: list[Task]) -> None:
    print_table(heading, ["task", *columns], ((task.name, *measure(task)) for task in tasks))


def _arguments() -> argparse.Namespace:
    parser = task_parser(__doc__)
    for flag, purpose in {
        "--removed": "calibration when half of the true targets are missing",
        "--supervision": "quality against the number of known links",
        "--pivot": "Korean to Vietnamese, with links only through English",
        "--rerank": "the random walk and the factor graph, where documents have links",
        "--embeddings": "a pretrained encoder: alone, summed with TF-IDF, and fine-tuned",
    }.items():
        parser.add_argument(flag, action="store_true", help=purpose)
    parser.add_argument("--model", action="append", help=f"for --embeddings, repeatable (default: {MINILM})")
    parser.add_argument("--epochs", type=int, default=2, help="of fine-tuning; 0 for none (default: 2)")
    parser.add_argument("--encoder", metavar="NAME", help="what `cst index --encoder NAME` adds and costs")
    return parser.parse_args()


def main() -> None:
    wanted = _arguments()
    tasks = chosen_tasks(wanted)
    _table("MAP", ["combined", "cst", "blda", "TF-IDF", "BM25", "calibration error"], ranking, tasks)
    if wanted.removed:
        columns = ["best hit right", "calibration error", "AUC"]
        reduced = [task.without_half_of_the_answers() for task in tasks]
        _table("Half of the true targets removed", columns, calibration, reduced)
    if wanted.supervision:
        columns = [*(f"{count:,}" for count in _SUPERVISION), "all", "links in all", "TF-IDF"]
        _table("MAP by the number of known links", columns, supervision, tasks)
    if wanted.pivot:
        row = pivot(*chosen_tasks(wanted, ["wiki-ko-en", "wiki-vi-en"]))
        print_table("MAP through a third language", ["direction", "queries", "combined", "TF-IDF"], [row])
    if wanted.rerank:
        columns = [f"{score}{step}" for score in ("combined", "cst") for step in ("", " + walk", " + graph")]
        linked = [task for task in tasks if task.queries.has("links") or task.targets.has("links")]
        _table("MAP after re-ranking", columns, reranking, linked)
    if wanted.encoder:
        figures = "MAP, 10 links", "MAP, all links", "seconds to index"
        columns = [f"{figure}: {use}" for figure in figures for use in ("without", "with")]
        _table(f"With the encoder {wanted.encoder}", columns, partial(with_encoder, wanted.encoder), tasks)
    if wanted.embeddings:
        columns = ["combined", "encoder", "encoder + TF-IDF", "fine-tuned", "fine-tuned + TF-IDF"]
        for name in wanted.model or [MINILM]:
            _table(f"MAP beside {name}", columns, partial(embedding_peers, name, wanted.epochs), tasks)


if __name__ == "__main__":
    main()
