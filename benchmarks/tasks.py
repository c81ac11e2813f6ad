"""The benchmark tasks: their files, their indexes, and the scoring of a ranking."""

import argparse
import hashlib
import json
import os
import random
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
from filelock import FileLock

import cst_search
from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.metrics import Ranking, right_hits
from cst_core.sparse import pair_matrix
from cst_core.workers import blocks
from cst_indexer.reading import read_documents, source_name

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("CST_BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
CACHE = Path(os.environ.get("CST_BENCHMARK_CACHE", Path(tempfile.gettempdir()) / "cst-benchmarks"))
DEPTH = 100  # hits kept per query

Pair: TypeAlias = tuple[str, str]
Document: TypeAlias = dict[str, Any]

_FOR_FILTERS = "group", "pool"  # columns that are kept out of the score


@dataclass(frozen=True)
class Side:
    """A source of a task. Its rows are in the order of its ids, as they are in an index."""

    path: Path
    removed: frozenset[str] = frozenset()

    def holding(self, documents: Iterable[Document]) -> "Side":
        """A source of the same name with these documents instead."""
        lines = (orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE) for document in documents)
        return Side(_kept(f"{self.name}.jsonl", b"".join(lines)))

    def without(self, ids: Collection[str]) -> "Side":
        return replace(self, removed=self.removed.union(ids))

    @property
    def name(self) -> str:
        return source_name(self.path)

    @cached_property
    def table(self) -> pa.Table:
        table = read_documents(self.name, self.path).table
        return table.filter([document not in self.removed for document in table["id"].to_pylist()])

    @cached_property
    def documents(self) -> list[Document]:
        return self.table.to_pylist()

    @cached_property
    def rows(self) -> dict[str, int]:
        return {document["id"]: row for row, document in enumerate(self.documents)}

    @property
    def texts(self) -> list[str]:
        return [f"{document['title']}\n{document['text']}".strip() for document in self.documents]

    def has(self, column: str) -> bool:
        return any(document[column] for document in self.documents)

    def __len__(self) -> int:
        return len(self.documents)


