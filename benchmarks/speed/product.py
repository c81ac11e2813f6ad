"""The rows of the speed table that time the product through the interfaces that users call."""

import gzip
import http.client
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

import cst_search
from benchmarks.speed import clock
from benchmarks.speed.clock import THREADS, median_ms, seconds
from benchmarks.speed.row import Row, Skipped
from benchmarks.tasks import Task
from cst_indexer.words import split_words

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ENCODED = 512  # documents on which the encoder's rate is taken
_SINGLE_QUERIES = 200
_K = 10


class Product:
    """One task's index, built by the command line from copies of its files."""

    def __init__(self, task: Task, scratch: Path) -> None:
        self.task, self.path, self.source = task, scratch / "index", task.queries.name
        self.files = [
            Path(shutil.copyfile(side.path, scratch / side.path.name))
            for side in (task.queries, task.targets)
        ]
        self.documents = len(task.queries) + len(task.targets)

    @cached_property
    def build(self) -> clock.Cost:
        clock.cst("demo")  # so that no kernel is compiled on the clock
        return clock.cst(
            "index", *self.files, "--links", self.task.train, "-o", self.path, "--threads", THREADS
        )

    @cached_property
    def index(self) -> cst_search.Index:
        assert self.build
        return cst_search.open(self.path, threads=THREADS)

    @cached_property
    def encoder(self) -> Any:
        try:
            import torch
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise Skipped("the `encoder` extra is not installed") from None
        torch.set_num_threads(THREADS)
        return SentenceTransformer(ENCODER, device="cpu").bfloat16()

    def indexing_beside_training(self, theirs: float) -> Row:
        work = f"all of `cst index` (peak {self.build.peak_gib:.2f} GiB)"
        return _times(work, "tomotopy's training alone, K = 400", self.build.seconds, theirs, "s", goal=2)

    def indexing_beside_encoding(self) -> Row:
        texts = [
            text[:2000]
            for side in (self.task.queries, self.task.targets)
            for text in side.texts[: _ENCODED // 2]
        ]
        self.encoder.encode(texts[:32])
        theirs = len(texts) / seconds(lambda: self.encoder.encode(texts))
        return _rates(
            "all of `cst index`",
            "MiniLM encoding, bfloat16",
            self.documents / self.build.seconds,
            theirs,
            "documents/s",
            8,
        )

    def matching_beside_bm25(self, k: int) -> Row:
        import bm25s

        peer = bm25s.BM25(backend="numba")
        peer.index([*map(split_words, self.task.targets.texts)], show_progress=False)
        queries = [*map(split_words, self.task.queries.texts)]
        peer.retrieve(queries[:8], k=_K, n_threads=THREADS, show_progress=False)
        theirs = len(queries) / seconds(
            lambda: peer.retrieve(queries, k=k, n_threads=THREADS, show_progress=False)
        )
        return _rates(
            f"`match`, combined, k = {k}",
            "bm25s (numba), words split beforehand",
            self._rate("combined", k),
            theirs,
            "queries/s",
            2,
        )

    def matching_beside_faiss(self, score: str) -> Row:
        import faiss

        scorer = self.index.searcher.scorer(self.source, score=score)
        queries, peer = (
            scorer.by_id(np.arange(len(scorer.source))).dense[score],
            _flat(scorer.targets.dense[score]),
        )
        faiss.omp_set_num_threads(THREADS)
        theirs = len(queries) / min(seconds(lambda: peer.search(queries, _K)) for _ in range(2))
        return _rates(
            f"`match`, {score}", "bare FAISS flat search", self._rate(score), theirs, "queries/s", 0.8
        )

    def search_by_id(self) -> Row:
        ours = median_ms(
            lambda id: self.index.search(self.source, id=id)[:], self.task.asked[:_SINGLE_QUERIES]
        )
        return self._beside_encoder("one search by id, Python", ours)

    def search_by_text(self) -> Row:
        ours = median_ms(lambda text: self.index.search(self.source, text=text)[:], self._titles)
        return self._beside_encoder("one search by title, Python", ours)

    def search_over_http(self) -> Row:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [sys.executable, "-m", "cst_search", "serve", self.index.path, "--port", str(port)]
        with (
            subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
            closing(http.client.HTTPConnection("127.0.0.1", port)) as connection,
        ):

            def ask(text: str) -> None:
                body = orjson.dumps({"from": self.source, "text": text})
                connection.request("POST", "/search", body, {"Content-Type": "application/json"})
                assert "hits" in orjson.loads(connection.getresponse().read())

            try:
                _wait_for(port)
                return self._beside_encoder("one search by title, HTTP", median_ms(ask, self._titles))
            finally:
                server.terminate()

    def fresh_search(self) -> Row:
        arguments = "-m", "cst_search", "search", self.index.path, "--from", self.source, "--text"
        ours = median_ms(lambda text: clock.python(*arguments, text), self._titles[:7])
        theirs = median_ms(lambda _: clock.python("-c", "import numba, faiss"), range(7))
        return _times("`cst search`, a fresh process", "`import numba, faiss`", ours, theirs, "ms", goal=0.5)

    def update(self) -> Row:
        """The better of two nights, as the first may compile a kernel. It changes the index: run it last."""
        assert self.build
        nights = []
        for night in range(2):
            for file in self.files:
                rows = [*map(orjson.loads, gzip.decompress(file.read_bytes()).splitlines())]
                for row in rows[night::100]:
                    row["text"] = row["text"][: len(row["text"]) // 2]
                file.write_bytes(gzip.compress(b"\n".join(map(orjson.dumps, rows)), 6))
            nights.append(clock.cst("update", self.path, "--threads", THREADS).seconds)
        return _times(
            "`cst update`, 1% changed", "a full `cst index`", min(nights), self.build.seconds, "s", goal=10
        )

    def _rate(self, score: str, k: int = _K) -> float:
        return len(self.task.queries) / min(
            seconds(lambda: self.index.match(self.source, score=score, k=k)) for _ in range(2)
        )

    @property
    def _titles(self) -> list[str]:
        return [document["title"] for document in self.task.queries.documents[:_SINGLE_QUERIES]]

    def _beside_encoder(self, work: str, ours: float) -> Row:
        return _times(work, "MiniLM on the title, then FAISS", ours, self._encoder_ms, "ms", goal=3)

    @cached_property
    def _encoder_ms(self) -> float:
        """A flat search takes as long whatever the vectors are, so the targets need not be encoded."""
        shape = len(self.task.targets), len(self.encoder.encode(""))
        peer = _flat(np.random.default_rng(0).random(shape, np.float32))
        return median_ms(lambda text: peer.search(self.encoder.encode([text]), _K), self._titles)


def _flat(vectors: np.ndarray) -> Any:
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def _wait_for(port: int) -> None:
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)


def _times(work: str, peer: str, ours: float, theirs: float, unit: str, goal: float) -> Row:
    return Row(work, peer, ours, theirs, unit, theirs / ours, goal)


def _rates(work: str, peer: str, ours: float, theirs: float, unit: str, goal: float) -> Row:
    return Row(work, peer, ours, theirs, unit, ours / theirs, goal)
