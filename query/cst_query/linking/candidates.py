"""The entities that each mention may stand for."""

from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints, Mask, Sparse
from cst_core.sparse import entry_rows, matrix_of, strongest, with_values
from cst_core.workers import ONE_THREAD
from cst_query.linking.knowledge import Knowledge
from cst_query.linking.mentions import Passage
from cst_query.linking.terms import cells

BATCH = 1_024  # mentions

_MOST_CANDIDATES = 100
_SEARCHED = 5


@dataclass(frozen=True)
class Questions:
    """A batch of mentions."""

    passages: list[Passage]
    held_out: Ints | None = None  # the anchors that they are, if they are asked for practice
    hidden: Sparse | None = None  # meanings that each must do without, as if the index lacked them

    def __len__(self) -> int:
        return len(self.passages)

    @property
    def names(self) -> list[str]:
        return [passage.name for passage in self.passages]

    @property
    def contexts(self) -> list[str]:
        return [passage.around() for passage in self.passages]

    @property
    def surroundings(self) -> list[str]:
        return [f"{passage.before} {passage.after}" for passage in self.passages]


@dataclass(frozen=True)
class Candidates:
    """Pairs of a mention and an entity, sorted by both."""

    mentions: Ints  # [pairs]: positions in the batch
    entities: Ints  # [pairs]
    listings: dict[str, np.ndarray]  # per signal, [pairs]: how often it gives the name this meaning
    strays: dict[str, np.ndarray]  # per signal, [mentions]: how often it leads the name nowhere

    @classmethod
    def of(cls, knowledge: Knowledge, questions: Questions) -> "Candidates":
        names = questions.names
        found = knowledge.names.look_up(names) | knowledge.anchors.look_up(names, questions.held_out)
        listed = _visible(sum(found.values()), questions)
        unseen = np.flatnonzero((np.diff(listed.indptr) == 0) & np.array([*map(bool, names)]))
        found["similar name"], searched = _guesses(knowledge, names, unseen)
        listed += _visible(found["similar name"] + searched, questions)
        listed.sort_indices()
        chosen = strongest(listed, _MOST_CANDIDATES)
        mentions, entities = entry_rows(chosen), chosen.indices
        return cls(
            mentions,
            entities,
            {signal: cells(counts, mentions, entities) for signal, counts in found.items()},
            {signal: counts[:, [-1]].toarray().ravel() for signal, counts in found.items()},
        )

    def __len__(self) -> int:
        return len(self.mentions)

    def closest(self) -> Mask:
        """[pairs]: those that list the name just as it is written, or all of a mention's if none does."""
        exact = sum(self.listings[signal] for signal in ("alias", "title, unqualified", "commonness")) > 0
        return np.asarray(exact | ~np.isin(self.mentions, self.mentions[exact]))

    def by_mention(self, values: np.ndarray, padding: float) -> np.ndarray:
        """[pairs, ...] laid out as [mentions, candidates, ...]."""
        counts = np.bincount(self.mentions, minlength=len(self.strays["title"]))
        table = np.full((len(counts), counts.max(initial=1), *values.shape[1:]), padding, values.dtype)
        table[np.arange(table.shape[1]) < counts[:, None]] = values
        return table


def _visible(meanings: Sparse, questions: Questions) -> Sparse:
    """Without `nowhere` and what is hidden."""
    kept = with_values(meanings, meanings.data * (meanings.indices < meanings.shape[1] - 1)).copy()
    if questions.hidden is not None:
        kept -= kept * (questions.hidden > 0)
    kept.eliminate_zeros()
    return kept


def _guesses(knowledge: Knowledge, names: list[str], unseen: Ints) -> tuple[Sparse, Sparse]:
    """Meanings for the unseen among the names: by spelling, and by a search."""
    if not len(unseen):
        nothing = knowledge.entities.meanings(np.full(len(names), -1))
        return nothing, nothing
    spread = matrix_of(unseen, np.arange(len(unseen)), np.ones(len(unseen)), (len(names), len(unseen)))
    asked = [names[mention] for mention in unseen]
    return spread @ knowledge.names.spelt_like(asked), spread @ _searched(knowledge, asked)


def _searched(knowledge: Knowledge, names: list[str]) -> Sparse:
    """Each name's hits as a typed text: the combined score finds them by lexicon, spelling and sound."""
    scorer = knowledge.scorer
    queries, count = scorer.by_text(knowledge.embed(names)), min(_SEARCHED, len(scorer.target))
    top = knowledge.searcher.store.top(scorer, queries, count, (), ONE_THREAD)
    asking, places = np.nonzero((top.rows >= 0) & (top.scores > 0))
    shape = len(names), len(knowledge.entities) + 1
    return matrix_of(asking, top.rows[asking, places], np.ones(len(asking)), shape)
