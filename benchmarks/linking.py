"""Entity linking: `python -m benchmarks.linking [TABLE]... [--validation]`."""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.markdown import Row, print_table
from benchmarks.tasks import Task, load_tasks, read_pairs
from cst_core.arrays import Floats, Ints, Sparse
from cst_core.corpus import WORDS, Corpus
from cst_core.linalg import unit_rows
from cst_core.metrics import Decisions, Reliability
from cst_core.sparse import first_columns, inverse_frequencies, tfidf_rows, unit_length, unit_sum
from cst_core.topics import TopicSettings, train_blda
from cst_indexer.model import Batch
from cst_indexer.reading import read_table
from cst_query.linking import Link, Linker, read_mentions
from cst_query.linking.names import as_words, unqualified
from cst_query.linking.spotting import MIN_LINK_PROBABILITY
from cst_search import Index

TASKS = ("wiki-vi-en", "mdn-zh-en")
REMOVED_SHARE = 0.2  # of the target documents
HELD_OUT_PAGES = 300  # for validation, and as many others for the test
LINK_PROBABILITIES = 0.01, 0.02, 0.05, 0.1, 0.2
TOPICS, SWEEPS = (10, 50, 100, 150), (10, 50, 200, 600)

Records = list[dict[str, Any]]


@dataclass(frozen=True)
class Dataset:
    task: Task
    aliases: Records
    anchors: Records
    mentions: Records  # without their entities
    answers: list[str]

    @classmethod
    def of(cls, task: Task) -> "Dataset":
        aliases, anchors, mentions = (
            _records(task.targets.path.with_name(name))
            for name in ("aliases.tsv", "mentions.train.jsonl.gz", "mentions.test.jsonl.gz")
        )
        return cls(task, aliases, anchors, mentions, [mention.pop("entity") for mention in mentions])

    def validation(self) -> "Dataset":
        """A third of the training contexts' ambiguous mentions take the place of the test mentions."""
        contexts = sorted({anchor["context"] for anchor in self.anchors})
        held = set(random.Random(0).sample(contexts, len(contexts) // 3))
        listed = Counter(alias["alias"] for alias in self.aliases)
        asked = [
            dict(each) for each in self.anchors if each["context"] in held and listed[each["mention"]] > 1
        ]
        anchors = [anchor for anchor in self.anchors if anchor["context"] not in held]
        return replace(self, anchors=anchors, mentions=asked, answers=[each.pop("entity") for each in asked])

    def index(self, **options: Any) -> Index:
        queries, targets = self.task.queries.rows, self.task.targets.rows
        links = [
            pair for pair in read_pairs(self.task.everything) if pair[0] in queries and pair[1] in targets
        ]
        return self.task.index(links, **options)

    @cached_property
    def linker(self) -> Linker:
        return self.index().linker(self.task.queries.name, aliases=self.aliases, anchors=self.anchors)

    def find(self, texts: list[str], least: float) -> list[Link]:
        """Each link's id is its text's position."""
        records = [{"id": number, "text": text} for number, text in enumerate(texts)]
        return [*self.linker.link(read_mentions(records), min_link_probability=least)]

    def unambiguous_titles(self) -> "Dataset":
        """Without a context: titles that no other title or alias gives another meaning. They are the linked
        documents' own if they have any, or else the targets'."""
        queries, targets = self.task.queries, self.task.targets
        partners = dict(read_pairs(self.task.everything))
        ours = [(each["title"], partners.get(each["id"])) for each in queries.documents if each["title"]]
        theirs = [(each["title"], each["id"]) for each in targets.documents]
        named = [*ours, *theirs, *((alias["alias"], alias["entity"]) for alias in self.aliases)]
        meanings = defaultdict(set)
        for name, entity in [*named, *((unqualified(name), entity) for name, entity in ours + theirs)]:
            meanings[as_words([name])[0]].add(entity)
        plain = [each for each in ours or theirs if each[1] and len(meanings[as_words(each[:1])[0]]) == 1]
        names, answers = zip(*plain, strict=True)
        return replace(self, mentions=[{"mention": name} for name in names], answers=[*answers])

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

    def without_some_entities(self) -> "Dataset":
        targets = self.task.targets
        removed = frozenset(random.Random(0).sample([*targets.rows], round(REMOVED_SHARE * len(targets))))
        return replace(self, task=replace(self.task, targets=replace(targets, removed=removed)))

    def without_their_traces(self) -> "Dataset":
        aliases, anchors = (
            [record for record in records if record["entity"] in self.task.targets.rows]
            for records in (self.aliases, self.anchors)
        )
        return replace(self, aliases=aliases, anchors=anchors)


@dataclass(frozen=True)
class Baselines:
    """Each picks among the entities that the aliases list for a name."""

    dataset: Dataset
    index: Index

    def commonness(self) -> float:
        counts = Counter((anchor["mention"], anchor["entity"]) for anchor in self.dataset.anchors)
        mentions, documents = self.dataset.mentions, self.dataset.task.targets.documents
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
        """The context goes through the index's translations. A word that the targets use too also stays."""
        pair = self.index.searcher.snapshot.model.pairs[0]
        contexts, articles = self._weigh(0, self._contexts), self._weigh(1, self._words[1])
        translations = pair.model.likelihood.tables[0][WORDS].copy()
        translations.resize(contexts.shape[1], contexts.shape[1])
        translated = unit_length(contexts @ unit_sum(translations) + contexts)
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
        best = np.full(len(self.dataset.answers), -np.inf)
        np.maximum.at(best, mentions, scores)
        leading = scores == best[mentions]
        answers = np.array([self.dataset.task.targets.rows[each] for each in self.dataset.answers])
        right = rows == answers[mentions]
        return float(np.mean(np.bincount(mentions, leading & right) / np.bincount(mentions, leading)))

    def _weigh(self, side: int, counts: Sparse) -> Sparse:
        return tfidf_rows(counts, inverse_frequencies(self._words[side]))

    def _count(self, texts: list[str]) -> Sparse:
        model = self.index.searcher.snapshot.model
        return first_columns(model.records(0, Batch.typed(texts)).counts[WORDS], len(model.vocabulary.words))

    @cached_property
    def _pairs(self) -> Ints:
        """[pairs, 2]: a mention's position and a candidate's row."""
        listed = defaultdict(list)
        for alias in self.dataset.aliases:
            listed[alias["alias"]].append(self.dataset.task.targets.rows[alias["entity"]])
        mentions = enumerate(self.dataset.mentions)
        return np.array([(number, row) for number, each in mentions for row in listed[each["mention"]]])

    @cached_property
    def _words(self) -> list[Sparse]:
        return [self._count(side.texts) for side in (self.dataset.task.queries, self.dataset.task.targets)]

    @cached_property
    def _contexts(self) -> Sparse:
        return self._count([mention["context"] for mention in self.dataset.mentions])


def accuracy_rows(datasets: Sequence[Dataset]) -> Iterator[Row]:
    def row(name: str, asked: Sequence[Dataset], **options: Any) -> Row:
        cells = []
        for each in asked:
            links = each.link(each.index(), **options)
            cells += [each.right(links).mean(), None if "score" in options else each.calibration_error(links)]
        return name, *cells

    yield row("`cst link`", datasets)
    yield row("without anchors", datasets, anchors=None)
    yield row("without anchors and aliases", datasets, anchors=None, aliases=None)
    yield row("`--score blda`", datasets, score="blda")
    yield row("`cst link` on unambiguous titles", [each.unambiguous_titles() for each in datasets])


def baseline_rows(datasets: Sequence[Dataset]) -> Iterator[Row]:
    papers = (each.right(each.link(each.index(paper=True), score="blda")).mean() for each in datasets)
    yield "`--score blda` on a `--paper` index", *papers
    sets = [Baselines(each, each.index()) for each in datasets]
    yield "the commonest entity", *map(Baselines.commonness, sets)
    yield "explicit semantic analysis", *map(Baselines.explicit_semantics, sets)
    yield "translate, then compare", *map(Baselines.translation, sets)


def raw_text_rows(datasets: Sequence[Dataset], thresholds: Sequence[float]) -> Iterator[Row]:
    """A marked mention counts as found only with its very offsets."""
    for dataset, least in product(datasets, thresholds):
        links = dataset.find([mention["context"] for mention in dataset.mentions], least)
        found = {(int(link.id), link.start, link.mention): link.entity for link in links}
        marked = enumerate(dataset.mentions)
        given = [found.get((number, int(each["start"]), each["mention"])) for number, each in marked]
        right = np.mean([entity == answer for entity, answer in zip(given, dataset.answers, strict=True)])
        yield dataset.task.name, least, np.mean([*map(bool, given)]), right, len(links) / len(given)


def page_rows(whole: Dataset, thresholds: Sequence[float], validation: bool) -> Iterator[Row]:
    """Pages that are left out of the index, and of the anchors, against the entities that they link to."""
    side, partners = whole.task.queries, dict(read_pairs(whole.task.everything))
    citing = [page for page in side.documents if partners.keys() & page["links"]]
    held = random.Random(0).sample(citing, 2 * HELD_OUT_PAGES)
    pages, removed = held[validation::2], frozenset(page["id"] for page in held)
    written = " ".join(" ".join(page["text"] for page in held).split())
    anchors = [anchor for anchor in whole.anchors if " ".join(anchor["context"].split()) not in written]
    dataset = replace(
        whole, task=replace(whole.task, queries=replace(side, removed=removed)), anchors=anchors
    )
    texts = [page["text"] for page in pages]
    cited = {(row, partners[id]) for row, page in enumerate(pages) for id in page["links"] if id in partners}

    def row(method: str, found: set[tuple[int, str | None]]) -> Row:
        right = len(found & cited)
        return method, right / len(found), right / len(cited), 2 * right / (len(found) + len(cited))

    for least in thresholds:
        links = dataset.find(texts, least)
        yield row(f"`cst link` from {least}", {(int(link.id), link.entity) for link in links})
    titles = [{"alias": each["title"], "entity": each["id"]} for each in whole.task.targets.documents]
    yield row("longest match of aliases, commonest entity", _longest_matches(whole.aliases, anchors, texts))
    yield row("the same with titles too", _longest_matches(whole.aliases + titles, anchors, texts))


def _longest_matches(aliases: Records, anchors: Records, texts: list[str]) -> set[tuple[int, str | None]]:
    """Names as they are written, and not within a Latin word."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in aliases + anchors:
        counts[each.get("alias") or each["mention"]][each["entity"]] += 1
    lengths, found = defaultdict(set), set()
    for name in counts:
        lengths[name[:1]].add(len(name))
    for row, text in enumerate(texts):
        edges, done = {match.start() for match in re.finditer("[A-Za-z0-9]+|.|$", text, re.DOTALL)}, 0
        for start in sorted(edges):
            ends = edges & {start + length for length in lengths[text[start : start + 1]] if start >= done}
            if end := max((end for end in ends if text[start:end] in counts), default=None):
                found.add((row, counts[text[start:end]].most_common(1)[0][0]))
                done = end
    return found


def no_entity_rows(datasets: Sequence[Dataset]) -> Iterator[Row]:
    for whole in datasets:
        reduced = whole.without_some_entities()
        index = reduced.index()
        missing = np.array([answer not in reduced.task.targets.rows for answer in reduced.answers])
        for traces, dataset in {"kept": reduced, "removed too": reduced.without_their_traces()}.items():
            links = dataset.link(index)
            called = np.array([link.entity is None for link in links])
            decisions = Decisions(int((called & missing).sum()), int(called.sum()), int(missing.sum()))
            right = dataset.right(links)
            figures = decisions.precision, decisions.recall, right[~missing].mean(), right.mean()
            yield whole.task.name, traces, missing.mean(), *figures, dataset.calibration_error(links)


def curve_rows(datasets: Sequence[Dataset]) -> Iterator[Row]:
    sets = [Baselines(each, each.index()) for each in datasets]
    for point in dict.fromkeys([*((k, 200) for k in TOPICS), *((100, sweeps) for sweeps in SWEEPS)]):
        yield *point, *(each.blda(*point) for each in sets)


def _records(path: Path) -> Records:
    columns = read_table(path).columns
    rows = zip(*(column.to_pylist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="accuracy, raw-text, pages, no-entity, baselines, curves")
    parser.add_argument("--validation", action="store_true", help="ask training data, at several thresholds")
    given = parser.parse_args()
    wholes = [*map(Dataset.of, load_tasks(TASKS))]
    datasets = [each.validation() for each in wholes] if given.validation else wholes
    thresholds = LINK_PROBABILITIES if given.validation else [MIN_LINK_PROBABILITY]
    nil = "precision", "recall", "accuracy on the rest", "accuracy", "ECE"
    raw = "found", "found and right", "links per context"
    tables = {
        "accuracy": (["method", TASKS[0], "ECE", TASKS[1], "ECE"], accuracy_rows(datasets)),
        "raw-text": (["set", "least link probability", *raw], raw_text_rows(datasets, thresholds)),
        "pages": (
            ["method", "precision", "recall", "F1"],
            page_rows(wholes[1], thresholds, given.validation),
        ),
        "no-entity": (["set", "their aliases and anchors", "share", *nil], no_entity_rows(datasets)),
        "baselines": (["method", *TASKS], baseline_rows(datasets)),
        "curves": (["K", "sweeps", *TASKS], curve_rows(datasets)),
    }
    if unknown := set(given.tables) - set(tables):
        parser.error(f"there is no table {min(unknown)}")
    for name in given.tables or tables:
        print_table(name, *tables[name])


if __name__ == "__main__":
    main()
