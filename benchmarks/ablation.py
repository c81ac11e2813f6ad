"""What each part of the combined score adds: the change in MAP when it is left out."""

import argparse
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from cst_core.combined import Profile, Route, settle
from cst_core.combined.ranking import known, structure
from cst_core.combined.ranking.ranker import Ranker
from cst_core.combined.signals.content import LATENT, SHARED_WORDS
from cst_core.combined.training.train import Rehearsal, prepare
from cst_core.combined.training.trial import Bench, Fold, Trial, folds_of
from cst_core.combined.training.verdict import Verdict
from cst_core.combined.training.weights import fit_ranker
from cst_core.search.nearest import exact_top

from benchmarks.markdown import print_table
from benchmarks.tasks import DEPTH, Task, load_tasks
from cst_core.arrays import Ints
from cst_core.corpus import WORDS, Corpus, Links, no_pairs
from cst_core.sparse import pair_matrix
from cst_core.topics import TopicSettings, train_blda, train_cst
from cst_core.workers import Workers, one_blas_thread
from cst_indexer.words import Vocabulary

PARTS = {
    "shared words": [SHARED_WORDS],
    "shared beginnings": ["shared opening", "shared head", "shared phrases", "shared title"],
    "spelling": ["title spelling", "title sound", "lead spelling", "spelling lexicon"],
    "lexicons": ["lexicon", "opening lexicon", "head lexicon", "phrase lexicon"],
    "latent space": [LATENT],
    "rivals": [structure.RIVALS],
    "citations": [
        structure.CITES_ALIKE,
        structure.CITED_ALIKE,
        structure.NEAR_QUERY,
        structure.NEAR_TARGET,
        known.CITED,
    ],
    "neighbours": [structure.NEIGHBOURS, known.POPULARITY],
}


@dataclass(frozen=True)
class TopicBench(Bench):
    """Retrains the topics for each fold, so that they never see the links that test them."""

    def run(self, fold: Fold, inferred: Ints, rankers: list[Ranker]) -> dict[int, tuple[Trial, Trial]]:
        profiles = with_topics(self, fold.links)
        return Bench(self.groundwork, profiles, self.one_to_one, self.workers).run(fold, inferred, rankers)


def with_topics(bench: Bench, links: Links) -> tuple[Profile, Profile]:
    corpora, workers, settings = bench.corpora, bench.workers, TopicSettings(folds=0)
    blda = train_blda(corpora, [links], settings, workers)
    models = {"blda": blda, "cst": train_cst(corpora, [links], blda, settings, workers)}
    first, second = (
        Profile(
            corpus.counts,
            {name: model.vectors(side, corpus.counts[WORDS], workers) for name, model in models.items()},
        )
        for side, corpus in enumerate(corpora)
    )
    return first, second


def without(names: Collection[str], verdict: Verdict, default: Ranker) -> Verdict:
    """The same trials, with the other signals' weights fitted again."""

    def muted(values: dict) -> dict:
        return {name: value * (name not in names) for name, value in values.items()}

    def silenced(ranker: Ranker) -> Ranker:
        return Ranker(
            ranker.side, *map(muted, (ranker.content, ranker.short, ranker.priors, ranker.structure))
        )

    trials = [replace(trial, signals=muted(trial.signals)) for trial in verdict.trials]
    return Verdict.of(silenced(fit_ranker(trials, verdict.titles, silenced(default))), trials, verdict.titles)


def score(task: Task, rehearsal: Rehearsal) -> float:
    bench, bridge = rehearsal.bench, rehearsal.bridge()
    contents = bridge.encode(0, bench.profiles[0]), bridge.encode(1, bench.profiles[1])
    citations = bench.corpora[0].citations, bench.corpora[1].citations
    search = partial(exact_top, workers=bench.workers)
    route = Route(
        bridge, settle(bridge, contents, citations, rehearsal.links, search, bench.workers), contents, 0
    )
    return task.mean_average_precision(search(route.by_id(task.asked_rows), route.targets, DEPTH).rows)


def corpora_of(task: Task, workers: Workers) -> tuple[Corpus, Corpus]:
    sides = task.queries, task.targets
    vocabulary, counts = Vocabulary.learn([side.table for side in sides], workers)
    corpora = []
    for side, own in zip(sides, counts, strict=True):
        cited = [
            (row, side.rows[other])
            for row, document in enumerate(side.documents)
            for other in document["links"] or ()
            if other in side.rows
        ]
        citations = pair_matrix(np.array(cited, np.int32).reshape(-1, 2), (len(side), len(side)))
        corpora.append(Corpus(vocabulary.keys, own, citations))
    return corpora[0], corpora[1]


def variants(task: Task, workers: Workers) -> Iterator[Rehearsal]:
    """The default, then one for each further column."""
    links = Links((0, 1), np.unique(task.rows_of(task.known), axis=0))
    bench = prepare(corpora_of(task, workers), ({}, {}), links, workers, seed=0)
    whole, folds = Rehearsal.of(bench, links, seed=0), folds_of(links, bench.one_to_one, seed=0)
    for names in ((), *PARTS.values()):
        yield replace(whole, verdicts=list(map(partial(without, names), whole.verdicts, whole.defaults)))
    untaught = replace(whole, inferred=no_pairs()).after_round(folds) if bench.one_to_one else whole
    yield replace(untaught, inferred=no_pairs())
    topical = TopicBench(bench.groundwork, with_topics(bench, links), bench.one_to_one, workers)
    yield replace(replace(whole, bench=topical, verdicts=[]).after_round(folds), inferred=whole.inferred)


def row(task: Task) -> list[str | float]:
    whole, *others = (score(task, variant) for variant in variants(task, Workers()))
    return [task.name, whole, *(f"{round(other - whole, 3) + 0:+.3f}" for other in others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="default: all")
    columns = ["task", "MAP", *(f"no {part}" for part in (*PARTS, "self-training")), "with topics"]
    with one_blas_thread():
        print_table("Ablation", columns, map(row, load_tasks(parser.parse_args().tasks)))


if __name__ == "__main__":
    main()
