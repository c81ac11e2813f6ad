"""A published index beside its folder: the same hits, typed text without Python, speed, and a soak.

CST_TEST_OPENSEARCH_URL=http://localhost:9200 python -m benchmarks.servers [PART...] [--task NAME]...
"""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import orjson
from cst_indexer.scoring import SCORES

import cst_search
from benchmarks import markdown
from benchmarks.speed.clock import THREADS, median_ms, seconds
from benchmarks.speed.row import Row, Skipped
from benchmarks.tasks import DEPTH, Task, load_tasks
from cst_core.metrics import Ranking
from cst_core.workers import Workers, blocks
from cst_indexer.folder.versions import Folder
from cst_indexer.servers import layout
from cst_indexer.servers.address import Server
from cst_indexer.servers.connection import Connection
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.generations import Generations
from cst_indexer.servers.loading import JSON, create
from cst_indexer.servers.publications import Sharding
from cst_indexer.servers.publishing import forget, publish
from cst_indexer.servers.records import Records

_QUERIES = 500
_TASKS = {
    "agreement": ["kyoto-ja-en", "cip-onet", "abt-buy"],
    "typed": ["wiki-ko-en", "kyoto-ja-en"],
    "speed": ["kyoto-ja-en"],
    "soak": [],
}
_FILTERS: dict[str, list[Json]] = {
    "abt-buy": [{"filters": ["group=sony"]}, {"filters": ["group!=sony"]}, {"same": "group"}]
}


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


def agreement(task: Task, path: Path, connection: Connection) -> Iterator[markdown.Row]:
    """The hits are the server's choice. The client sums their scores again, as it does for FAISS."""
    indexes = cst_search.open(path), cst_search.open(path, server=connection.server)
    for options in [*({"score": score} for score in SCORES), *_FILTERS.get(task.name, [])]:
        ours, theirs = (
            {
                (hit.query, hit.target): hit.probability or 0.0
                for hit in index.match(task.queries.name, ids=task.asked[:_QUERIES], **options)
            }
            for index in indexes
        )
        both = ours.keys() & theirs.keys()
        gap = max(abs(ours[pair] - theirs[pair]) for pair in both)
        yield task.name, orjson.dumps(options).decode(), len(both) / len(ours), f"{gap:.6f}"


def typed(task: Task, connection: Connection) -> markdown.Row:
    """MRR of the test queries' titles through a plain `multi_match`. No target is set aside."""

    def mrr(fields: list[str]) -> float:
        ranked = np.full((len(task.asked), DEPTH), -1, np.int32)
        for number, row in enumerate(task.asked_rows):
            match = {"query": task.queries.documents[row]["title"], "type": "most_fields", "fields": fields}
            query = {"must": {"multi_match": match}, "filter": {"term": {"source": task.targets.name}}}
            body = {
                "query": {"bool": query},
                "size": DEPTH,
                "stored_fields": "_none_",
                "docvalue_fields": ["row"],
            }
            hits = connection.request("POST", f"/{connection.server.alias}/_search", body)["hits"]["hits"]
            ranked[number, : len(hits)] = [hit["fields"]["row"][0] for hit in hits]
        return Ranking.of(ranked, task.gold).mean_reciprocal_rank()

    return task.name, len(task.asked), mrr(["title", "text"]), mrr(["title", "text", "likely_words"])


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
            records = Records(snapshot, number, generation.vectors)
            for rows in blocks(min(len(source), most), 500):
                start = time.perf_counter()
                plain = orjson.loads(orjson.dumps(records[rows], option=JSON))
                making += time.perf_counter() - start
                yield from ({"_id": f"{source.name}:{each['id']}", "_source": each} for each in plain)

    def send() -> None:
        assert all(done for done, _ in streaming_bulk(client, actions(), index=generation.index))
        client.indices.refresh(index=generation.index)

    return seconds(send) - making


def search_row(index_path: Path) -> Row:
    """There is no goal: a server is for front-ends and for size, and the folder answers sooner."""
    local = cst_search.open(index_path)
    source = local.searcher.snapshot.sources[0]
    ids = source.values("id", np.arange(min(len(source), 200)))
    with published(index_path) as connection:
        ours, theirs = (
            median_ms(lambda id, index=index: index.search(source.name, id=id), ids)
            for index in (cst_search.open(index_path, server=connection.server), local)
        )
    return Row(
        "one search by id, through a server", "the same from the folder", ours, theirs, "ms", theirs / ours, 0
    )


def soak_row() -> markdown.Row:
    from tests.contract.servers import new_alias
    from tests.contract.soak import soak
    from tests.contract.workspace import Workspace

    with TemporaryDirectory() as scratch, new_alias("opensearch") as alias:
        counts, faults = soak(Workspace(Path(scratch)), alias)
    return 20, counts["killed"], counts["reads"], len(faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(_TASKS)}; by default all")
    parser.add_argument("--task", action="append", help="in place of each part's own tasks")
    parser.add_argument("--approximate", action="store_true", help="search as a large collection is searched")
    arguments = parser.parse_args()
    if arguments.approximate:
        layout.EXACT_UP_TO = 0
    parts = {part: arguments.task or _TASKS[part] for part in arguments.parts or _TASKS}
    names = sorted({name for part, tasks in parts.items() if part != "soak" for name in tasks})
    agreements, mrrs, speeds = [], [], []
    for task in load_tasks(names) if names else []:
        path, wanted = task.index().path, {part for part, tasks in parts.items() if task.name in tasks}
        if wanted & {"agreement", "typed"}:
            with published(path) as connection:
                agreements += agreement(task, path, connection) if "agreement" in wanted else []
                mrrs += [typed(task, connection)] if "typed" in wanted else []
        for row in (publish_row(path), search_row(path)) if "speed" in wanted else ():
            speeds.append((task.name, row.work, row.peer, row.ours, row.theirs, row.unit, row.ratio))
    for heading, columns, rows in [
        (
            "Agreement with FAISS",
            ["task", "options", "top-10 overlap", "largest gap in probability"],
            agreements,
        ),
        ("Titles through multi_match", ["task", "queries", "MRR, text alone", "with likely_words"], mrrs),
        ("Speed", ["task", "work", "peer", "ours", "peer's", "unit", "ratio"], speeds),
        ("Soak", ["publishes", "killed", "reads", "faults"], [soak_row()] if "soak" in parts else []),
    ]:
        if rows:
            markdown.print_table(heading, columns, rows)


if __name__ == "__main__":
    try:
        main()
    except Skipped as reason:
        raise SystemExit(str(reason)) from None
