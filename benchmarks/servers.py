"""A published index beside its folder: the same hits, typed text, size, freshness, speed, scale and a soak.

CST_TEST_OPENSEARCH_URL=http://localhost:9200 python -m benchmarks.servers [PART...] [--task NAME]...
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import numpy as np
import orjson

import cst_search
from benchmarks import markdown
from benchmarks.speed import clock
from benchmarks.speed.clock import THREADS, median_ms, seconds
from benchmarks.speed.row import Row, Skipped
from benchmarks.tasks import DEPTH, load_tasks
from benchmarks.typed import SEARCHES
from cst_core.workers import Workers, blocks
from cst_indexer.folder.versions import Folder
from cst_indexer.rankers import SCORES
from cst_indexer.servers import layout
from cst_indexer.servers.address import Server
from cst_indexer.servers.connection import Connection
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generations
from cst_indexer.servers.loading import JSON, create
from cst_indexer.servers.publications import Sharding
from cst_indexer.servers.publishing import forget, publish
from cst_indexer.servers.records import ServerDocuments, server_id

_QUERIES = 200
_FILTERS: dict[str, list[Json]] = {"abt-buy": [{"filters": ["group=sony"]}, {"filters": ["group!=sony"]}]}
_LEASE_SECONDS = 35  # for so long a server keeps, for its replicas, what `_source` leaves out


@contextmanager
def scratch_alias() -> Iterator[Generations]:
    if not (url := os.environ.get("CST_TEST_OPENSEARCH_URL")):
        raise Skipped("CST_TEST_OPENSEARCH_URL names no server")
    generations = Generations(Connection(Server(url, f"cst-benchmark-{uuid4().hex[:8]}", "opensearch")))
    try:
        yield generations
    finally:
        for generation in generations.all():
            generations.connection.request("DELETE", f"/{generation.index}")


@contextmanager
def published(path: Path) -> Iterator[Connection]:
    with scratch_alias() as generations:
        publish(Folder(path), generations.connection.server, Workers(THREADS))
        forget(Folder(path), generations.connection.server)
        yield generations.connection


def _overlap(path: Path, server: Server, source: str, texts: list[str], **options: Any) -> markdown.Row:
    """Of the best ten for whole texts, which no cache answers; and each side's median milliseconds."""

    def searched(index: cst_search.Index) -> tuple[dict[tuple[str, str], float], float]:
        found: dict[str, cst_search.Hits] = {}
        taken = median_ms(
            lambda text: found.update({text: index.search(source, text=text, **options)}), texts
        )
        return {(text, hit.target): hit.probability or 0 for text in found for hit in found[text]}, taken

    ours, local = searched(cst_search.open(path))
    theirs, remote = searched(cst_search.open(path, server=server))
    both = ours.keys() & theirs.keys()
    gap = max(abs(ours[pair] - theirs[pair]) for pair in both)
    return (
        orjson.dumps(options).decode(),
        len(both) / len(ours),
        f"{gap:.6f}",
        f"{local:.0f}",
        f"{remote:.0f}",
    )


def agreement(name: str) -> Iterator[markdown.Row]:
    (task,) = load_tasks([name])
    path, texts = task.index().path, task.queries.texts
    asked = [texts[row] for row in task.asked_rows[:_QUERIES]]
    with published(path) as connection:
        for options in [*({"score": score} for score in SCORES), *_FILTERS.get(name, [])]:
            yield name, *_overlap(path, connection.server, task.queries.name, asked, **options)


