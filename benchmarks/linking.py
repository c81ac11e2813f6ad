"""Entity linking on ambiguous mentions: `python -m benchmarks.linking [--curves]`."""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.markdown import Row, print_table
from benchmarks.tasks import Task, load_tasks, read_pairs
from cst_core.arrays import Floats, Ints, Sparse
from cst_core.sparse import unit_length, unit_sum
from cst_core.corpus import WORDS, Corpus
from cst_core.sparse import inverse_frequencies, tfidf_rows
from cst_core.linalg import unit_rows
from cst_core.metrics import Decisions, Reliability
from cst_core.topics import TopicSettings, train_blda
from cst_indexer.reading import read_table
from cst_query.linking import Link
from cst_search import Index

TASKS = ("wiki-vi-en", "mdn-zh-en")
REMOVED_SHARE = 0.2  # of the target documents
TOPICS, SWEEPS = (10, 50, 100, 150), (10, 50, 200, 600)

Records = list[dict[str, Any]]


@dataclass(frozen=True)
class Exam:
    task: Task
    aliases: Records
    anchors: Records
    mentions: Records  # without their entities
    answers: list[str]

    @classmethod
    def of(cls, task: Task) -> "Exam":
        aliases, anchors, mentions = (
            _records(task.targets.path.with_name(name))
            for name in ("aliases.tsv", "mentions.train.jsonl.gz", "mentions.test.jsonl.gz")
        )
        return cls(task, aliases, anchors, mentions, [mention.pop("entity") for mention in mentions])

    def index(self, **options: Any) -> Index:
        links = [pair for pair in read_pairs(self.task.everything) if pair[1] in self.task.targets.rows]
        return self.task.index(links, **options)

    def link(self, index: Index, **options: Any) -> list[Link]:
        given = {"aliases": self.aliases, "anchors": self.anchors} | options
        return index.link(self.task.queries.name, self.mentions, **given)

    def right(self, links: list[Link]) -> np.ndarray:
        """Where the index lacks the entity, "no entity" is right."""
        wanted = [answer if answer in self.task.targets.rows else None for answer in self.answers]
        return np.array([link.entity == answer for link, answer in zip(links, wanted, strict=True)])

    def calibration_error(self, links: list[Link]) -> float:
        promised = np.array([link.probability for link in links])
        return Reliability.of(promised, self.right(links)).expected_calibration_error

    def without_some_entities(self) -> "Exam":
        targets = self.task.targets
        removed = frozenset(random.Random(0).sample([*targets.rows], round(REMOVED_SHARE * len(targets))))
        return replace(self, task=replace(self.task, targets=replace(targets, removed=removed)))

    def without_their_traces(self) -> "Exam":
        aliases, anchors = (
            [record for record in records if record["entity"] in self.task.targets.rows]
            for records in (self.aliases, self.anchors)
        )
        return replace(self, aliases=aliases, anchors=anchors)


