"""A batch's candidates, ranked by the learned weights or by one topic model alone."""

from dataclasses import dataclass

import numpy as np
from cst_core.search.vectors import Vectors
from cst_indexer.scoring import Scorer

from cst_query.linking.candidates import Candidates, Questions
from cst_query.linking.choice import WHETHER, WHICH, Evidence, Weights
from cst_query.linking.knowledge import Knowledge
from cst_query.linking.links import Reason
from cst_query.linking.signals import signals_of, text_scores


@dataclass(frozen=True)
class Verdicts:
    scores: np.ndarray  # [mentions, candidates]: -inf where there is no candidate
    probabilities: np.ndarray  # [mentions, candidates]: NaN where the score has none
    no_entity: np.ndarray  # [mentions]: its probability, or NaN
    signals: dict[str, tuple[np.ndarray, float]]  # each one's [mentions, candidates] and weight
    clues: dict[str, tuple[np.ndarray, float]]  # each one's [mentions] and weight

    @classmethod
    def weighed(
        cls, knowledge: Knowledge, weights: Weights, questions: Questions, candidates: Candidates
    ) -> "Verdicts":
        evidence = Evidence.of(candidates, signals_of(knowledge, questions, candidates))
        probabilities = weights.probabilities(evidence)
        signals, clues = np.moveaxis(evidence.signals, 2, 0), evidence.clues(evidence.shares(weights.which)).T
        return cls(
            np.where(evidence.offered, evidence.signals @ weights.which, -np.inf),
            probabilities,
            np.maximum(1 - probabilities.sum(axis=1), 0),
            dict(zip(WHICH, zip(signals, weights.which, strict=True), strict=True)),
            dict(zip(WHETHER, zip(clues, weights.whether, strict=True), strict=True)),
        )

    @classmethod
    def by_topics(
        cls, knowledge: Knowledge, scorer: Scorer, questions: Questions, candidates: Candidates
    ) -> "Verdicts":
        """The candidate whose article is nearest to the context wins, however far it is."""
        scores = text_scores(scorer, knowledge.embed(questions.contexts), candidates)
        table = candidates.by_mention(np.where(candidates.closest(), scores, -np.inf), -np.inf)
        probabilities = scorer.probabilities(Vectors(), table, table[:, :0])
        return cls(
            table, probabilities, np.full(len(table), np.nan), {f"{scorer.score} score": (table, 1)}, {}
        )

    def reasons(self, mention: int, ranking: list[int]) -> tuple[Reason, ...]:
        """`ranking` has the places of the mention's best candidates."""
        which, whether = [], []
        if len(ranking) > 1:
            for signal, (values, weight) in self.signals.items():
                best, rival = values[mention, ranking[:2]].tolist()
                which.append(Reason("which", signal, best, rival, float(weight * (best - rival))))
        if ranking:
            for clue, (values, weight) in self.clues.items():
                value = float(values[mention])
                whether.append(Reason("whether", clue, value, None, float(weight * value)))
        return *_largest_first(which), *_largest_first(whether)


def _largest_first(reasons: list[Reason]) -> list[Reason]:
    return sorted((each for each in reasons if each.contribution), key=lambda each: -abs(each.contribution))
