"""Build time, memory, search speed and recall on generated collections: `python -m benchmarks.scale`.

The documents are generated. Each pair joins three passages, taken at the same places in the Japanese and the
English version of randomly chosen Kyoto articles, to about 100 words. One pair in ten is a known link.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
from cst_core.search.nearest import exact_top
from cst_core.search.vectors import Vectors
from cst_indexer.scoring import Scorer

import cst_search
from benchmarks.markdown import Row, print_table
from benchmarks.speed import clock
from benchmarks.tasks import load_tasks, read_pairs
from cst_core.retrieval.top import Top
from cst_core.workers import Workers
from cst_indexer.snapshot import Snapshot
from cst_indexer.sources.filters import Condition, meeting
from cst_query.search.searcher import Searcher

_PASSAGES = 3
_PASSAGE_CHARACTERS = 200  # of English: about 33 words
_QUERIES = 100
_BUCKETS = 1000
_SEARCHES = (  # the score, how it is asked, and the share of the targets that a filter keeps
    *(("combined", by, share) for by in ("id", "text") for share in (1, 0.5, 0.05, 0.005)),
    *((score, "id", share) for score in ("cst", "blda") for share in (1, 0.05)),
)


def generate(documents: int, folder: Path) -> None:
    (task,) = load_tasks(["kyoto-ja-en"])
    sides = task.queries.texts, task.targets.texts
    articles = [(sides[0][ja], sides[1][en]) for ja, en in task.rows_of(read_pairs(task.everything))]
    lengths = np.array([len(english) for _, english in articles])
    random, pairs = np.random.default_rng(0), documents // 2
    chosen = random.choice(len(articles), (pairs, _PASSAGES), p=lengths / lengths.sum())
    shares = np.minimum(_PASSAGE_CHARACTERS / lengths[chosen], 1)
    starts = random.random(chosen.shape) * (1 - shares)
    numbers = np.arange(pairs), random.permutation(pairs)
    for side, name in enumerate(("ja", "en")):
        buckets = random.integers(_BUCKETS, size=pairs).tolist()
        with (folder / f"{name}.jsonl").open("wb") as file:
            for pair in range(pairs):
                texts = [articles[article][side] for article in chosen[pair]]
                cuts = zip(texts, starts[pair].tolist(), shares[pair].tolist(), strict=True)
                text = " ".join(
                    text[int(at * len(text)) : int((at + share) * len(text))] for text, at, share in cuts
                )
                row = {"id": f"{name}-{numbers[side][pair]}", "text": text, "bucket": buckets[pair]}
                file.write(orjson.dumps(row) + b"\n")
    lines = (f"ja-{pair}\ten-{numbers[1][pair]}\n" for pair in range(0, pairs, 10))
    (folder / "links.tsv").write_text("ja\ten\n" + "".join(lines))


def build_row(documents: int, folder: Path) -> Row:
    generate(documents, folder)
    sources = folder / "ja.jsonl", folder / "en.jsonl"
    cost = clock.cst("index", *sources, "--links", folder / "links.tsv", "-o", folder / "index")
    disk = sum({file.stat().st_ino: file.stat().st_size for file in (folder / "index").rglob("*.*")}.values())
    return documents, round(cost.seconds), f"{cost.private_gib:.1f}", f"{disk / 2**30:.1f}"


def search_rows(index: cst_search.Index) -> Iterator[Row]:
    for score, by, share in _SEARCHES:
        filters = [f"bucket<{share * _BUCKETS:g}"] if share < 1 else []
        ours, exact, recall = _beside_the_scan(index, score, by, filters)
        times = f"{ours:.1f}", f"{exact:.1f}", f"{exact / ours:.1f}×"
        yield sum(index.sources.values()), f"{score}, by {by}", f"{share:.1%}", *times, recall


def _beside_the_scan(
    index: cst_search.Index, score: str, by: str, filters: list[str]
) -> tuple[float, float, float]:
    """Milliseconds of a whole search in the Python API, as it is and with an exact scan; then the recall."""
    searcher, source = index.searcher, index.searcher.snapshot.sources[0]
    scanning = replace(
        index, searcher=Searcher(searcher.snapshot, _Scan(searcher.snapshot), searcher.workers)
    )
    queries = source.values(by, np.random.default_rng(1).choice(len(source), _QUERIES, replace=False))

    def search(searched: cst_search.Index, query: str) -> np.ndarray:
        return searched.search(source.name, score=score, filters=filters, **{by: query}).ranked.rows

    recall = np.mean([np.isin(search(scanning, query), search(index, query)).mean() for query in queries])
    return *(clock.median_ms(partial(search, each), queries) for each in (index, scanning)), float(recall)


@dataclass(frozen=True)
class _Scan:
    """The store that a small collection gets: every target is scored."""

    snapshot: Snapshot

    def top(
        self, scorer: Scorer, queries: Vectors, k: int, conditions: Sequence[Condition], workers: Workers
    ) -> Top:
        allowed = meeting(conditions, scorer.target, scorer.eligible)
        return exact_top(
            queries, scorer.targets, k, workers, allowed, self.snapshot.lookups[scorer.key].postings
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes", nargs="*", type=int, default=[100_000, 1_000_000], help="documents in both sources together"
    )
    parser.add_argument(
        "--keep", type=Path, help="keep the indexes in this folder, and use those that are there"
    )
    options = parser.parse_args()
    clock.cst("demo")  # so that no kernel is compiled on the clock
    with TemporaryDirectory() as scratch:
        folders = {size: (options.keep or Path(scratch)) / str(size) for size in options.sizes}
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        columns = "documents", "seconds", "peak GiB, mapped files aside", "GiB on disk"
        unbuilt = {size: folder for size, folder in folders.items() if not (folder / "index").exists()}
        print_table("Building", columns, (build_row(size, folder) for size, folder in unbuilt.items()))
        columns = "documents", "search", "filter keeps", "search, ms", "exact scan, ms", "ratio", "recall@10"
        rows = (row for folder in folders.values() for row in search_rows(cst_search.open(folder / "index")))
        print_table("Searching", columns, rows)


if __name__ == "__main__":
    main()
