"""From mentions to the documents that they stand for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from cst_indexer.scoring import Scorer

from cst_core.workers import blocks
from cst_indexer.reading import Data
from cst_query.linking.candidates import BATCH, Candidates, Questions
from cst_query.linking.choice import Weights
from cst_query.linking.knowledge import Knowledge
from cst_query.linking.links import RUNNERS_UP, Candidate, Link
from cst_query.linking.mentions import Mentions
from cst_query.linking.practice import learn
from cst_query.linking.verdicts import Verdicts
from cst_query.search.options import Score
from cst_query.search.searcher import Searcher

_DECIMALS = 4


@dataclass(frozen=True)
class Linker:
    """Any number of threads may share one."""

    knowledge: Knowledge
    judge: Weights | Scorer

    @classmethod
    def of(
        cls,
        searcher: Searcher,
        source: str,
        target: str | None = None,
        *,
        score: Score = "combined",
        aliases: Data | None = None,
        anchors: Data | None = None,
    ) -> "Linker":
        """Read the aliases and anchors, and learn from them."""
        scorer = searcher.scorer(source, target, score)
        knowledge = Knowledge.of(searcher, source, target, aliases, anchors)
        return cls(knowledge, learn(knowledge) if score == "combined" else scorer)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.knowledge.notes

    def __call__(
        self, mention: str, context: str = "", start: int | None = None, *, explain: bool = False
    ) -> Link:
        """Link one name. `start` says where it stands, if the context holds it more than once."""
        return next(self.link(Mentions.one(mention, context, start), explain))

    def link(self, mentions: Mentions, explain: bool = False) -> Iterator[Link]:
        """One link for each mention, in their order. None depends on the other mentions."""
        batches = self.knowledge.searcher.workers.stream(
            lambda block: self._link(mentions, block, explain), blocks(len(mentions), BATCH), "Linking"
        )
        return (link for batch in batches for link in batch)

    def _link(self, mentions: Mentions, block: slice, explain: bool) -> list[Link]:
        questions = Questions(mentions.passages(np.arange(block.start, block.stop)))
        candidates = Candidates.of(self.knowledge, questions)
        verdicts = self._judge(questions, candidates)
        entities, labels = candidates.by_mention(candidates.entities, -1), self._labels(candidates)
        order = np.argsort(-verdicts.scores, axis=1, kind="stable")[:, : RUNNERS_UP + 1].tolist()
        links = []
        for number, (id, name) in enumerate(
            zip(mentions.ids[block].to_pylist(), questions.names, strict=True)
        ):
            ranking = [place for place in order[number] if verdicts.scores[number, place] > -np.inf]
            best = [
                Candidate(*labels[entities[number, place]], _shown(verdicts.probabilities[number, place]))
                for place in ranking
            ]
            reasons = verdicts.reasons(number, ranking) if explain else ()
            links.append(Link(id or "", name, *_answer(best, _shown(verdicts.no_entity[number])), reasons))
        return links

    def _judge(self, questions: Questions, candidates: Candidates) -> Verdicts:
        if isinstance(self.judge, Weights):
            return Verdicts.weighed(self.knowledge, self.judge, questions, candidates)
        return Verdicts.by_topics(self.knowledge, self.judge, questions, candidates)

    def _labels(self, candidates: Candidates) -> dict[int, tuple[str, str]]:
        """The id and the title of each entity."""
        rows = np.unique(candidates.entities)
        ids, titles = (self.knowledge.entities.target.values(column, rows) for column in ("id", "title"))
        return dict(zip(rows.tolist(), zip(ids, titles, strict=True), strict=True))


def _answer(
    best: list[Candidate], no_entity: float | None
) -> tuple[str | None, str, float | None, tuple[Candidate, ...]]:
    """Doubt between candidates is no reason for "no entity": it has to be likelier than all together."""
    if not best or (no_entity or 0) > 0.5:
        return None, "", no_entity, tuple(best[:RUNNERS_UP])
    return best[0].entity, best[0].title, best[0].probability, tuple(best[1:])


def _shown(probability: float) -> float | None:
    return None if np.isnan(probability) else round(float(probability), _DECIMALS)
