"""Two generated sources about the same subjects, and their index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import cst_search

KNOWN, UNKNOWN = np.arange(200, dtype=np.int32), np.arange(200, 300, dtype=np.int32)


def word(meaning, side):
    """The sources' alphabets share no letter and no sound, so only links can teach the words."""
    letters = ("ptkaeiou", "mnlswyhr")[side]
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
    return [(row, row) for row in rows]


def records(texts, side):
    return [{"id": f"{'ab'[side]}{row:04}", "text": text} for row, text in enumerate(texts)]


def labelled(matches, non_matches=()):
    pairs = [(*pair, label) for label, each in (("1", matches), ("0", non_matches)) for pair in each]
    return [{"a": f"a{a:04}", "b": f"b{b:04}", "label": label} for a, b, label in pairs] or None


@dataclass(frozen=True)
class World:
    """A document's row is its place among the texts."""

    index: cst_search.Index

    @classmethod
    def of(cls, path, texts, matches, non_matches=(), columns=lambda side, row: {}, **options):
        sources = {
            name: [each | columns(side, row) for row, each in enumerate(records(texts[side], side))]
            for side, name in enumerate("ab")
        }
        return cls(cst_search.build(sources, labelled(matches, non_matches), path=path, topics=2, **options))

    @cached_property
    def pair(self):
        return self.index.searcher.snapshot.model.pairs[0]

    def ranker(self, side=0):
        return self.index.searcher.ranker("ab"[side])

    def hits(self, rows, k=10, side=0):
        ranker = self.ranker(side)
        return ranker.rank(ranker.by_id(np.asarray(rows, np.int32)), k)

    def accuracy(self, rows, partners=None, side=0):
        return np.mean(self.hits(rows, side=side).rows[:, 0] == (rows if partners is None else partners))
