"""BLDA's training, sweeps and projection beside tomotopy and MALLET.

A peer gets the very tokens and priors that BLDA trains on. Its topics are then scored through BLDA's own
projection and vectors, so that the comparison of quality is one of training alone.
"""

import gzip
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers.study import corpora_of
from benchmarks.speed.row import Row, Skipped
from benchmarks.tasks import Task, best_rows
from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS, Corpus, Links
from cst_core.topics import Blda, TopicSettings, train_blda
from cst_core.topics.estimate import PhiEstimator
from cst_core.topics.fold_in import FoldIn
from cst_core.topics.gibbs import Chain
from cst_core.topics.model import centre_of, to_vectors
from cst_core.topics.settings import Priors
from cst_core.topics.sparse_phi import SparsePhi
from cst_core.workers import Workers

Result = TypeVar("Result")

WORKERS = Workers(threads=2)
_ALPHA, _BETA = 0.1, 0.01
_PEER_SWEEPS, _TIMED_SWEEPS, _INFERENCE_SWEEPS = 200, 10, 20
_SWEEPS_TRIED = (12, 16, 24, 32, 44, 56, 72, 96)
_PROJECTED = 2000  # documents


@dataclass(frozen=True)
class Workload:
    task: Task
    corpora: list[Corpus]
    links: Links

    def train(self, topics: int, sweeps: int) -> Blda:
        settings = TopicSettings(topics, alpha=_ALPHA, beta=_BETA, sweeps=sweeps)
        with threadpool_limits(1, "blas"):
            return train_blda(self.corpora, [self.links], settings, WORKERS)

    def tokens(self, model: Blda) -> list[Sparse]:
        """Each source's [documents, words], as the model reads them."""
        parts = zip(model.sources, self.corpora, strict=True)
        return [source.words.select(corpus.counts[WORDS]) for source, corpus in parts]

    def pairs(self, model: Blda) -> list[Sparse]:
        """Each source's [known pairs, words]."""
        return [part[rows] for part, rows in zip(self.tokens(model), self.links.matches.T, strict=True)]

    def quality(self, model: Blda, phi: list[SparsePhi]) -> float:
        """The MAP of these topics over the model's words."""
        parts = zip(self.tokens(model), phi, strict=True)
        mixes = [model.fold_in.mixes(counts, topics, WORKERS) for counts, topics in parts]
        queries, targets = (to_vectors(part, centre_of(part)) for part in mixes)
        return self.task.mean_average_precision(best_rows(queries[self.task.asked_rows] @ targets.T))


@dataclass(frozen=True)
class Trained:
    """A peer after its 200 sweeps."""

    seconds: float
    quality: float
    model: Any = None


@dataclass(frozen=True)
class TopicRows:
    """The rows of the speed table for one task's topic models."""

    task: Task

    def training_beside_tomotopy(self, topics: int, goal: float) -> Row:
        return _training_row(self.task, topics, "tomotopy, 200 sweeps", _tomotopy(self.task, topics), goal)

    def training_beside_mallet(self, topics: int = 100) -> Row:
        name = "MALLET polylingual, 200 sweeps, one thread"
        return _training_row(self.task, topics, name, _mallet(self.task, topics), goal=15)

    def sweep(self, topics: int, goal: float) -> Row:
        peer, pairs = (
            _tomotopy(self.task, topics).model.copy(),
            _workload(self.task).pairs(_brief(self.task, topics)),
        )
        start = np.full((pairs[0].shape[0], topics), 1 / topics, np.float32)
        chain = Chain.start(pairs, start, Priors(topics, _ALPHA, _BETA), 0, WORKERS)
        millions = _TIMED_SWEEPS * peer.num_words / 1e6
        ours = millions / _timed(lambda: [chain.sweep(WORKERS) for _ in range(_TIMED_SWEEPS)])[0]
        theirs = millions / _timed(lambda: peer.train(_TIMED_SWEEPS, workers=WORKERS.threads))[0]
        return Row(
            f"one Gibbs sweep, K = {topics}", "tomotopy", ours, theirs, "M tokens/s", ours / theirs, goal
        )

    def projection(self, topics: int = 400, sampled: bool = False) -> Row:
        """`sampled` times the published inference, which does the same work as the peer's."""
        model, peer = _brief(self.task, topics), _tomotopy(self.task, topics).model
        if sampled:
            model = replace(model, fold_in=FoldIn(_ALPHA, _INFERENCE_SWEEPS, "gibbs"))
        counts = _workload(self.task).corpora[0].counts[WORDS][self.task.asked_rows[:_PROJECTED]]
        documents = [
            peer.make_doc(words) for words in _spelt(model.sources[0].words.select(counts), 0) if words
        ]
        model.vectors(0, counts[:1], WORKERS)
        ours = counts.shape[0] / _timed(lambda: model.vectors(0, counts, WORKERS))[0]
        infer = partial(peer.infer, documents, _INFERENCE_SWEEPS, workers=WORKERS.threads, together=True)
        theirs = len(documents) / _timed(infer)[0]
        work = f"project new documents, K = {topics}" + (", by 20 Gibbs sweeps" if sampled else "")
        return Row(
            work,
            "tomotopy infer, 20 sweeps",
            ours,
            theirs,
            "documents/s",
            ours / theirs,
            1 if sampled else 10,
        )

    def tomotopy_seconds(self, topics: int) -> float:
        """The peer's training alone, for rows that compare more of our work with it."""
        return _tomotopy(self.task, topics).seconds


