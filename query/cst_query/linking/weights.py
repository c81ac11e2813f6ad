"""Two questions, each with its weights: which candidate is meant, and whether any is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import expit, softmax

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.logistic import fit_logistic, fit_softmax
from cst_core.workers import Workers
from cst_indexer.arrow import to_numpy
from cst_query.linking.features import Candidates, Edit, nil_features, pair_features
from cst_query.linking.knowledge_base import Anchors, KnowledgeBase
from cst_query.linking.mentions import Passage
from cst_query.linking.spotting import Spotter

DEFAULTS = Path(__file__).with_name("weights.json")
"""Written by `python -m benchmarks.linker_weights`."""

# How far anchors are expected to move each weight from its default.
WHICH = {
    **dict.fromkeys(("commonness", "anchors", "in-links"), 0.5),
    **dict.fromkeys(("listed exactly", "title", "title, unqualified"), 0.7),
    **dict.fromkeys(("name score", "window cosine", "context cosine"), 0.5),
    **dict.fromkeys(("citers' cosine", "citers' likelihood"), 0.5),
    **dict.fromkeys(("title in name", "title in context", "neighbours", "neighbours, by pattern"), 1.0),
    **dict.fromkeys(("alias", "listed", "similar name", "search", "search share"), 1.5),
    **dict.fromkeys(("cited by context", "cited with context", "shared categories"), 1.5),
}
WHETHER = {
    **dict.fromkeys(("anchors", "window cosine", "citers' cosine", "citers' likelihood"), 0.3),
    **dict.fromkeys(("commonness", "neighbours, by pattern"), 0.5),
    **dict.fromkeys(("similar name", "search", "neighbours", "cited by context"), 0.5),
    **dict.fromkeys(("NIL anchors", "NIL aliases", "NIL titles"), 0.5),
    # Anchors may all be of ambiguous names, and must not teach that a plain title means nothing.
    **dict.fromkeys(("bias", "listed", "listed exactly", "title"), 0.02),
}

_MOST_ASKED, _FOLDS, _LARGEST_FOLD = 3_000, 8, 1_500
_LEAST_NIL = 0.1  # the share of mentions taken to have no entity, unless more of the anchors have none
_UNLISTED, _MISSPELT = 0.3, 0.1


@dataclass(frozen=True)
class Evidence:
    features: np.ndarray  # [mentions, candidates, WHICH]
    offered: Mask  # [mentions, candidates]: false for padding
    nil: dict[str, np.ndarray]  # each [mentions]

    @classmethod
    def of(cls, base: KnowledgeBase, spotter: Spotter, candidates: Candidates) -> "Evidence":
        features = pair_features(base, spotter, candidates)
        table = candidates.by_mention(np.column_stack([features[name] for name in WHICH]), 0)
        offered = candidates.by_mention(np.ones(len(candidates.entities), bool), False)
        return cls(table, offered, nil_features(candidates))

    def shares(self, which: np.ndarray) -> np.ndarray:
        """[mentions, candidates]: each candidate's probability, given that one of them is meant."""
        return softmax(np.where(self.offered, self.features @ which, -1e30), axis=1) * self.offered

    def summary(self, which: np.ndarray) -> np.ndarray:
        """[mentions, WHETHER]: the features of the candidate that is probably meant, and those of NIL."""
        expected = dict(zip(WHICH, np.einsum("mc,mcf->fm", self.shares(which), self.features), strict=True))
        features = {"bias": np.ones(len(self.offered))} | expected | self.nil
        return np.column_stack([features[name] for name in WHETHER])


Examples = tuple[Evidence, Mask]
"""With the right candidates, [mentions, candidates]. Some mentions have none."""


