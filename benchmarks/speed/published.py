"""The rows of the speed table that need the OpenSearch server at CST_TEST_OPENSEARCH_URL."""

from dataclasses import replace

import orjson

from benchmarks import servers
from benchmarks.speed.clock import median_ms
from benchmarks.speed.product import Product
from benchmarks.speed.row import Row
from benchmarks.speed.serving import post, serving
from benchmarks.tasks import Task
from cst_core.workers import blocks
from cst_indexer.servers.connection import Connection


def publishing(product: Product) -> Row:
    return replace(servers.publish_row(product.index.path), goal=2)


def request(product: Product) -> Row:
    """Ours is both steps: `/request` makes the search, and the server answers it."""
    with servers.published(product.index.path) as connection:
        server = connection.server
        with serving(product.index.path, "--opensearch", server.url, "--alias", server.alias) as service:

            def search(text: str) -> None:
                made = post(service, "/request", {"from": product.source, "text": text})
                connection.request("POST", f"/{made['index']}/_search", made["body"])

            ours = median_ms(search, product.titles)
        theirs = _knn_ms(product, connection)
    work, peer = "one typed search on the server, by `/request`", "MiniLM, then the server's kNN query"
    return Row(work, peer, ours, theirs, "ms", theirs / ours, 1)


def size(task: Task) -> Row:
    path = task.index().path
    with servers.published(path) as connection:
        cells = servers.size_beside_plain_text(path, connection)
    theirs, _, ours = (float(str(cell).split()[0]) for cell in cells)
    work = f"the published index's size, {task.name}, merged"
    return Row(work, "a plain text index", ours, theirs, "MB", ours / theirs, 4, at_most=True)


def _knn_ms(product: Product, connection: Connection) -> float:
    """The targets' vectors are random, as encoding them takes minutes. Hits come without their text."""
    index, vectors = f"knn-{connection.server.alias}", product.random_vectors(len(product.task.targets))
    field = {
        "type": "knn_vector",
        "dimension": vectors.shape[1],
        "method": {"name": "hnsw", "engine": "lucene"},
    }

    def search(text: str) -> None:
        query = {"knn": {"vector": {"vector": product.encoder.encode(text).tolist(), "k": 10}}}
        connection.request("POST", f"/{index}/_search", {"query": query, "_source": False})

    connection.request(
        "PUT", f"/{index}", {"settings": {"index.knn": True}, "mappings": {"properties": {"vector": field}}}
    )
    try:
        for part in blocks(len(vectors), 500):
            lines = (b'{"index":{}}\n%b\n' % orjson.dumps({"vector": row}) for row in vectors[part].tolist())
            assert not connection.request("POST", f"/{index}/_bulk", b"".join(lines))["errors"]
        connection.request("POST", f"/{index}/_refresh")
        return median_ms(search, product.titles)
    finally:
        connection.request("DELETE", f"/{index}")
