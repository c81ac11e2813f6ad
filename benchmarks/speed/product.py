"""The rows of the speed table that time the product through the interfaces that users call."""

import gzip
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import orjson

import cst_search
from benchmarks.peers import MINILM
from benchmarks.speed import clock
from benchmarks.speed.clock import THREADS, median_ms, seconds
from benchmarks.speed.row import Row, Skipped
from benchmarks.speed.serving import post, serving
from benchmarks.tasks import Task, ignored_columns
from cst_indexer.words import split_words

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
        self.documents, self.nights = len(task.queries) + len(task.targets), 0

    @cached_property
    def build(self) -> clock.Cost:
        clock.cst("demo")  # so that no kernel is compiled on the clock
        options = [
            f"--ignore-column={name}" for name in ignored_columns([self.task.queries, self.task.targets])
        ]
        options += [f"--topics={self.task.topics}"] if self.task.topics else []
        return clock.cst(
            "index", *self.files, "--links", self.task.train, "-o", self.path, "--threads", THREADS, *options
        )

    @cached_property
    def index(self) -> cst_search.Index:
        """The one that was timed, if one was, and otherwise a cached one."""
        return cst_search.open(self.path if self.path.exists() else self.task.index().path, threads=THREADS)

    @cached_property
    def encoder(self) -> Any:
        try:
            import torch

            from benchmarks.peers import embeddings
        except ImportError:
            raise Skipped("the `encoder` extra is not installed") from None
        torch.set_num_threads(THREADS)
        return embeddings.load(MINILM).to(embeddings.PRECISION)

    def indexing_beside_training(self, theirs: float) -> Row:
        work = f"all of `cst index` (peak {self.build.peak_gib:.2f} GiB)"
        return _times(work, "tomotopy's training alone, K = 400", self.build.seconds, theirs, "s", goal=3)

    def files_to_hits(self) -> Row:
        """The peer's encoding is timed on a sample, and its search on random vectors."""
        sides = self.task.queries, self.task.targets
        texts = [text[:2000] for side in sides for text in side.texts[: _ENCODED // 2]]
        self.encoder.encode(texts[:32])
        theirs = seconds(lambda: self.encoder.encode(texts)) * self.documents / len(texts)
        queries, targets = (self.random_vectors(len(side)) for side in sides)
        theirs += seconds(lambda: _flat(targets).search(queries, _K))
        ours = self.build.seconds
        hits = self.path.with_name("hits.tsv")
        ours += clock.cst("match", self.path, "--from", self.source, "-o", hits, "--threads", THREADS).seconds
        work = "from files to all hits: `cst index`, then `cst match`"
        return _times(
            work, f"MiniLM encoding in {self.encoder.dtype}, then FAISS", ours, theirs, "s", goal=15
        )

    def size(self) -> Row:
        ours = clock.bytes_on_disk(self.index.path) / 1e6
        sides = self.task.queries, self.task.targets
        theirs = sum(len(text.encode()) for side in sides for text in side.texts) / 1e6
        return Row(
            "the folder's size", "the sources' text", ours, theirs, "MB", ours / theirs, 2.5, at_most=True
        )

    def matching_beside_bm25(self) -> Iterator[Row]:
        for (k, group), theirs in self._bm25_rates.items():
            cases = ", filtered" * bool(group) + ", after updates" * bool(self.nights)
            work = f"`match`, combined, k = {k}{cases}"
            ours = self._rate("combined", k, filter=[f"group={group}"] if group else [])
            peer = "bm25s (numba), words split beforehand"
            yield _rates(f"{work}; candidates are listed at index time", peer, ours, theirs, "queries/s", 2)

    def matching_beside_faiss(self, score: str) -> Row:
        ranker = self.index.searcher.ranker(self.source, score=score)
        queries = ranker.vectors(ranker.by_id(np.arange(len(ranker.source), dtype=np.int32)))[score].floats()
        peer = _flat(ranker.space.vectors.vectors(np.arange(len(ranker.target)), [score])[score].floats())
        theirs = len(queries) / min(seconds(lambda: peer.search(queries, _K)) for _ in range(2))
        return _rates(
            f"`match`, {score}", "bare FAISS flat search", self._rate(score), theirs, "queries/s", 1.2
        )

    def search_by_text(self) -> Row:
        ours = median_ms(lambda text: self.index.search(self.source, text=text)[:], self.titles)
        return self._beside_encoder("one typed search, Python", ours, goal=8)

    def search_over_http(self) -> Row:
        with serving(self.index.path) as server:
            ours = median_ms(
                lambda text: post(server, "/search", {"from": self.source, "text": text}), self.titles
            )
        return self._beside_encoder("one typed search, HTTP", ours, goal=5)

    def fresh_search(self) -> Row:
        arguments = "-m", "cst_search", "search", self.index.path, "--from", self.source, "--text"
        ours = median_ms(lambda text: clock.python(*arguments, text), self.titles[:5])
        theirs = median_ms(lambda _: clock.python("-c", "import numba, faiss"), range(5))
        work = "`cst search`, a fresh process"
        return Row(work, "`import numba, faiss`", ours, theirs, "ms", ours / theirs, 2, at_most=True)

    def updates(self) -> Iterator[Row]:
        """Each is the better of two nights, as the first may load a kernel. They change the index."""
        whole = self.build.seconds
        command = partial(clock.cst, "update", self.path, "--threads", THREADS)
        ours = min(self._night(self.files, 100, command) for _ in range(2))
        yield _times("`cst update`, 1% changed", "a full `cst index`", ours, whole, "s", goal=15)
        call = partial(cst_search.update, self.path, threads=THREADS)
        ours = min(self._night(self.files[1:], self.documents, call) for _ in range(2))
        yield _times(
            "`update` from Python, one document changed", "a full `cst index`", ours, whole, "s", goal=40
        )
        self.index = cst_search.open(self.path, threads=THREADS)

    @property
    def titles(self) -> list[str]:
        return [document["title"] for document in self.task.queries.documents[:_SINGLE_QUERIES]]

    def random_vectors(self, count: int) -> np.ndarray:
        """A flat search takes as long whatever the vectors are, so the targets need not be encoded."""
        return np.random.default_rng(0).random((count, len(self.encoder.encode(""))), np.float32)

    def _night(self, files: list[Path], every: int, update: Callable[[], object]) -> float:
        """The seconds of an update after one document in `every` has changed."""
        for file in files:
            rows = [*map(orjson.loads, gzip.decompress(file.read_bytes()).splitlines())]
            for row in rows[self.nights :: every]:
                row["text"] = f"{row['text']} {row['title']}"
            file.write_bytes(gzip.compress(b"".join(orjson.dumps(row) + b"\n" for row in rows), 6))
        self.nights += 1
        return seconds(update)

    def _rate(self, score: str, k: int = _K, **options: Any) -> float:
        match = partial(self.index.match, self.source, score=score, k=k, **options)
        return len(self.task.queries) / min(seconds(match) for _ in range(2))

    @cached_property
    def _bm25_rates(self) -> dict[tuple[int, str | None], float]:
        """By k and filter. The filter keeps the targets' commonest group, if they have any."""
        import bm25s

        peer = bm25s.BM25(backend="numba")
        peer.index([*map(split_words, self.task.targets.texts)], show_progress=False)
        queries = [*map(split_words, self.task.queries.texts)]
        groups = [document.get("group") for document in self.task.targets.documents]

        def rate(k: int, group: str | None) -> float:
            mask = np.array([each == group for each in groups], np.float32) if group else None
            retrieve = partial(peer.retrieve, k=k, n_threads=THREADS, show_progress=False, weight_mask=mask)
            retrieve(queries[:8])
            return len(queries) / seconds(lambda: retrieve(queries))

        return {
            each: rate(*each) for each in product((_K, 100), (None, Counter(groups).most_common(1)[0][0]))
        }

    def _beside_encoder(self, work: str, ours: float, goal: float) -> Row:
        return _times(work, "MiniLM on the title, then FAISS", ours, self._encoder_ms, "ms", goal)

    @cached_property
    def _encoder_ms(self) -> float:
        peer = _flat(self.random_vectors(len(self.task.targets)))
        return median_ms(lambda text: peer.search(self.encoder.encode([text]), _K), self.titles)


def _flat(vectors: np.ndarray) -> Any:
    import faiss

    faiss.omp_set_num_threads(THREADS)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def _times(work: str, peer: str, ours: float, theirs: float, unit: str, goal: float) -> Row:
    return Row(work, peer, ours, theirs, unit, theirs / ours, goal)


def _rates(work: str, peer: str, ours: float, theirs: float, unit: str, goal: float) -> Row:
    return Row(work, peer, ours, theirs, unit, ours / theirs, goal)
