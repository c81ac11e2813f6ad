"""Time, memory, disk, updates and recall on generated collections: `python -m benchmarks.scale`.

The documents are generated. Each pair joins three passages, taken at the same places in the Japanese and the
English version of randomly chosen Kyoto articles, to about 100 words. One pair in ten is a known link.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson

import cst_search
from benchmarks.markdown import Row, print_table
from benchmarks.speed import clock
from benchmarks.tasks import Answers, load_tasks, read_pairs
from cst_core.metrics import Reliability
from cst_indexer.rankers import CombinedRanker
from cst_query.search.searcher import Searcher

_PASSAGES = 3
_PASSAGE_CHARACTERS = 200  # of English: about 33 words
_QUERIES, _MATCHED = 50, 1000
_BUCKETS = 1000
_BUILD_COLUMNS = [
    *("documents", "seconds", "peak GiB", "mapped files aside", "GiB on disk"),
    *("update of one document, s", "faster than a build"),
]
_SEARCH_COLUMNS = [
    *("documents", "search", "filter keeps", "search, ms", "exact scan, ms", "ratio"),
    *("recall@10", "same best hit"),
]
_MATCH_COLUMNS = [
    *("documents", "best hit right", "with a scan", "same best hit", "recall@10"),
    *("calibration error", "hits at 0.9", "of them right"),
]
_SEARCHES = (  # the score, how it is asked, and the share of the targets that a filter keeps
    *(("combined", by, share) for by in ("id", "text") for share in (1, 0.5, 0.05, 0.005)),
    *((score, "id", share) for score in ("cst", "blda") for share in (1, 0.05)),
)


def generate(documents: int, folder: Path, asking: int | None = None) -> None:
    """Of the Japanese half, only `asking` may be kept."""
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
            for pair in range(pairs if side else asking or pairs):
                texts = [articles[article][side] for article in chosen[pair]]
                cuts = zip(texts, starts[pair].tolist(), shares[pair].tolist(), strict=True)
                text = " ".join(
                    text[int(at * len(text)) : int((at + share) * len(text))] for text, at, share in cuts
                )
                row = {"id": f"{name}-{numbers[side][pair]}", "text": text, "bucket": buckets[pair]}
                file.write(orjson.dumps(row) + b"\n")
    lines = (f"ja-{pair}\ten-{numbers[1][pair]}\n" for pair in range(0, asking or pairs, 10))
    (folder / "links.tsv").write_text("ja\ten\n" + "".join(lines))
    np.save(folder / "partners.npy", numbers[1])


@contextmanager
def cluster_options(workers: int | None) -> Iterator[tuple[str, ...]]:
    if not workers:
        yield ()
        return
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers, threads_per_worker=1, memory_limit=0, dashboard_address=None
    ) as local:
        yield "--cluster", local.scheduler_address


def build_row(documents: int, folder: Path, topics: int | None, workers: int | None) -> Row:
    """On a cluster, the memory is the coordinator's."""
    generate(documents, folder)
    sources, path = (folder / "ja.jsonl", folder / "en.jsonl"), folder / "index"
    options = "--ignore-column", "bucket", *(("--topics", topics) if topics else ())
    with cluster_options(workers) as cluster:
        cost = clock.cst("index", *sources, "--links", folder / "links.tsv", "-o", path, *options, *cluster)
    sizes = cost.peak_gib, cost.private_gib, clock.bytes_on_disk(path) / 2**30

    def update(night: int) -> float:
        first, _, rest = sources[1].read_bytes().partition(b"\n")
        document = orjson.loads(first)
        sources[1].write_bytes(
            orjson.dumps(document | {"text": f"{document['text']} {night}"}) + b"\n" + rest
        )
        return clock.seconds(lambda: cst_search.update(path))

    updating = min(map(update, range(2)))  # the first loads the kernels
    ratio = f"{cost.seconds / updating:.0f}×"
    return documents, round(cost.seconds), *(f"{size:.2f}" for size in sizes), f"{updating:.1f}", ratio


def codes_row(documents: int, topics: int | None) -> Row:
    """Partners share a part code, and other words only by chance. The last pair comes with an update."""
    random = np.random.default_rng(0)
    codes = [f"px{number:08x}" for number in random.choice(16**8, documents + 1, replace=False)]
    words = np.array(["".join(letters) for letters in random.choice([*"abcdefghijklmnop"], (5000, 6))])
    ids = {
        name: [f"{name}-{number}" for number in random.permutation(len(codes))] for name in ("shop", "maker")
    }
    sources = {
        name: [
            {"id": id, "text": " ".join([*others, code])}
            for id, code, others in zip(own, codes, random.choice(words, (len(codes), 12)), strict=True)
        ]
        for name, own in ids.items()
    }
    pairs = [*zip(*ids.values(), strict=True)]
    with TemporaryDirectory() as path:
        older = {name: rows[:-1] for name, rows in sources.items()}
        index = cst_search.build(older, pairs[:-1:100], path=path, topics=topics)
        by_id = {(hit.query, hit.target) for hit in index.match("shop", k=1)}
        typed = index.match("shop", queries=codes[:-1], k=1)
        by_code = {
            (ids["shop"][number], hit.target) for number, hit in zip(typed.query_numbers, typed, strict=True)
        }
        cst_search.update(path, sources, pairs[:-1:100])
        new = [hit.target for hit in cst_search.open(path).search("shop", text=codes[-1], k=1)]
    missed = (len(set(pairs[:-1]) - found) for found in (by_id, by_code))
    return documents, *missed, "found" if new == [pairs[-1][1]] else "missed"


