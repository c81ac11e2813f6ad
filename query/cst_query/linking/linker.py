"""From mentions, or from raw text, to the documents that the names stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from cst_core.workers import Workers, blocks
from cst_indexer.errors import InputError
from cst_indexer.reading import Data
from cst_query.linking.features import Candidates
from cst_query.linking.knowledge_base import KnowledgeBase
from cst_query.linking.links import RUNNERS_UP, Candidate, Link, Reason
from cst_query.linking.mentions import Mentions, Passage, UnmarkedTexts
from cst_query.linking.model import IndexModel
from cst_query.linking.spotting import MIN_LINK_PROBABILITY, Spotter
from cst_query.linking.weights import WHETHER, WHICH, Evidence, Weights, examples_from_anchors
from cst_query.search.options import Score
from cst_query.search.searcher import Searcher

_BATCH, _TEXTS_BATCH = 1_024, 64
_SPOTTED_REACH = 300  # characters of context on each side
_DECIMALS = 4


@dataclass(frozen=True)
class Linker:
    """Any number of threads may share one."""

    base: KnowledgeBase
    spotter: Spotter
    weights: Weights | None  # None to rank by a topic model's score alone
    score: Score
    workers: Workers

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
        base = KnowledgeBase.of(IndexModel(searcher, source, target, score), aliases, anchors)
        spotter, weights = Spotter(base), None
        if score == "combined":
            weights = Weights.default().fitted(examples_from_anchors(base, spotter, searcher.workers))
        return cls(base, spotter, weights, score, searcher.workers)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.base.notes

    def __call__(
        self, mention: str, context: str = "", start: int | None = None, *, explain: bool = False
    ) -> Link:
        """Link one name. `start` says where it stands, if the context holds it more than once."""
        return next(self.link(Mentions.one(mention, context, start), explain))

    def find(
        self, text: str, *, explain: bool = False, min_link_probability: float | None = None
    ) -> list[Link]:
        """Find the names in a text, and link them."""
        return [*self.link(UnmarkedTexts.one(text), explain, min_link_probability)]

    def link(
        self,
        asked: Mentions | UnmarkedTexts,
        explain: bool = False,
        min_link_probability: float | None = None,
    ) -> Iterator[Link]:
        """A link for each mention, or for each name in the texts that has an entity."""
        least = MIN_LINK_PROBABILITY if min_link_probability is None else min_link_probability
        if not 0 <= least <= 1:
            raise InputError(f"A probability lies between 0 and 1, and {least} does not.")

        def link(block: slice) -> list[Link]:
            ids = [id or "" for id in asked.ids[block].to_pylist()]
            if isinstance(asked, UnmarkedTexts):
                texts = zip(ids, asked.texts[block].to_pylist(), strict=True)
                return [*self._find(texts, explain, least)]
            return [*self._link(ids, asked.passages(np.arange(block.start, block.stop)), explain)]

        parts = blocks(len(asked.ids), _TEXTS_BATCH if isinstance(asked, UnmarkedTexts) else _BATCH)
        return chain.from_iterable(self.workers.stream(link, parts, "Linking"))

    def _find(self, texts: Iterable[tuple[str, str]], explain: bool, least: float) -> Iterator[Link]:
        found = ((id, text, spot) for id, text in texts for spot in self.spotter.spot(text, least))
        while batch := [*islice(found, _BATCH)]:
            passages = [Passage.at(text, spot.start, spot.end, _SPOTTED_REACH) for _, text, spot in batch]
            links = self._link([id for id, _, _ in batch], passages, explain)
            for link, (_, _, (start, end, often)) in zip(links, batch, strict=True):
                if link.entity is not None:
                    yield replace(link, start=start, end=end, link_probability=_shown(often))

    def _link(self, ids: list[str], passages: list[Passage], explain: bool) -> Iterator[Link]:
        candidates, model = Candidates.of(self.base, passages), self.base.entities.model
        if self.weights:
            evidence = Evidence.of(self.base, self.spotter, candidates)
            which = [*zip(WHICH, self.weights.which, strict=True)]
            whether = evidence.summary(self.weights.which)
            features, probabilities = evidence.features, self.weights.probabilities(evidence)
            scores = np.where(evidence.offered, features @ self.weights.which, -np.inf)
            nil = np.maximum(1 - probabilities.sum(axis=1), 0)
        else:  # the candidate whose article is nearest to the context wins, however far it is
            closest = candidates.by_mention(np.where(candidates.closest(), candidates.entities, -1), -1)
            scores, probabilities = model.judge([passage.around() for passage in passages], closest)
            which, features = [(f"{self.score} score", 1.0)], scores[:, :, None]
            nil = np.full(len(ids), np.nan)
        entities = candidates.by_mention(candidates.entities, -1)
        for number, order in enumerate(np.argsort(-scores, axis=1, kind="stable")[:, : RUNNERS_UP + 1]):
            ranking = order[scores[number, order] > -np.inf]
            labels = (model.target.values(column, entities[number, ranking]) for column in ("id", "title"))
            best = [*map(Candidate, *labels, map(_shown, probabilities[number, ranking]))]
            reasons = []
            if explain and len(best) > 1:
                for (name, weight), value, rival in zip(
                    which, *features[number, ranking[:2]].tolist(), strict=True
                ):
                    reasons.append(Reason("which", name, value, rival, float(weight * (value - rival))))
            if explain and best and self.weights:
                for name, weight, value in zip(WHETHER, self.weights.whether, whether[number], strict=True):
                    reasons.append(Reason("whether", name, float(value), None, float(weight * value)))
            yield _answer(ids[number], passages[number].name, best, _shown(nil[number]), reasons)


def _answer(id: str, name: str, best: list[Candidate], nil: float | None, reasons: list[Reason]) -> Link:
    """Doubt between candidates is no reason for "no entity": it has to be likelier than all together."""
    reasons.sort(key=lambda each: (each.question != "which", -abs(each.contribution)))
    told = tuple(each for each in reasons if each.contribution)
    if not best or (nil or 0) > 0.5:
        return Link(id, name, None, "", nil, tuple(best[:RUNNERS_UP]), told)
    return Link(id, name, best[0].entity, best[0].title, best[0].probability, tuple(best[1:]), told)


def _shown(probability: float) -> float | None:
    return None if np.isnan(probability) else round(float(probability), _DECIMALS)
