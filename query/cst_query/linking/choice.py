"""Two questions, each with its weights: which candidate is meant, and whether any is."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Mask
from cst_core.logistic import fit_softmax
from cst_query.linking.candidates import Candidates
from cst_query.linking.signals import Signals

# Each default weight, and how far anchors are expected to move it. The defaults are one pooled fit to the
# benchmarks' training mentions, but for the categories' weight: those data have none.
WHICH = {
    "alias": (1.95, 0.7),
    "alias, loosely": (0.4, 0.7),
    "title": (0.45, 0.7),
    "title, unqualified": (0.45, 0.7),
    "title, loosely": (0.0, 0.7),
    "commonness": (0.4, 0.5),
    "commonness, loosely": (0.05, 0.5),
    "similar name": (6.4, 1.5),
    "in-links": (0.65, 0.5),
    "length": (0.15, 0.5),
    "name score": (0.35, 0.7),
    "window score": (0.6, 0.7),
    "context score": (0.4, 0.7),
    "context topics": (1.5, 1.5),
    "title in name": (0.15, 1.0),
    "title in context": (0.55, 1.5),
    "name in opening": (1.15, 1.5),
    "company's topics": (1.8, 1.5),
    "company's links": (1.05, 1.0),
    "company's categories": (1.0, 1.0),
    "neighbours": (1.8, 1.5),
}
# By default an alias or a title outweighs the bias, so a listed name needs no context to be linked.
WHETHER = {
    "bias": (-1.5, 1.0),
    "alias": (1.5, 0.5),
    "alias, loosely": (0.75, 0.5),
    "title": (0.7, 0.5),
    "title, unqualified": (0.25, 0.5),
    "title, loosely": (1.3, 0.5),
    "commonness": (0.1, 0.3),
    "similar name": (4.3, 1.0),
    "name score": (0.0, 0.3),
    "window score": (0.0, 0.3),
    "context topics": (2.2, 0.7),
    "name in opening": (1.0, 1.0),
    "company's topics": (0.5, 0.7),
    "company's links": (0.95, 0.5),
    "neighbours": (0.5, 0.7),
    "anchors lead nowhere": (-1.6, 0.5),
    "aliases lead nowhere": (-2.8, 0.7),
    "title leads nowhere": (-3.4, 1.0),
}


@dataclass(frozen=True)
class Evidence:
    signals: np.ndarray  # [mentions, candidates, WHICH]
    offered: Mask  # [mentions, candidates]: false for padding
    strays: Signals  # each [mentions]: signs that the name means something that the index lacks

    @classmethod
    def of(cls, candidates: Candidates, signals: Signals) -> "Evidence":
        def total(signal: str) -> np.ndarray:
            return candidates.by_mention(candidates.listings[signal], 0).sum(axis=1)

        lost = candidates.strays
        strays = {
            "anchors lead nowhere": np.log1p(2 * lost["commonness"] / (total("commonness") + 1)),
            "aliases lead nowhere": lost["alias"] / (total("alias") + 1),
            "title leads nowhere": lost["title"] / (total("title") + 1),
        }
        table = candidates.by_mention(np.column_stack([signals[signal] for signal in WHICH]), 0)
        return cls(table, candidates.by_mention(np.ones(len(candidates), bool), False), strays)

    def shares(self, which: np.ndarray) -> np.ndarray:
        """[mentions, candidates]: each candidate's probability, given that one of them is meant."""
        logits = np.where(self.offered, self.signals @ which, np.finfo(np.float32).min)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True)) * self.offered
        return odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)

    def clues(self, shares: np.ndarray) -> np.ndarray:
        """[mentions, WHETHER]: the signals of the candidate that is probably meant, and the strays."""
        expected = dict(zip(WHICH, np.einsum("mc,mcs->sm", shares, self.signals), strict=True))
        clues = {"bias": np.ones(len(shares))} | expected | self.strays
        return np.column_stack([clues[clue] for clue in WHETHER])


@dataclass(frozen=True)
class Weights:
    which: np.ndarray  # of a softmax over a mention's candidates
    whether: np.ndarray  # of the log-odds that one of them is meant

    @classmethod
    def default(cls) -> "Weights":
        return cls(_prior(WHICH)[0], _prior(WHETHER)[0])

    @classmethod
    def fit(cls, evidence: Evidence, right: Mask) -> "Weights":
        """From mentions whose right candidates are marked, [mentions, candidates]. Some have none."""
        asked = np.flatnonzero(evidence.offered.any(axis=1))
        if not len(asked):
            return cls.default()
        which = fit_softmax(evidence.signals, np.where(evidence.offered, 0, -np.inf), right, _prior(WHICH))
        clues, meant = evidence.clues(evidence.shares(which))[asked], right[asked].any(axis=1)
        # A logistic is a softmax between yes and a no that scores zero.
        sides, outcomes = np.stack([clues, 0 * clues], axis=1), np.column_stack([meant, ~meant])
        return cls(which, fit_softmax(sides, np.zeros(outcomes.shape), outcomes, _prior(WHETHER), -np.inf))

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        """[mentions, candidates]. What a row lacks of 1 is the probability of no entity."""
        shares = evidence.shares(self.which)
        return shares * np.exp(-np.logaddexp(0, -evidence.clues(shares) @ self.whether))[:, None]


def _prior(table: dict[str, tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    means, spreads = np.array([*table.values()]).T
    return means, spreads
