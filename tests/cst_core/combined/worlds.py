"""Two generated sources about the same subjects, and the whole path from their text to their hits."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from cst_core.combined import Bridge, Profile, Route, Standing, settle, train_bridge
from cst_core.corpus import Corpus, Links, no_pairs
from cst_core.sparse import pair_matrix
from cst_core.search.nearest import exact_top
from cst_core.workers import ONE_THREAD
from cst_indexer.words import Vocabulary

search = partial(exact_top, workers=ONE_THREAD)


def word(meaning, side):
    """The sources' alphabets share no letter and no sound, so only links can teach the words."""
    letters = ("ptkaeiou", "mnl12345")[side]
    return letters[0] + "".join(letters[meaning >> shift & 7] for shift in (0, 3, 6))


def twin_texts(count=300, shared=0.0, kept=0.7, seed=0):
    """Document i of each source tells a part of story i. A share of the meanings is spelt alike."""
    rng = np.random.default_rng(seed)
    stories = [rng.choice(400, 24, replace=False) for _ in range(count)]
    return [
        [
            " ".join(word(m, side if m >= 400 * shared else 0) for m in story[rng.random(24) < kept])
            for story in stories
        ]
        for side in (0, 1)
    ]


def twins(rows):
    return np.array([[row, row] for row in rows], np.int32).reshape(-1, 2)


@dataclass(frozen=True)
class World:
    vocabulary: Vocabulary
    bridge: Bridge
    contents: tuple
    citations: tuple
    links: Links
    standing: Standing

    @classmethod
    def of(cls, texts, matches, non_matches=None, cites=None, groups=(None, None), workers=ONE_THREAD):
        tables = [pa.table({"title": [""] * len(each), "text": each}) for each in texts]
        vocabulary, counts = Vocabulary.learn(tables, workers)
        cites = cites or (no_pairs(), no_pairs())
        citations = tuple(pair_matrix(cites[side], (len(texts[side]),) * 2) for side in (0, 1))
        corpora = tuple(
            Corpus(vocabulary.keys, counts[side], citations[side], groups[side]) for side in (0, 1)
        )
        links = Links((0, 1), matches, no_pairs() if non_matches is None else non_matches)
        bridge = train_bridge(corpora, ({}, {}), links, workers, seed=0)
        contents = tuple(bridge.encode(side, Profile(counts[side], {})) for side in (0, 1))
        standing = settle(bridge, contents, citations, links, search, workers)
        return cls(vocabulary, bridge, contents, citations, links, standing)

    def encode(self, side, texts):
        return self.bridge.encode(side, Profile(self.vocabulary.count([""] * len(texts), texts), {}))

    def next_day(self, previous=None, search=search, **changes):
        world = replace(self, **changes)
        citations = tuple(pair_matrix(no_pairs(), (len(each),) * 2) for each in world.contents)
        standing = settle(world.bridge, world.contents, citations, world.links, search, ONE_THREAD, previous)
        return replace(world, citations=citations, standing=standing)

    def route(self, side=0):
        return Route(self.bridge, self.standing, self.contents, side)

    def hits(self, rows, k=10, side=0):
        route = self.route(side)
        return search(route.by_id(np.asarray(rows, np.int32)), route.targets, k)

    def chances(self, rows):
        """The probability of each document's best hit."""
        route, scores = self.route(), self.hits(rows).scores
        return route.probabilities(route.by_id(np.asarray(rows, np.int32)), scores, scores)[:, 0]
