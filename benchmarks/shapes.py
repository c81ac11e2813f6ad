"""Ranking and probabilities when links are no random sample, or partners are rare, absent or many.

Run: python -m benchmarks.shapes [TASK...] [--shape NAME]... Each index is asked from both sources, and known
pairs are never scored. A figure that misses its bound is bold. Where a task's links are incomplete, as in
pydocs-peps, some hits that count as wrong are right.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

import numpy as np

import cst_search
from benchmarks.markdown import Cell, Row, print_table
from benchmarks.peers.keywords import tfidf, tfidf_vectors
from benchmarks.tasks import (
    DEPTH,
    Answers,
    Document,
    Pair,
    Task,
    best_rows,
    build_seconds,
    chosen_tasks,
    load_tasks,
    read_pairs,
    task_parser,
)
from cst_core.metrics import right_hits
from cst_query.review import choose

Item = TypeVar("Item")

_MOST_LINKS = 300  # that someone gathers by hand
_REVIEWED = 200
_RARE = 0.05  # of the unlinked queries: about a tenth of those that stay
_VERSIONS = 4
_FILLERS = 2000  # documents per source
_FILLER = "filler-"


@dataclass(frozen=True)
class Shape:
    """A task whose test links are all the true pairs that are not known."""

    task: Task
    links: Sequence[Pair | Document] | None = None  # if the index is given more than the true known pairs

    @classmethod
    def of(cls, task: Task, known: Sequence[Pair], true: Sequence[Pair] | None = None) -> "Shape":
        hidden = set(task.held(_true(task) if true is None else true)).difference(known)
        return cls(task.split(task.held(known), sorted(hidden)))


def one_example_per_target(task: Task) -> Shape:
    examples = {target: (query, target) for query, target in _shuffled(_true(task))}
    return Shape.of(task, _shuffled([*examples.values()])[: _budget(task)])


def one_subject(task: Task) -> Shape:
    """The links of the queries that read most like one of them."""
    vectors, true, rows = tfidf_vectors(task.queries.texts), _shuffled(_true(task)), task.queries.rows
    likeness = vectors @ vectors[[rows[true[0][0]]]].toarray()[0]
    return Shape.of(task, sorted(true, key=lambda pair: -likeness[rows[pair[0]]])[: _budget(task)])


def all_partners_of_a_few(task: Task) -> Shape:
    true = sorted(_true(task), key=lambda pair: Random(pair[1]).random())
    few = {target for _, target in true[: _budget(task)]}
    return Shape.of(task, [pair for pair in true if pair[1] in few])


def catch_all(task: Task) -> Shape:
    other = {"id": "other", "title": "Other", "text": ""}
    task = replace(task, targets=task.targets.holding([*task.targets.documents, other]))
    links = [*task.known, *((query, "other") for query in _shuffled(task.asked)[:20])]
    return Shape.of(task, links)


def reviewed(task: Task) -> Shape:
    """One sheet of `cst review` from an index without links, labelled truly."""
    sheet, true = choose(task.index([]).searcher, _REVIEWED), set(_true(task))
    labels = {pair: pair in true for pair in ((str(row[0]), str(row[1])) for row in sheet.rows())}
    columns = task.queries.name, task.targets.name, "label"
    links = [dict(zip(columns, (*pair, int(label)), strict=True)) for pair, label in labels.items()]
    return replace(Shape.of(task, [pair for pair in labels if labels[pair]]), links=links)


def rare_partners(task: Task) -> Shape:
    linked = {query for query, _ in task.known}
    unlinked = _shuffled(sorted({query for query, _ in _true(task)} - linked))
    return Shape.of(_parted(task, linked.union(unlinked[: round(_RARE * len(unlinked))])), task.known)


def unrelated(task: Task) -> Shape:
    (other,) = load_tasks(["abt-buy" if task.name == "cip-onet" else "cip-onet"])
    return Shape.of(replace(task, targets=other.targets), [], [])


def many_partners(task: Task) -> Shape:
    """A quarter of the targets in four versions each, every one without a random tenth of its words."""
    random, kept = Random(0), _shuffled(task.targets.documents)[::_VERSIONS]

    def version(document: Document, number: int) -> Document:
        text = " ".join(word for word in document["text"].split(" ") if random.random() > 0.1)
        return document | {"id": f"{document['id']}-{number}", "text": text, "links": []}

    targets = task.targets.holding([version(each, number) for each in kept for number in range(_VERSIONS)])
    known, true = (
        [(query, f"{target}-{number}") for query, target in pairs for number in range(_VERSIONS)]
        for pairs in (task.known, _true(task))
    )
    return Shape.of(replace(task, targets=targets, one_to_one=False), known, true)


def with_fillers(task: Task, identical: bool) -> Shape:
    """4,000 more documents, which are not asked: all with one text, or each with random words."""
    random, words = Random(0), " ".join(task.targets.texts[:1000]).split()

    def filler(id: str) -> Document:
        text = (
            "No description is available for this item" if identical else " ".join(random.choices(words, k=7))
        )
        return {"id": f"{_FILLER}{id}", "text": text}

    queries, targets = (
        side.holding([*side.documents, *(filler(f"{side.name}-{number}") for number in range(_FILLERS))])
        for side in (task.queries, task.targets)
    )
    return Shape.of(replace(task, queries=queries, targets=targets), task.known)


SHAPES: dict[str, Callable[[Task], Shape]] = {
    "no-links": lambda task: Shape.of(task, []),
    "random": lambda task: Shape.of(task, task.known),
    "one-per-target": one_example_per_target,
    "one-subject": one_subject,
    "all-of-a-few": all_partners_of_a_few,
    "catch-all": catch_all,
    "reviewed": reviewed,
    "rare-partners": rare_partners,
    "no-true-pair": lambda task: Shape.of(_parted(task, set()), []),
    "unrelated": unrelated,
    "many-partners": many_partners,
    "identical": lambda task: with_fillers(task, identical=True),
    "distinct": lambda task: with_fillers(task, identical=False),
}

COLUMNS = [
    *("task", "shape", "from", "links", "true pairs", "MAP", "no links", "TF-IDF"),
    *("hits at 0.9", "right at 0.9", "recall at 0.9", "recall at 0.5", "queries with a hit at 0.5"),
    *("probabilities / true pairs", "best hit right", "printed", "CPU s to index"),
]


def rows(task: Task, name: str) -> Iterator[Row]:
    task = replace(task, queries=task.queries.without(task.withheld))
    try:
        shape = SHAPES[name](task)
        index = shape.task.index(shape.links)
    except cst_search.InputError:  # the sources share too little
        yield task.name, name, "refused", *[None] * (len(COLUMNS) - 3)
        return
    try:
        unlinked = shape.task.index([])
    except cst_search.InputError:
        unlinked = None
    for asking in (shape.task, shape.task.turned()):
        counts = len(asking.known), len(read_pairs(asking.test))
        figures = (
            *_ranking(asking, index, unlinked),
            *_probabilities(asking, index, name),
            *_best_hit(asking, index),
        )
        yield task.name, name, asking.queries.name, *counts, *figures, round(build_seconds(index))


def _ranking(task: Task, index: cst_search.Index, unlinked: cst_search.Index | None) -> Row:
    if not task.asked:
        return None, None, None
    ours, keywords = map(task.mean_average_precision, (task.match(index).rows, best_rows(tfidf(task))))
    plain = task.mean_average_precision(task.match(unlinked).rows) if unlinked else None
    return _bounded(ours, ours >= max(0.98 * (plain or 0), keywords)), plain, keywords


def _probabilities(task: Task, index: cst_search.Index, shape: str) -> Row:
    """Of the new hits of all the queries, with a partner or not."""
    ids = [id for id in task.queries.rows if not id.startswith(_FILLER)]
    answers = Answers.of(index.match(task.queries.name, ids=ids, k=DEPTH))
    known, gold = (
        task.matrix(pairs)[[task.queries.rows[id] for id in ids]]
        for pairs in (task.known, read_pairs(task.test))
    )
    chances = np.where(right_hits(answers.rows, known), 0, answers.probabilities)
    right, sure, likely = right_hits(answers.rows, gold), chances >= 0.9, chances >= 0.5
    precision, answered = float(right[sure].sum() / max(sure.sum(), 1)), float(likely.any(axis=1).mean())
    confident = int(sure.sum()), _bounded(precision, precision >= 0.85) if sure.any() else None
    if not gold.nnz:
        return *confident, None, None, _bounded(answered, answered <= 0.02), None
    strict, recall, mass = (float(each.sum() / gold.nnz) for each in (right[sure], right[likely], chances))
    return (
        *confident,
        strict,
        _bounded(recall, recall >= 0.5 or shape != "rare-partners"),
        answered,
        _bounded(mass, abs(mass - 1) <= 1 / 3 or task.one_to_one),
    )


def _best_hit(task: Task, index: cst_search.Index) -> Row:
    """The share that is right for queries with a partner and no link, and what `cst index` prints for it."""
    new = ~np.isin(task.asked, [query for query, _ in task.known])
    if not new.any():
        return None, None
    real = float(right_hits(task.match(index).rows[:, :1], task.gold)[new].mean())
    snapshot = index.searcher.snapshot
    heldout = snapshot.model.pairs[0].heldout[snapshot.number_of(task.queries.name)]
    printed = heldout.combined.p1
    return real, "withheld" if heldout.caveat else _bounded(printed, abs(printed - real) <= 0.1)


def _bounded(figure: float, within: bool) -> Cell:
    return figure if within else f"**{figure:.3f}**"


def _parted(task: Task, spared: set[str]) -> Task:
    """Of each pair but those of the spared queries, one document goes: as often the target as the query."""
    true = _true(task)
    needed = {target for query, target in true if query in spared}
    gone = set(_shuffled(sorted({target for _, target in true} - needed))[::2])
    queries = {query for query, target in true if target not in gone} - spared
    return replace(task, queries=task.queries.without(queries), targets=task.targets.without(gone))


def _true(task: Task) -> list[Pair]:
    return task.held(read_pairs(task.everything))


def _budget(task: Task) -> int:
    return min(_MOST_LINKS, len(task.known))


def _shuffled(items: Sequence[Item]) -> list[Item]:
    return Random(0).sample(items, len(items))


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="repeatable (default: all)")
    parser.add_argument(
        "--turned", action="store_true", help="make the shapes with the two sources exchanged"
    )
    wanted = parser.parse_args()
    tasks = chosen_tasks(wanted)
    if wanted.turned:
        tasks = [replace(task, queries=task.queries.without(task.withheld)).turned() for task in tasks]
    shaped = (row for task in tasks for name in wanted.shape or SHAPES for row in rows(task, name))
    print_table("Shapes", COLUMNS, shaped)


if __name__ == "__main__":
    main()