@dataclass(frozen=True)
class Weights:
    which: np.ndarray  # of a softmax over a mention's candidates
    whether: np.ndarray  # of the log-odds that one of them is meant

    @classmethod
    def default(cls) -> "Weights":
        stored = json.loads(DEFAULTS.read_bytes())
        questions = ("which", WHICH), ("whether", WHETHER)
        return cls(*(np.array([stored[question][name] for name in names]) for question, names in questions))

    def fitted(self, examples: Sequence[Examples], least_spread: float = 0) -> "Weights":
        """The most probable weights under a Gaussian prior around these."""
        if not (examples := [each for each in examples if each[0].offered.any()]):
            return self
        parts, rights = zip(*examples, strict=True)
        features, right = _stack([each.features for each in parts]), _stack(rights)
        offered = _stack([each.offered for each in parts])
        asked = offered.any(axis=1)
        spreads = [np.maximum([*each.values()], least_spread) for each in (WHICH, WHETHER)]
        which = fit_softmax(features, np.where(offered, 0, -np.inf), right, (self.which, spreads[0]))
        summary, meant = (
            np.vstack([each.summary(which) for each in parts])[asked],
            np.count_nonzero(right[asked], axis=1) > 0,
        )
        return Weights(which, fit_logistic(summary, meant, (self.whether, spreads[1])))

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        """[mentions, candidates]. What a row lacks of 1 is the probability of no entity."""
        return evidence.shares(self.which) * expit(evidence.summary(self.which) @ self.whether)[:, None]


def examples_from_anchors(base: KnowledgeBase, spotter: Spotter, workers: Workers) -> list[Examples]:
    """Each fold of anchors, linked with the help of the others.

    Editors link only to what exists, under names that thereby are listed. So some anchors are asked again
    with their entity gone, some as if no alias or anchor had their name, and some misspelt.
    """
    anchors = base.anchors

    def fold_examples(fold: Ints) -> list[Examples]:
        others = np.setdiff1d(anchors.rows, fold)
        rest = replace(base, anchors=Anchors(base.entities, anchors.mentions, anchors.meanings, others))

        def ask(share: float, *edit: Edit, misspelt: bool = False) -> Examples:
            rows = fold[: ceil(share * len(fold))]
            passages = [_misspelt(each) if misspelt else each for each in anchors.mentions.passages(rows)]
            candidates = Candidates.of(rest, passages, *edit)
            right = candidates.by_mention(candidates.cells(meanings[: len(rows)]) > 0, False)
            return Evidence.of(rest, spotter, candidates), right

        fold = fold[:_LARGEST_FOLD]
        meanings = anchors.meanings[fold]
        examples = [ask(1), ask(_UNLISTED, _unlist), ask(_MISSPELT, misspelt=True)]
        if (gone := (_LEAST_NIL - meanings[:, [-1]].mean()) / (1 - _LEAST_NIL)) > 0:
            examples.append(ask(gone, partial(_remove, meanings.sign())))
        return examples

    folds = workers.map(fold_examples, _folds(base), "Learning from anchors")
    return [each for fold in folds for each in fold]


def _folds(base: KnowledgeBase) -> list[Ints]:
    """Anchors that share a context share a fold."""
    contexts, random = base.anchors.mentions.contexts, np.random.default_rng(0)
    size, groups = len(contexts), to_numpy(contexts.dictionary_encode().indices)
    groups = np.where(to_numpy(pc.binary_length(contexts)) == 0, size + np.arange(size), groups)
    count = max(_FOLDS, size // _LARGEST_FOLD)
    numbers = random.permutation(2 * size)[groups] % count
    wanted = range(min(count, round(count * _MOST_ASKED / (size or 1)) or 1))
    return [rows for fold in wanted if len(rows := random.permutation(np.flatnonzero(numbers == fold)))]


def _misspelt(passage: Passage) -> Passage:
    name, middle = passage.name, len(passage.name) // 2
    return passage._replace(name=name[:middle] + name[middle + 1 :]) if middle > 2 else passage


def _unlist(listing: str, meanings: Sparse) -> Sparse:
    if listing == "similar alias":
        return meanings - meanings * (meanings > 0.999)
    return 0 * meanings if listing.startswith(("alias", "commonness")) else meanings


def _remove(entities: Sparse, listing: str, meanings: Sparse) -> Sparse:
    """Each name loses its entity. Every third keeps those listings, which then mean NIL."""
    lost = (meanings * entities[: meanings.shape[0]])[:, :-1]
    traces = lost.sum(axis=1) * (np.arange(lost.shape[0]) % 3 == 2)
    return meanings + sparse.hstack([-lost, sparse.csr_array(traces[:, None])], "csr", np.float32)


def _stack(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Tables of [mentions, candidates, ...], padded with zeros to the widest."""
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [np.pad(table, [(0, 0), (0, width - table.shape[1]), (0, 0)][: table.ndim]) for table in tables]
    )
