"""The speed and size table, each row beside its peer in the same run.

Run: python -m benchmarks.speed [GROUP...]. `python -m benchmarks.scale` has the rows for a million documents.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import markdown
from benchmarks.speed.product import Product
from benchmarks.speed.row import Row, Skipped
from benchmarks.speed.topics import TopicRows
from benchmarks.tasks import load_tasks

_COLUMNS = "work", "peer", "ours", "peer's", "ratio", "goal"


def tomotopy(product: Product) -> Iterator[Row]:
    rows = TopicRows(product.task)
    for topics, training, sweep in ((100, 20, 2.6), (400, 15, 2.9)):
        yield rows.training_beside_tomotopy(topics, training)
        yield rows.sweep(topics, sweep)
    yield rows.projection()
    yield rows.projection(sampled=True)
    yield product.indexing_beside_training(rows.tomotopy_seconds(400))


def mallet(product: Product) -> Iterator[Row]:
    yield TopicRows(product.task).training_beside_mallet()


def minilm(product: Product) -> Iterator[Row]:
    yield product.files_to_hits()
    yield product.search_by_text()
    yield product.search_over_http()


def folder(product: Product) -> Iterator[Row]:
    yield product.size()
    yield product.fresh_search()


def matching(product: Product) -> Iterator[Row]:
    yield from product.matching_beside_bm25()
    yield from map(product.matching_beside_faiss, ("blda", "cst"))


def server(product: Product) -> Iterator[Row]:
    from benchmarks.speed import published

    yield published.publishing(product)
    yield published.request(product)


def server_size(product: Product) -> Iterator[Row]:
    from benchmarks.speed import published

    yield published.size(replace(*load_tasks(["mdn-zh-en"]), topics=product.task.topics))


def updates(product: Product) -> Iterator[Row]:
    yield from product.updates()
    yield from product.matching_beside_bm25()


_GROUPS = {  # in the order in which they run
    group.__name__: group
    for group in (tomotopy, mallet, minilm, folder, matching, server, server_size, updates)
}


def _lines(product: Product, groups: list[str]) -> Iterator[markdown.Row]:
    if "updates" in groups:
        assert product.build  # first, so that the other groups use it too
    for name in groups:
        try:
            yield from map(_line, _GROUPS[name](product))
        except Skipped as reason:
            yield f"Skipped {name}: {reason}", *[None] * (len(_COLUMNS) - 1)


def _line(row: Row) -> markdown.Row:
    figures = (f"{figure:,.{0 if figure >= 100 else 1}f} {row.unit}" for figure in (row.ours, row.theirs))
    goal = f"{'at most ' * row.at_most}{row.goal:g}×{'' if row.reached else ', **missed**'}"
    return row.work, row.peer, *figures, f"{row.ratio:.2f}×", goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(_GROUPS)} (default: all)")
    parser.add_argument("--task", default="kyoto-ja-en", help="default: kyoto-ja-en")
    parser.add_argument("--topics", type=int, help="few make the index cheaper and smaller than a user's is")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(_GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    task = replace(*load_tasks([options.task]), topics=options.topics)
    groups = [name for name in _GROUPS if name in (options.groups or _GROUPS)]
    with TemporaryDirectory() as scratch:
        markdown.print_table("Speed and size", _COLUMNS, _lines(Product(task, Path(scratch)), groups))


if __name__ == "__main__":
    main()