def _training_row(task: Task, topics: int, name: str, peer: Trained, goal: float) -> Row:
    """The first number of sweeps that reaches the peer's quality. The ratio is 0 if none does."""
    for sweeps in _SWEEPS_TRIED:
        seconds, model = _timed(partial(_workload(task).train, topics, sweeps))
        quality = _workload(task).quality(model, [source.phi for source in model.sources])
        if quality >= peer.quality:
            break
    work = f"train BLDA, K = {topics}: MAP {quality:.3f} in {len(model.history)} sweeps"
    ratio = peer.seconds / seconds if quality >= peer.quality else 0
    return Row(work, f"{name}: MAP {peer.quality:.3f}", seconds, peer.seconds, "s", ratio, goal)


@cache
def _workload(task: Task) -> Workload:
    corpora = corpora_of([task.queries, task.targets])
    return Workload(task, corpora, Links((0, 1), np.unique(task.rows_of(task.known), axis=0)))


@cache
def _brief(task: Task, topics: int) -> Blda:
    """It fixes the vocabulary, and loads the kernels before anything is timed."""
    return _workload(task).train(topics, sweeps=4)


@cache
def _tomotopy(task: Task, topics: int) -> Trained:
    """LDA on joined pairs, which is BLDA but for one normaliser over both sources' words."""
    try:
        import tomotopy
    except ImportError as error:
        raise Skipped("tomotopy is not installed; it is in the `bench` dependency group") from error
    peer = tomotopy.LDAModel(k=topics, alpha=_ALPHA, eta=_BETA, seed=0)
    peer.optim_interval = 0
    pairs = _workload(task).pairs(_brief(task, topics))
    for first, second in zip(_spelt(pairs[0], 0), _spelt(pairs[1], 1), strict=True):
        peer.add_doc(first + second)
    seconds, _ = _timed(lambda: peer.train(_PEER_SWEEPS, workers=WORKERS.threads))
    weights = np.array([peer.get_topic_word_dist(topic, normalize=False) for topic in range(topics)]).T
    counts = [np.zeros((part.shape[1], topics), np.float32) for part in pairs]
    for spelling, row in zip(peer.used_vocabs, weights, strict=True):
        source, word = map(int, spelling.split("_"))
        counts[source][word] = np.rint(row - _BETA)
    return Trained(seconds, _quality_of(task, counts), peer)


def _mallet(task: Task, topics: int) -> Trained:
    program = shutil.which("mallet")
    if program is None:
        raise Skipped("`mallet` is not on PATH; conda-forge has it")

    def run(*arguments: object) -> None:
        subprocess.run([Path(program).resolve(), *map(str, arguments)], check=True, capture_output=True)

    pairs = _workload(task).pairs(_brief(task, topics))
    counts = [np.zeros((part.shape[1], topics), np.float32) for part in pairs]
    with tempfile.TemporaryDirectory() as folder:
        text, state, *inputs = (Path(folder, name) for name in ("text", "state.gz", "first", "second"))
        for source, (part, path) in enumerate(zip(pairs, inputs, strict=True)):
            text.write_text(
                "".join(f"{row} x {' '.join(words)}\n" for row, words in enumerate(_spelt(part, source)))
            )
            run("import-file", "--input", text, "--output", path, "--keep-sequence", "--token-regex", r"\S+")
        train = partial(
            run,
            *("run", "cc.mallet.topics.PolylingualTopicModel", "--language-inputs", *inputs),
            *("--num-topics", topics, "--alpha", _ALPHA * topics, "--beta", _BETA, "--random-seed", 1),
            *("--optimize-interval", 0, "--output-state", state, "--num-iterations"),
        )
        overhead, _ = _timed(lambda: train(0))  # starting Java and writing the state are not training
        seconds = _timed(lambda: train(_PEER_SWEEPS))[0] - overhead
        with gzip.open(state, "rt") as lines:
            for *_, spelling, topic in (line.split() for line in lines if not line.startswith("#")):
                source, word = map(int, spelling.split("_"))
                counts[source][word, int(topic)] += 1
    return Trained(seconds, _quality_of(task, counts))


def _quality_of(task: Task, counts: list[Floats]) -> float:
    phi = PhiEstimator(_BETA).topics(counts, WORKERS)
    return _workload(task).quality(_brief(task, counts[0].shape[1]), [*map(SparsePhi.of, phi)])


def _spelt(counts: Sparse, source: int) -> list[list[str]]:
    """Each row's tokens, written `source_word`."""
    spellings = np.array([f"{source}_{word}" for word in range(counts.shape[1])], object)
    spans = map(slice, counts.indptr, counts.indptr[1:])
    return [
        np.repeat(spellings[counts.indices[span]], counts.data[span].astype(int)).tolist() for span in spans
    ]


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result