def scale(targets: str) -> Iterator[markdown.Row]:
    """On generated documents, of which a tenth as many ask as are searched."""
    from benchmarks.scale import generate

    with TemporaryDirectory() as scratch:
        generate(2 * int(targets), folder := Path(scratch), asking=int(targets) // 10)
        sources, options = (
            [folder / "ja.jsonl", folder / "en.jsonl"],
            {"ignore_column": "bucket", "topics": 4},
        )
        index = cst_search.build(sources, folder / "links.tsv", path=folder / "index", **options)
        source = index.searcher.snapshot.sources[0]
        texts = source.values(
            "text", np.random.default_rng(1).choice(len(source), _QUERIES // 4, replace=False)
        )
        with published(index.path) as connection:
            for filters in ([], ["bucket<500"], ["bucket<50"]):
                yield targets, *_overlap(index.path, connection.server, "ja", texts, filters=filters)


def typed(name: str) -> Iterator[markdown.Row]:
    """MRR within the task's pool: of the full score, the translated clause, and a plain `multi_match`."""
    make, task = SEARCHES[name]
    searches = make(*load_tasks([task]))
    index = searches.task.index(topics=4)  # the combined score does not depend on them
    with published(index.path) as connection:
        full, *others = typed_mrrs(
            index, connection, searches.task.queries.name, searches.texts, searches.answers
        )
    yield name, len(searches.texts), full, *(f"{mrr:.3f} ({mrr / full:.0%})" for mrr in others)


def typed_mrrs(
    index: cst_search.Index, connection: Connection, language: str, texts: list[str], answers: list[str]
) -> list[float]:
    def full(text: str) -> list[str]:
        return [hit.target for hit in index.search(language, text=text, k=DEPTH, filters=["pool=test"])]

    def served(clause: Callable[[str], Json], text: str) -> list[str]:
        query = {"bool": {"must": clause(text), "filter": {"term": {"fields.pool": "test"}}}}
        body = {"query": query, "size": DEPTH, "stored_fields": "_none_", "docvalue_fields": ["id"]}
        hits = connection.request("POST", f"/{connection.server.alias}/_search", body)["hits"]["hits"]
        return [hit["fields"]["id"][0] for hit in hits]

    def plain(text: str) -> Json:
        return {
            "multi_match": {"query": text, "type": "most_fields", "fields": ["title", "text", "likely_words"]}
        }

    def reciprocal_rank(found: list[str], target: str) -> float:
        return 1 / (found.index(target) + 1) if target in found else 0

    translated = partial(index.translate, language, fields=["title^2", "text"])
    return [
        float(np.mean([*map(reciprocal_rank, map(search, texts), answers)]))
        for search in (full, partial(served, translated), partial(served, plain))
    ]


def size(name: str) -> Iterator[markdown.Row]:
    (task,) = load_tasks([name])
    with published(path := task.index().path) as connection:
        yield name, *size_beside_plain_text(path, connection)


def size_beside_plain_text(path: Path, connection: Connection) -> markdown.Row:
    """Megabytes when loaded and when merged. The plain index has ids, titles, texts and default settings."""
    ours, plain = connection.server.alias, f"plain-{connection.server.alias}"

    def megabytes(index: str) -> float:
        connection.request("POST", f"/{index}/_flush")
        connection.request("POST", f"/{index}/_refresh")
        return (
            connection.request("GET", f"/{index}/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
            / 1e6
        )

    text = {"type": "text", "analyzer": "cjk"}
    connection.request("PUT", f"/{plain}", {"mappings": {"properties": {"title": text, "text": text}}})
    try:
        for source in Folder(path).open().sources:
            for part in blocks(len(source), 1000):
                rows = (
                    source.take(np.arange(part.start, part.stop)).select(["id", "title", "text"]).to_pylist()
                )
                lines = (b'{"index":{}}\n' + orjson.dumps(row, option=JSON) for row in rows)
                assert not connection.request("POST", f"/{plain}/_bulk", b"".join(lines))["errors"]
        loaded = megabytes(ours)
        time.sleep(_LEASE_SECONDS)
        for index in (plain, ours):
            connection.request("POST", f"/{index}/_forcemerge", max_num_segments="1")
        merged, theirs = megabytes(ours), megabytes(plain)
    finally:
        connection.request("DELETE", f"/{plain}")
    return f"{theirs:.1f}", *(f"{each:.1f} ({each / theirs:.1f}×)" for each in (loaded, merged))


def freshness(name: str) -> Iterator[markdown.Row]:
    """From the start of `cst update` to its end, after which a search must show the one new document."""
    (task,) = load_tasks([name])
    with TemporaryDirectory() as scratch, scratch_alias() as generations:
        folder, connection, sides = Path(scratch), generations.connection, (task.queries, task.targets)
        files = [folder / f"{side.name}.jsonl" for side in sides]
        new = task.queries.documents[task.asked_rows[0]]
        for file, side in zip(files, sides, strict=True):
            file.write_bytes(
                b"".join(orjson.dumps(each, option=JSON) for each in side.documents if each is not new)
            )
        index = cst_search.build(files, task.train, path=folder / "index")
        publish(Folder(index.path), connection.server, Workers(THREADS))
        with files[0].open("ab") as appended:
            appended.write(orjson.dumps(new, option=JSON))
        cost = clock.cst("update", index.path)
        body = {"query": {"ids": {"values": [server_id(task.queries.name, new["id"])]}}}
        (hit,) = connection.request("POST", f"/{connection.server.alias}/_search", body)["hits"]["hits"]
        related = hit["_source"]["related"][task.targets.name]
        writes = connection.request("GET", f"/{connection.server.alias}/_stats/indexing")["_all"]["primaries"]
        documents = sum(map(len, sides))
        yield (
            name,
            documents,
            writes["indexing"]["index_total"] - documents + 1,
            len(related),
            f"{cost.seconds:.1f}",
        )


def speed(name: str) -> Iterator[markdown.Row]:
    path = load_tasks([name])[0].index().path
    for row in (publish_row(path), search_row(path)):
        yield name, row.work, row.peer, row.ours, row.theirs, row.unit, row.ratio


def publish_row(index_path: Path) -> Row:
    """Ours makes the documents, checks the index and swaps the alias on the clock. The peer only sends."""
    with scratch_alias() as generations:
        _streaming_bulk(generations, index_path, most=2048)  # the server's JIT compiler is warm for both
    with scratch_alias() as generations:
        theirs = _streaming_bulk(generations, index_path)
    with scratch_alias() as generations:
        ours = seconds(lambda: publish(Folder(index_path), generations.connection.server, Workers(THREADS)))
        forget(Folder(index_path), generations.connection.server)
    return Row(
        "`cst publish`", "`streaming_bulk` of the same documents", ours, theirs, "s", theirs / ours, 1.5
    )


def _streaming_bulk(generations: Generations, path: Path, most: int = 10**12) -> float:
    """Seconds until the documents can be searched, in an index with the same mapping."""
    from opensearchpy import OpenSearch
    from opensearchpy.helpers import streaming_bulk

    snapshot, client = Folder(path).open(), OpenSearch(generations.connection.server.url, timeout=300)
    generation, making = create(generations, snapshot, Sharding()), 0.0
    client.indices.put_settings(index=generation.index, body={"refresh_interval": None})

    def actions() -> Iterator[Json]:
        nonlocal making
        for number, source in enumerate(snapshot.sources):
            documents = ServerDocuments(snapshot, number)
            for rows in blocks(min(len(source), most), 500):
                start = time.perf_counter()
                plain = orjson.loads(
                    orjson.dumps(
                        documents.whole(np.arange(rows.start, rows.stop, dtype=np.int32)), option=JSON
                    )
                )
                making += time.perf_counter() - start
                yield from ({"_id": server_id(source.name, each["id"]), "_source": each} for each in plain)

    def send() -> None:
        assert all(done for done, _ in streaming_bulk(client, actions(), index=generation.index))
        client.indices.refresh(index=generation.index)

    return seconds(send) - making


def search_row(index_path: Path) -> Row:
    """There is no goal: a server is for front-ends and for size, and the folder answers sooner."""
    local = cst_search.open(index_path)
    source = local.searcher.snapshot.sources[0]
    texts = [text[:100] for text in source.values("text", np.arange(min(len(source), _QUERIES)))]
    with published(index_path) as connection:
        ours, theirs = (
            median_ms(lambda text, index=index: index.search(source.name, text=text), texts)
            for index in (cst_search.open(index_path, server=connection.server), local)
        )
    return Row(
        "one typed search, through a server", "the same from the folder", ours, theirs, "ms", theirs / ours, 0
    )


def soak(publishes: str) -> Iterator[markdown.Row]:
    from tests.contract.servers import new_alias
    from tests.contract.soak import soak as soaked
    from tests.contract.workspace import Workspace

    with TemporaryDirectory() as scratch, new_alias("opensearch") as alias:
        counts, faults = soaked(Workspace(Path(scratch)), alias, int(publishes))
    yield publishes, counts["killed"], counts["reads"], len(faults)


_OVERLAP = ["options", "top-10 overlap", "largest gap in probability", "folder, ms", "server, ms"]
_PARTS = {  # what each runs on, and its columns
    agreement: (["kyoto-ja-en", "cip-onet", "abt-buy"], ["task", *_OVERLAP]),
    typed: (
        [*SEARCHES],
        ["task", "queries", "full score", "translated", "multi_match"],
    ),
    size: (["mdn-zh-en"], ["task", "plain text, MB", "ours, loaded", "ours, merged"]),
    freshness: (["mdn-zh-en"], ["task", "documents", "written", "related", "seconds"]),
    speed: (["kyoto-ja-en"], ["task", "work", "peer", "ours", "peer's", "unit", "ratio"]),
    scale: (["200000"], ["targets", *_OVERLAP]),
    soak: (["20"], ["publishes", "killed", "reads", "faults"]),
}


def main() -> None:
    parts = {part.__name__: part for part in _PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--task", action="append", help="in place of each part's own; for scale, a number")
    parser.add_argument("--approximate", action="store_true", help="search as a large collection is searched")
    arguments = parser.parse_args()
    if arguments.approximate:
        layout.EXACT_UP_TO = 0
    for name in arguments.parts or parts:
        tasks, columns = _PARTS[parts[name]]
        rows = (row for task in arguments.task or tasks for row in parts[name](task))
        markdown.print_table(name.capitalize(), columns, rows)


if __name__ == "__main__":
    try:
        main()
    except Skipped as reason:
        raise SystemExit(str(reason)) from None
