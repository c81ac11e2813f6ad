"""The Cross-Source Topic paper's Tables 2 and 3 and its Figure 4, as Markdown tables.

Run: python -m benchmarks.papers ranking|deciding|sweeps TASK...
"""

import argparse
from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import Any

from benchmarks.markdown import Row, print_table
from benchmarks.papers import deciding, ranking
from benchmarks.papers.study import PUBLISHED, Study, corpora_of
from benchmarks.tasks import load_tasks
from cst_core.metrics import Decisions
from cst_core.workers import one_blas_thread

_FOLDS = 3
_SWEEPS: dict[str, tuple[str, list[Any]]] = {
    "topics": ("K", [10, 25, 50, 100]),
    "own_ratio": ("e1:e2", [1, 2, 4, 16]),
    "prior_strength": ("e2", [1, 10, 90]),
    "rounds": ("rounds", [5, 20, 100, 200]),
}


def ranking_rows(by_query: Study) -> Iterator[Row]:
    by_relation = by_query.by_relation()
    for name, method in ranking.METHODS.items():
        if (scores := method(by_relation)) is None or (unlinked := method(by_query)) is None:
            continue
        pooled = ranking.judge(by_relation, scores, pooled=True)
        yield (
            name,
            *(pooled.precision_at(3), pooled.precision_at(20), pooled.mean_average_precision()),
            *(pooled.recall_at(3), pooled.recall_at(20), pooled.mean_reciprocal_rank()),
            ranking.judge(by_relation, scores).mean_average_precision(),
            ranking.judge(by_query, unlinked).mean_average_precision(),
        )


def deciding_rows(study: Study) -> Iterator[Row]:
    if not study.has_citations:
        raise SystemExit(f"The factor graph needs `links` in both sources, which {study.task.name} lacks.")
    titles = corpora_of([study.task.queries, study.task.targets], text=False)
    folds = [deciding.Deciders(fold, titles) for fold in study.folds(_FOLDS)]
    for name, method in deciding.METHODS.items():
        found = Decisions(*map(sum, zip(*(astuple(method(fold)) for fold in folds), strict=True)))
        yield name, found.precision, found.recall, found.f1, found.f2


def sweep_rows(study: Study) -> Iterator[Row]:
    study = study.by_relation()
    for setting, (name, values) in _SWEEPS.items():
        scores = (study.cst(replace(PUBLISHED, **{setting: value})).scores(study.asked) for value in values)
        figures = (ranking.judge(study, each, pooled=True).mean_average_precision() for each in scores)
        yield name, ", ".join(map(str, values)), ", ".join(f"{figure:.3f}" for figure in figures)


_TABLES = {
    "ranking": (
        ranking_rows,
        ["method", "P@3", "P@20", "MAP", "R@3", "R@20", "MRR", "MAP, no pool", "MAP, by query"],
    ),
    "deciding": (deciding_rows, ["method", "precision", "recall", "F1", "F2"]),
    "sweeps": (sweep_rows, ["setting", "values", "MAP"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=_TABLES)
    parser.add_argument("tasks", nargs="+", metavar="TASK")
    arguments = parser.parse_args()
    rows, columns = _TABLES[arguments.table]
    with one_blas_thread():
        for task in load_tasks(arguments.tasks):
            print_table(task.name, columns, rows(Study.of(task)))


if __name__ == "__main__":
    main()
