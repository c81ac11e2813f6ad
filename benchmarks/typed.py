"""Typed searches that the index has never seen: `python -m benchmarks.typed [TASK...]`.

The name of a matching task stands for its titles. Only titles have a validation split.
"""

import argparse
import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import orjson

import cst_search
from benchmarks.markdown import Row, print_table
from benchmarks.peers import MINILM
from benchmarks.peers.keywords import bm25
from benchmarks.tasks import (
    DATA,
    DEPTH,
    Answers,
    Document,
    Pair,
    Side,
    Task,
    best_rows,
    chosen_tasks,
    load_tasks,
    read_pairs,
    task_parser,
)
from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.metrics import Ranking, Reliability
from cst_core.sparse import pair_matrix

_POOL = 1000
_STRANGERS = 300  # queries from another field
_PEER_WEIGHTS = [*product((0, 0.5, 1, 2), (0, 0.01, 0.03, 0.1))]  # of the title's cosine, and of BM25


@dataclass(frozen=True)
class Searches:
    """Texts, each with one right target. The task's `known` are the links to index."""

    task: Task
    texts: list[str]
    answers: list[str]

    @classmethod
    def of(cls, task: Task, known: Sequence[Pair], asked: Sequence[Pair], pool: set[str]) -> "Searches":
        marked = (
            each | {"pool": "test" if each["id"] in pool else "other"} for each in task.targets.documents
        )
        texts, answers = map(list, zip(*asked, strict=True))
        return cls(replace(task, targets=task.targets.holding(marked)).split(known, []), texts, answers)

    @property
    def gold(self) -> Sparse:
        rows = self.task.targets.rows
        pairs = [(number, rows[answer]) for number, answer in enumerate(self.answers) if answer in rows]
        return pair_matrix(np.array(pairs, np.int32), (len(self.texts), len(rows)))

    @property
    def pool(self) -> Mask:
        return np.array([document["pool"] == "test" for document in self.task.targets.documents])

    def without_half_of_the_answers(self) -> "Searches":
        answers = sorted(set(self.answers))
        targets = self.task.targets.without(Random(0).sample(answers, len(answers) // 2))
        return replace(self, task=replace(self.task, targets=targets))

    def ask(self, index: cst_search.Index, **options: Any) -> Answers:
        hits = index.match(self.task.queries.name, queries=self.texts, k=DEPTH, **options)
        answers, numbers = Answers.of(hits), {text: number for number, text in enumerate(hits.queries)}
        asked = [numbers[text.strip()] for text in self.texts]  # a repeated text is answered once
        return Answers(answers.rows[asked], answers.probabilities[asked])

    def mrr(self, ranked: Ints) -> float:
        return Ranking.of(ranked, self.gold).mean_reciprocal_rank()

    def calibration_error(self, answers: Answers) -> float:
        return Reliability.of(*answers.best(self.gold)).expected_calibration_error


def questions(task: Task) -> Searches:
    """XQuAD's questions, for its paragraphs among the task's targets."""
    paragraphs = Side(DATA / "xquad/paragraphs.jsonl.gz")
    task = replace(task, targets=task.targets.holding(task.targets.documents + paragraphs.documents))
    asked = [(row["text"], row["target"]) for row in _records("xquad/questions.vi.jsonl.gz")]
    return Searches.of(task, read_pairs(task.everything), asked, set(paragraphs.rows))


def titles(task: Task) -> Searches:
    """The titles of documents that are left out of the index, for their partners."""
    partners = dict(read_pairs(task.test)[:_POOL])
    left_out = [each for each in task.queries.documents if each["id"] in partners]
    asked = [(each["title"], partners[each["id"]]) for each in left_out if each["title"]]
    task = replace(task, queries=task.queries.without(partners))
    return Searches.of(task, task.held(read_pairs(task.everything)), asked, set(partners.values()))


def anchors(task: Task) -> Searches:
    """The Chinese texts of hyperlinks, for the page to which most links with that text lead."""
    pages: dict[str, Counter[str]] = defaultdict(Counter)
    for part in ("train", "test"):
        for row in _records(f"mdn/mentions.{part}.jsonl.gz"):
            pages[row["mention"]][row["entity"]] += 1
    asked = [
        (text, page)
        for text, counts in pages.items()
        for page, count in counts.items()
        if count > counts.total() / 2 and re.search("[\u4e00-\u9fff]", text)
    ]
    wanted = {page for _, page in asked}
    others = [row["id"] for row in _records(task.targets.path) if row["id"] not in wanted]
    Random(0).shuffle(others)
    return Searches.of(task, read_pairs(task.everything), asked, wanted.union(others[: _POOL - len(wanted)]))


SEARCHES: dict[str, tuple[Callable[[Task], Searches], str]] = {
    "questions-vi": (questions, "wiki-vi-en"),
    "titles-ko": (titles, "wiki-ko-en"),
    "titles-ja": (titles, "kyoto-ja-en"),
    "anchors-zh": (anchors, "mdn-zh-en"),
}

COLUMNS = [
    *("task", "queries", "MRR in the pool", "unfiltered", "BM25", "embeddings + BM25"),
    *("calibration error", "half removed", "another field at 0.5"),
]


def row(
    searches: Searches, encoder: str | None = None, removed: bool = False, peer: str | None = None
) -> Row:
    """Probabilities are those of the unfiltered best hits."""
    index, halved = searches.task.index(encoder=encoder), searches.without_half_of_the_answers()
    pooled, unfiltered = searches.ask(index, filter="pool=test"), searches.ask(index)
    keywords = bm25(searches.task, searches.texts)
    strangers = replace(searches, texts=_from_another_field(searches.task)).ask(index)
    return (
        len(searches.texts),
        *(searches.mrr(answers.rows) for answers in (pooled, unfiltered)),
        searches.mrr(best_rows(np.where(searches.pool, keywords, -np.inf))),
        _embedding_peer(searches, keywords, peer) if peer else None,
        searches.calibration_error(unfiltered),
        halved.calibration_error(halved.ask(halved.task.index(encoder=encoder))) if removed else None,
        float(np.mean(strangers.probabilities[:, 0] >= 0.5)),
    )


def similar_row(task: Task, encoder: str | None, peer: str | None) -> Row:
    """Recall@10 of the partners of the pages that a page links to. The index sees no page's links."""
    true, asked = read_pairs(task.everything), set(task.asked)
    partners = dict(true)
    neighbours = {
        (page["id"], partners[link])
        for page in task.queries.documents
        for link in page["links"]
        if page["id"] in asked and link in partners and link != page["id"]
    }
    queries, targets = (
        side.holding(page | {"links": []} for page in side.documents) for side in (task.queries, task.targets)
    )
    blind = replace(task, queries=queries, targets=targets)
    scored = replace(blind, one_to_one=False).split(
        true, sorted(neighbours)
    )  # a page's own partner is skipped
    ours = scored.score(scored.match(blind.index(encoder=encoder), similar=True).rows).recall_at(10)
    if not peer:
        return task.name, len(scored.asked), ours, None
    from benchmarks.peers import embeddings

    theirs = scored.score(best_rows(embeddings.cosines(embeddings.load(peer), scored)))
    return task.name, len(scored.asked), ours, theirs.recall_at(10)


def stranger_rows(task: Task) -> Iterator[Row]:
    """English Wikipedia's titles and first paragraphs, typed into an index of texts on other things."""
    articles = Random(0).sample(load_tasks(["wiki-ko-en"])[0].targets.documents, _STRANGERS)
    paragraphs = [each["text"].partition("\n")[0] for each in articles]
    for kind, texts in (("titles", [each["title"] for each in articles]), ("paragraphs", paragraphs)):
        chances = Searches(task, texts, []).ask(task.index()).probabilities[:, 0]
        yield task.name, kind, float(np.mean(chances >= 0.5))


def _embedding_peer(searches: Searches, keywords: Floats, name: str) -> float:
    """The cosines of text and title, and BM25. Each half of the queries gets the other's best weights."""
    from benchmarks.peers import embeddings

    model, pool, targets = embeddings.load(name), np.flatnonzero(searches.pool), searches.task.targets
    asked, gold, texts = embeddings.encode(model, searches.texts), searches.gold, targets.texts
    by_text, by_title = (
        asked @ embeddings.encode(model, part).T
        for part in ([texts[row] for row in pool], [targets.documents[row]["title"] for row in pool])
    )
    rankings = [
        pool[best_rows(by_text + title * by_title + words * keywords[:, pool])]
        for title, words in _PEER_WEIGHTS
    ]
    chosen = np.empty_like(rankings[0])
    for scored, fitted in ((np.s_[::2], np.s_[1::2]), (np.s_[1::2], np.s_[::2])):
        figures = [Ranking.of(each[fitted], gold[fitted]).mean_reciprocal_rank() for each in rankings]
        chosen[scored] = rankings[np.argmax(figures)][scored]
    return searches.mrr(chosen)


def _from_another_field(task: Task) -> list[str]:
    """Chinese names of people and places for the web manuals; for the other languages, English titles."""
    other = {"mdn-zh-en": "dbp15k-zh-en", "abt-buy": "cip-onet"}.get(task.name, "abt-buy")
    return [text.partition("\n")[0] for text in load_tasks([other])[0].queries.texts[:_STRANGERS]]


def _records(path: str | Path) -> list[Document]:
    return [*map(orjson.loads, gzip.decompress((DATA / path).read_bytes()).splitlines())]


def _searches(name: str, wanted: argparse.Namespace) -> Searches:
    make, task = SEARCHES.get(name, (titles, name))
    if wanted.split == "validation" and make is not titles:
        raise SystemExit(f"{name} has no validation split. Choose titles-ko or titles-ja.")
    return make(*chosen_tasks(wanted, [task]))


def main() -> None:
    parser = task_parser(__doc__, ", ".join(SEARCHES))
    parser.add_argument("--encoder", metavar="NAME", help="index with this encoder")
    parser.add_argument(
        "--removed", action="store_true", help="index again without half of the right targets"
    )
    parser.add_argument(
        "--peer", nargs="?", const=MINILM, metavar="NAME", help=f"an embedding peer ({MINILM})"
    )
    parser.add_argument(
        "--similar", action="store_true", help="instead, hits by likeness (default: mdn-zh-en)"
    )
    parser.add_argument(
        "--strangers", action="store_true", help="instead, texts from another field (default: pap2pat)"
    )
    wanted = parser.parse_args()
    if wanted.strangers:
        found = chain.from_iterable(map(stranger_rows, chosen_tasks(wanted, wanted.tasks or ["pap2pat"])))
        print_table("Texts from another field", ["task", "Wikipedia's", "with a hit at 0.5"], found)
    elif wanted.similar:
        tasks = chosen_tasks(wanted, wanted.tasks or ["mdn-zh-en"])
        rows = (similar_row(task, wanted.encoder, wanted.peer) for task in tasks)
        print_table("Recall@10 of linked pages", ["task", "queries", "`--similar`", "embeddings"], rows)
    else:
        options = wanted.encoder, wanted.removed, wanted.peer
        rows = ((name, *row(_searches(name, wanted), *options)) for name in wanted.tasks or SEARCHES)
        print_table("Typed searches", COLUMNS, rows)


if __name__ == "__main__":
    main()