@dataclass(frozen=True)
class Task:
    name: str
    queries: Side
    targets: Side
    train: Path  # the links that a method may learn from
    test: Path  # the links that score it
    everything: Path  # all links, also those of queries in neither file
    one_to_one: bool
    topics: int | None = None  # few make an index cheap, and leave the combined score as it is
    withheld: frozenset[str] = frozenset()  # queries whose links the validation split may not see

    @cached_property
    def known(self) -> list[Pair]:
        return self.held(read_pairs(self.train))

    @cached_property
    def asked(self) -> list[str]:
        """The test queries. A ranking has one row for each."""
        return sorted({query for query, _ in read_pairs(self.test) if query in self.queries.rows})

    @property
    def asked_rows(self) -> Ints:
        return np.array([self.queries.rows[query] for query in self.asked], np.int32)

    @cached_property
    def gold(self) -> Sparse:
        """[test queries, targets]."""
        return self.matrix(read_pairs(self.test))[self.asked_rows]

    def held(self, pairs: Iterable[Pair]) -> list[Pair]:
        """Those whose documents the sources hold."""
        return [pair for pair in pairs if pair[0] in self.queries.rows and pair[1] in self.targets.rows]

    def matrix(self, pairs: Iterable[Pair]) -> Sparse:
        """[queries, targets]."""
        return pair_matrix(self.rows_of(self.held(pairs)), (len(self.queries), len(self.targets)))

    def rows_of(self, pairs: Iterable[Pair]) -> Ints:
        rows = [(self.queries.rows[query], self.targets.rows[target]) for query, target in pairs]
        return np.array(rows, np.int32).reshape(-1, 2)

    def some_known(self, count: int, seed: int = 0) -> list[Pair]:
        """The links of randomly chosen queries. A smaller count gives a part of a larger one's."""
        shuffle = random.Random(seed).random
        order = {query: shuffle() for query, _ in self.known}
        return sorted(self.known, key=lambda pair: order[pair[0]])[:count]

    def split(self, known: Iterable[Pair], hidden: Iterable[Pair]) -> "Task":
        """The same sources, with these links and no others."""
        known, hidden, header = [*known], [*hidden], (self.queries.name, self.targets.name)
        train, test, everything = (
            _kept("links.tsv", "".join(f"{a}\t{b}\n" for a, b in [header, *pairs]).encode())
            for pairs in (known, hidden, known + hidden)
        )
        return replace(self, train=train, test=test, everything=everything)

    def validation(self) -> "Task":
        """A third of the training links' queries are scored. Constants are chosen on this split."""
        linked = sorted({query for query, _ in self.known})
        scored = set(random.Random(0).sample(linked, len(linked) // 3))
        parts = ([pair for pair in self.known if (pair[0] in scored) == hidden] for hidden in (False, True))
        withheld = frozenset(query for query, _ in read_pairs(self.everything)).difference(linked)
        return replace(self.split(*parts), withheld=withheld)

    def turned(self) -> "Task":
        """Asked from the targets."""
        known = set(self.known)
        hidden = [pair for pair in read_pairs(self.everything) if pair not in known]
        parts = ([pair[::-1] for pair in pairs] for pairs in (self.known, self.held(hidden)))
        return replace(self, queries=self.targets, targets=self.queries).split(*parts)

    def without_half_of_the_answers(self) -> "Task":
        answers = sorted({target for _, target in read_pairs(self.test)})
        removed = set(random.Random(0).sample(answers, len(answers) // 2))
        return replace(self, targets=self.targets.without(removed))

    def index(self, links: Sequence[Pair | Document] | None = None, **options: Any) -> cst_search.Index:
        """Both sources with these links, by default all of the training links."""
        links = self.known if links is None else links
        return cached_index([self.queries, self.targets], links, **{"topics": self.topics} | options)

    def match(self, index: cst_search.Index, **options: Any) -> "Answers":
        hits = index.match(self.queries.name, ids=self.asked, to=self.targets.name, k=DEPTH, **options)
        return Answers.of(hits)

    def open_targets(self, rows: Ints) -> Ints:
        """-1 for known partners and, where links are one-to-one, for all that are taken."""
        taken = np.isin(rows, self.rows_of(self.known)[:, 1]) & self.one_to_one
        return np.where(taken | right_hits(rows, self.matrix(self.known)[self.asked_rows]), -1, rows)

    def score(self, ranked: Ints) -> Ranking:
        """`ranked` is [test queries, k]."""
        ranked = self.open_targets(ranked)
        order = np.argsort(ranked < 0, axis=1, kind="stable")
        return Ranking.of(np.take_along_axis(ranked, order, axis=1), self.gold)

    def mean_average_precision(self, ranked: Ints) -> float:
        return self.score(ranked).mean_average_precision()


@dataclass(frozen=True)
class Answers:
    """Both are [queries, DEPTH], best first. Row -1 pads."""

    rows: Ints
    probabilities: Floats

    @classmethod
    def of(cls, hits: cst_search.Hits) -> "Answers":
        shape, numbers = (len(hits.queries), DEPTH), hits.query_numbers
        answers = cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        cells = numbers, np.arange(len(numbers)) - np.searchsorted(numbers, numbers)
        answers.rows[cells], answers.probabilities[cells] = hits.ranked.rows, hits.ranked.probabilities
        return answers

    def best(self, gold: Sparse) -> tuple[Floats, Mask]:
        """The probability of each query's best hit, and whether that hit is right."""
        answered = self.rows[:, 0] >= 0
        return self.probabilities[answered, 0], right_hits(self.rows[:, :1], gold)[answered, 0]


def best_rows(scores: Floats) -> Ints:
    """From the scores of all pairs, [queries, targets], to a ranking."""
    orders = (np.argsort(-scores[part], axis=1, kind="stable") for part in blocks(len(scores), 512))
    return np.vstack([order[:, :DEPTH].astype(np.int32) for order in orders])


def read_pairs(path: Path) -> list[Pair]:
    cells = (line.split("\t") for line in path.read_text("utf-8").splitlines()[1:])
    return [(query, target) for query, target in cells]


def load_tasks(names: Sequence[str] = ()) -> list[Task]:
    """The named tasks, by default all."""
    if not (DATA / "tasks.json").is_file():
        raise SystemExit(f"There is no tasks.json in {DATA}. Set CST_BENCHMARK_DATA to its folder.")
    listed = json.loads((DATA / "tasks.json").read_text("utf-8"))
    if unknown := set(names) - set(listed):
        raise SystemExit(f"There is no task {min(unknown)}. Choose from: {', '.join(listed)}.")

    def load(name: str) -> Task:
        queries, targets, train, test, everything = (
            DATA / listed[name][key] for key in ("queries", "targets", "train", "test", "all")
        )
        return Task(name, Side(queries), Side(targets), train, test, everything, listed[name]["one_to_one"])

    return [*map(load, names or listed)]


def task_parser(description: str | None, default: str = "all") -> argparse.ArgumentParser:
    """The arguments that the benchmarks of quality share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"default: {default}")
    parser.add_argument("--topics", type=int, help="few, such as 4, are enough for the combined score")
    parser.add_argument(
        "--split", choices=["test", "validation"], default="test", help="choose constants on validation only"
    )
    return parser


def chosen_tasks(arguments: argparse.Namespace, names: Sequence[str] = ()) -> list[Task]:
    """The named tasks, by default those of the command line, with its split and topics."""
    tasks = (replace(task, topics=arguments.topics) for task in load_tasks(names or arguments.tasks))
    return [task.validation() if arguments.split == "validation" else task for task in tasks]


def cached_index(sides: Sequence[Side], links: Sequence[Pair | Document], **options: Any) -> cst_search.Index:
    """An index is built again whenever its inputs, its options or the code that builds it have changed."""
    options = {name: value for name, value in sorted(options.items()) if value is not None}
    inputs = [(side.path, side.path.stat().st_mtime_ns, sorted(side.removed)) for side in sides]
    names = [side.name for side in sides]
    path = CACHE / "-".join([*names, _digest(repr((inputs, [*links], options)).encode())])
    stamp = Path(f"{path}.json")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not (path.exists() and stamp.exists() and json.loads(stamp.read_text())["code"] == _CODE):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            sources = {side.name: side.documents if side.removed else side.path for side in sides}
            ignored, start = ignored_columns(sides), time.process_time()
            cst_search.build(sources, [*links], path=path, ignore_column=ignored, **options)
            stamp.write_text(json.dumps({"code": _CODE, "seconds": time.process_time() - start}))
        return cst_search.open(path)


def ignored_columns(sides: Sequence[Side]) -> list[str]:
    return [name for name in _FOR_FILTERS if any(name in side.table.column_names for side in sides)]


def build_seconds(index: cst_search.Index) -> float:
    """The CPU time that a cached index took, on all threads together. An encoder's process is not counted."""
    return json.loads(Path(f"{index.path}.json").read_text())["seconds"]


def _kept(name: str, content: bytes) -> Path:
    """A file that is written once, so that the indexes built from it stay valid."""
    path = CACHE / "inputs" / _digest(content) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.exists() or path.stat().st_size != len(content):
            path.write_bytes(content)
    return path


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


_CODE = _digest(
    b"".join(
        path.read_bytes() for name in ("cst_core", "indexer") for path in sorted(ROOT.glob(f"{name}/**/*.py"))
    )
)