@dataclass(frozen=True)
class Baselines:
    """Each picks among the entities that the aliases list for a name."""

    exam: Exam
    index: Index

    def commonness(self) -> float:
        counts = Counter((anchor["mention"], anchor["entity"]) for anchor in self.exam.anchors)
        mentions, documents = self.exam.mentions, self.exam.task.targets.documents
        scores = [counts[mentions[mention]["mention"], documents[row]["id"]] for mention, row in self._pairs]
        return self._accuracy(np.array(scores))

    def explicit_semantics(self) -> float:
        """A text is its likeness to each known pair's document in its own language."""
        known = self.index.searcher.snapshot.known(0, 1)
        entities, places = np.unique(self._pairs[:, 1], return_inverse=True)
        contexts, articles = (
            unit_rows(
                (self._weigh(side, texts) @ self._weigh(side, self._words[side][known[:, side]]).T).toarray()
            )
            for side, texts in enumerate([self._contexts, self._words[1][entities]])
        )
        return self._accuracy((contexts @ articles.T)[self._pairs[:, 0], places])

    def translation(self) -> float:
        """The context goes through the index's lexicon. A word that the targets use too also stays."""
        lexicon = unit_sum(self.index.searcher.snapshot.model.span(0, 1).bridge.glossary.translations[0])
        contexts = self._weigh(0, self._contexts)
        translated, articles = unit_length(contexts @ lexicon + contexts), self._weigh(1, self._words[1])
        return self._accuracy((translated[self._pairs[:, 0]] * articles[self._pairs[:, 1]]).sum(axis=1))

    def blda(self, topics: int, sweeps: int) -> float:
        """The cosine of topic mixes, trained and inferred as published."""
        snapshot, workers = self.index.searcher.snapshot, self.index.searcher.workers
        keys = snapshot.model.vocabulary.keys
        corpora = [
            Corpus(keys, {WORDS: words}, source.citations)
            for words, source in zip(self._words, snapshot.sources, strict=True)
        ]
        model = train_blda(corpora, snapshot.links, TopicSettings(topics, paper=True, sweeps=sweeps), workers)
        entities, places = np.unique(self._pairs[:, 1], return_inverse=True)
        contexts = model.vectors(0, self._contexts, workers)
        articles = model.vectors(1, self._words[1][entities], workers)
        return self._accuracy((contexts[self._pairs[:, 0]] * articles[places]).sum(axis=1))

    def _accuracy(self, scores: Floats) -> float:
        """Candidates that tie for the best score share the credit."""
        mentions, rows = self._pairs.T
        best = np.full(len(self.exam.answers), -np.inf)
        np.maximum.at(best, mentions, scores)
        leading = scores == best[mentions]
        right = rows == np.array([self.exam.task.targets.rows[each] for each in self.exam.answers])[mentions]
        return float(np.mean(np.bincount(mentions, leading & right) / np.bincount(mentions, leading)))

    def _weigh(self, side: int, counts: Sparse) -> Sparse:
        return tfidf_rows(counts, inverse_frequencies(self._words[side]))

    def _count(self, texts: list[str]) -> Sparse:
        return self.index.searcher.snapshot.model.vocabulary.count([""] * len(texts), texts)[WORDS]

    @cached_property
    def _pairs(self) -> Ints:
        """[pairs, 2]: a mention's position and a candidate's row."""
        listed = defaultdict(list)
        for alias in self.exam.aliases:
            listed[alias["alias"]].append(self.exam.task.targets.rows[alias["entity"]])
        mentions = enumerate(self.exam.mentions)
        return np.array([(number, row) for number, each in mentions for row in listed[each["mention"]]])

    @cached_property
    def _words(self) -> list[Sparse]:
        return [self._count(side.texts) for side in (self.exam.task.queries, self.exam.task.targets)]

    @cached_property
    def _contexts(self) -> Sparse:
        return self._count([mention["context"] for mention in self.exam.mentions])


def accuracy_rows(sets: Sequence[Baselines]) -> Iterator[Row]:
    def product(name: str, paper: bool = False, **options: Any) -> Row:
        cells = []
        for each in sets:
            links = each.exam.link(each.exam.index(paper=True) if paper else each.index, **options)
            error = None if "score" in options else each.exam.calibration_error(links)
            cells += [each.exam.right(links).mean(), error]
        return name, *cells

    yield product("`cst link`")
    yield product("without anchors", anchors=None)
    yield product("without anchors and aliases", anchors=None, aliases=None)
    yield product("`--score blda`", score="blda")
    yield product("`--score blda` on a `--paper` index", paper=True, score="blda")
    for name, method in {
        "the commonest entity": Baselines.commonness,
        "explicit semantic analysis": Baselines.explicit_semantics,
        "translate, then compare": Baselines.translation,
    }.items():
        yield name, *(cell for each in sets for cell in (method(each), None))


def no_entity_rows(exams: Sequence[Exam]) -> Iterator[Row]:
    for whole in exams:
        reduced = whole.without_some_entities()
        index = reduced.index()
        missing = np.array([answer not in reduced.task.targets.rows for answer in reduced.answers])
        for traces, exam in {"kept": reduced, "removed too": reduced.without_their_traces()}.items():
            links = exam.link(index)
            called = np.array([link.entity is None for link in links])
            decisions = Decisions(int((called & missing).sum()), int(called.sum()), int(missing.sum()))
            right = exam.right(links)
            figures = decisions.precision, decisions.recall, right[~missing].mean(), right.mean()
            yield whole.task.name, traces, missing.mean(), *figures, exam.calibration_error(links)


def curve_rows(sets: Sequence[Baselines]) -> Iterator[Row]:
    for point in dict.fromkeys([*((k, 200) for k in TOPICS), *((100, sweeps) for sweeps in SWEEPS)]):
        yield *point, *(each.blda(*point) for each in sets)


def _records(path: Path) -> Records:
    columns = read_table(path).columns
    rows = zip(*(column.to_pylist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", action="store_true", help="also BLDA's accuracy against K and sweeps")
    curves = parser.parse_args().curves
    exams = [*map(Exam.of, load_tasks(TASKS))]
    sets = [Baselines(exam, exam.index()) for exam in exams]
    print_table("Accuracy", ["method", TASKS[0], "ECE", TASKS[1], "ECE"], accuracy_rows(sets))
    figures = "precision", "recall", "accuracy on the rest", "accuracy", "ECE"
    print_table("No entity", ["set", "their aliases and anchors", "share", *figures], no_entity_rows(exams))
    if curves:
        print_table("BLDA as published", ["K", "sweeps", *TASKS], curve_rows(sets))


if __name__ == "__main__":
    main()