def search_rows(index: cst_search.Index, topical: bool) -> Iterator[Row]:
    for score, by, share in (each for each in _SEARCHES if topical or each[0] == "combined"):
        filters = [f"bucket<{share * _BUCKETS:g}"] if share < 1 else []
        ours, exact, *agreement = _beside_the_scan(index, score, by, filters)
        times = f"{ours:.1f}", f"{exact:.1f}", f"{exact / ours:.1f}×"
        yield sum(index.sources.values()), f"{score}, by {by}", f"{share:.1%}", *times, *agreement


def match_row(index: cst_search.Index, partners: np.ndarray) -> Row:
    """Documents without a known link, from the cache and with a scan. Only the generated partner is right."""
    asked = np.random.default_rng(2).choice(np.flatnonzero(np.arange(len(partners)) % 10), _MATCHED, False)
    ours, exact = (
        Answers.of(each.match("ja", ids=[f"ja-{pair}" for pair in asked], k=10))
        for each in (index, _scanning(index))
    )
    wanted = np.array([index.searcher.snapshot.sources[1].row_of(f"en-{each}") for each in partners[asked]])
    right, chances = ours.rows[:, 0] == wanted, ours.probabilities[:, 0]
    return (
        sum(index.sources.values()),
        *(
            float(np.mean(each))
            for each in (right, exact.rows[:, 0] == wanted, ours.rows[:, 0] == exact.rows[:, 0])
        ),
        float(np.mean([*map(np.isin, exact.rows[:, :10], ours.rows[:, :10])])),
        Reliability.of(chances, right).expected_calibration_error,
        *(float(np.mean(each)) for each in (chances >= 0.9, right[chances >= 0.9])),
    )


def _beside_the_scan(
    index: cst_search.Index, score: str, by: str, filters: list[str]
) -> tuple[float, float, float, float]:
    """Milliseconds of a whole search in the Python API, as it is and with a scan; then their agreement."""
    scanning, source = _scanning(index), index.searcher.snapshot.sources[0]
    queries = source.values(by, np.random.default_rng(1).choice(len(source), _QUERIES, replace=False))

    def run(searched: cst_search.Index) -> tuple[float, list[np.ndarray]]:
        found = []

        def search(query: str) -> None:
            found.append(
                searched.search(source.name, score=score, filters=filters, **{by: query}).ranked.rows
            )

        return clock.median_ms(search, queries), found

    (ours, hits), (exact, wanted) = run(index), run(scanning)
    same_best = np.mean([np.array_equal(a[:1], b[:1]) for a, b in zip(wanted, hits, strict=True)])
    return ours, exact, float(np.concatenate([*map(np.isin, wanted, hits)]).mean()), float(same_best)


def _scanning(index: cst_search.Index) -> cst_search.Index:
    """It scores every target, and has no candidate cache to answer from."""
    searcher = Searcher(index.searcher.snapshot, lambda space: space.vectors, index.searcher.workers)
    ranker = searcher.ranker("ja")
    assert isinstance(ranker, CombinedRanker)
    ranker.pipeline = replace(ranker.pipeline, queries=replace(ranker.pipeline.queries, cache=None))
    return replace(index, searcher=searcher)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes", nargs="*", type=int, default=[100_000, 1_000_000], help="documents in both sources together"
    )
    parser.add_argument(
        "--keep", type=Path, help="keep the indexes in this folder, and use those that are there"
    )
    parser.add_argument("--topics", type=int, help="few make a build cheaper than a user's is")
    parser.add_argument(
        "--cluster", type=int, metavar="N", help="build on so many Dask workers of this machine"
    )
    parser.add_argument(
        "--codes", type=int, metavar="N", help="instead, part codes among N documents per source"
    )
    options = parser.parse_args()
    if options.codes:
        columns = ["documents per source", "missed by id", "missed when typed", "a new code after an update"]
        print_table("Part codes", columns, [codes_row(options.codes, options.topics)])
        return
    clock.cst("demo")  # so that no kernel is compiled on the clock
    with TemporaryDirectory() as scratch:
        for size in options.sizes:
            folder = (options.keep or Path(scratch)) / str(size)
            if not (folder / "index").exists():
                folder.mkdir(parents=True, exist_ok=True)
                print_table(
                    "Building", _BUILD_COLUMNS, [build_row(size, folder, options.topics, options.cluster)]
                )
            index = cst_search.open(folder / "index")
            print_table("Searching", _SEARCH_COLUMNS, search_rows(index, topical=not options.topics))
            print_table("Matching", _MATCH_COLUMNS, [match_row(index, np.load(folder / "partners.npy"))])


if __name__ == "__main__":
    main()
