"""A mention's candidates, and the evidence for each. Every feature spans a few units at most."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse

from cst_core.arrays import Floats, Ints, Mask, Sparse
from cst_core.sparse import matrix_of, strongest, unit_length, unit_sum
from cst_query.linking.knowledge_base import Entities, KnowledgeBase
from cst_query.linking.mentions import Passage
from cst_query.linking.names import as_words, as_written, without_nil, word_sets
from cst_query.linking.spotting import Spotter

Features = dict[str, np.ndarray]
Edit = Callable[[str, Sparse], Sparse]
"""Changes the meanings that a listing gives the names."""

_EXACT = "alias", "commonness", "own title", "title, exactly"
_GUESSES = "similar title", "similar alias", "search"
_MOST_CANDIDATES = 100
_SEARCHED = 5
_WINDOW = 50  # characters on each side
_CITERS = 20
_OTHERS = 20  # entities of a context
_RAREST = 7.0  # the IDF of a name
_SCORE_UNIT, _COSINE_UNIT = 5, 0.25  # a score or a likelihood is a logit over a whole source


@dataclass(frozen=True)
class Candidates:
    """Pairs of a mention and an entity, sorted by both."""

    passages: list[Passage]
    mentions: Ints  # [pairs]: positions in `passages`
    entities: Ints  # [pairs]
    listings: dict[str, Sparse]  # the meanings that each gives the names

    @classmethod
    def of(
        cls, base: KnowledgeBase, passages: list[Passage], edit: Edit = lambda _, same: same
    ) -> "Candidates":
        names, entities = [passage.name for passage in passages], base.entities
        tables = {
            "alias": (base.aliases, as_written),
            "alias, loosely": (base.aliases, as_words),
            "commonness": (base.anchors.names, as_written),
            "commonness, loosely": (base.anchors.names, as_words),
            "own title": (entities.own_titles, as_words),
            "title, exactly": (entities.titles, as_written),
            "title": (entities.titles, as_words),
            "title, unqualified": (entities.bare_titles, as_written),
            "title, loosely": (entities.bare_titles, as_words),
        }
        listings = {key: edit(key, table.look_up(names, form)) for key, (table, form) in tables.items()}
        unlisted = (without_nil(listings.values()).sum(axis=1) == 0) & np.array([*map(bool, names)])
        listings |= {key: edit(key, each) for key, each in _guesses(base, names, unlisted).items()}
        chosen = strongest(without_nil(listings.values()).sorted_indices(), _MOST_CANDIDATES).tocoo()
        return cls(passages, chosen.row, chosen.col, listings)

    def cells(self, matrix: Sparse) -> np.ndarray:
        """[pairs], from [mentions, entities]."""
        return np.asarray(matrix[self.mentions, self.entities]) if len(self.mentions) else np.zeros(0)

    def closest(self) -> Mask:
        """[pairs]: those that list the name just as it is written, or all of a mention's if none does."""
        exact = self.cells(sum(self.listings[each] for each in ("alias", "title, unqualified", "commonness")))
        return np.asarray((exact > 0) | ~np.isin(self.mentions, self.mentions[exact > 0]))

    def by_mention(self, values: np.ndarray, padding: float) -> np.ndarray:
        """[pairs, ...] laid out as [mentions, candidates, ...]."""
        counts = np.bincount(self.mentions, minlength=len(self.passages))
        table = np.full((len(counts), counts.max(initial=1), *values.shape[1:]), padding, values.dtype)
        table[np.arange(table.shape[1]) < counts[:, None]] = values
        return table


def _guesses(base: KnowledgeBase, names: list[str], unlisted: Mask) -> dict[str, Sparse]:
    """Meanings for the unlisted among the names: by spelling, and by a search."""
    entities = base.entities
    if not (asked := [*compress(names, unlisted)]):
        return dict.fromkeys(_GUESSES, sparse.csr_array((len(names), len(entities) + 1), dtype=np.float32))
    hits = entities.model.search(asked, _SEARCHED)
    hits.resize(len(asked), len(entities) + 1)
    found = entities.bare_titles.spelt_like(asked), base.aliases.spelt_like(asked), hits
    spread = sparse.eye_array(len(names), dtype=np.float32, format="csr")[:, unlisted]
    return {kind: spread @ meanings for kind, meanings in zip(_GUESSES, found, strict=True)}


def pair_features(base: KnowledgeBase, spotter: Spotter, candidates: Candidates) -> Features:
    """Each is [pairs]."""
    cues = base.anchors.cue_lifts(candidates.passages, candidates.mentions, candidates.entities)
    return (
        _priors(base, candidates)
        | _scores(base.entities, candidates)
        | _title_words(base.entities, candidates)
        | _coherence(base, spotter, candidates)
        | {"neighbours": cues[:, 0], "neighbours, by pattern": cues[:, 1]}
    )


def nil_features(candidates: Candidates) -> Features:
    """Each is [mentions]: how much of a name's listings means something that the index lacks."""

    def odds(listing: str, most: float = 1) -> np.ndarray:
        meanings = candidates.listings[listing].minimum(most)
        return meanings[:, [-1]].sum(axis=1) / (meanings[:, :-1].sum(axis=1) + 1)

    return {
        "NIL anchors": np.log1p(2 * odds("commonness", np.inf)),
        "NIL aliases": odds("alias"),
        "NIL titles": odds("title"),
    }


def _priors(base: KnowledgeBase, candidates: Candidates) -> Features:
    """What holds in any context. In a softmax, log(1 + 2n) is the smoothed share (n + ½) / Σ(n + ½)."""
    counts = {name: candidates.cells(meanings) for name, meanings in candidates.listings.items()}
    listed = {name: np.minimum(count, 1) for name, count in counts.items()}
    return listed | {
        "listed": np.max([listed[name] for name in listed if name not in _GUESSES], axis=0),
        "listed exactly": np.max([listed[name] for name in _EXACT], axis=0),
        "commonness": np.log1p(2 * counts["commonness"]),
        "similar name": np.maximum(listed["similar title"], listed["similar alias"]) ** 2,
        "search": np.sqrt(listed["search"]),
        "search share": candidates.cells(unit_sum(candidates.listings["search"])),
        "anchors": np.log1p(base.anchors.counts[candidates.entities]),
        "in-links": np.log1p(np.diff(base.entities.cited_by.indptr)[candidates.entities]),
    }


def _scores(entities: Entities, candidates: Candidates) -> Features:
    """How well a candidate, and the targets that cite it, fit the name and the words around it."""
    model, passages = entities.model, candidates.passages
    mentions, rows = candidates.mentions, candidates.entities
    pairs, citers = strongest(entities.cited_by[rows], _CITERS).tocoo().coords
    counts = np.bincount(pairs, minlength=len(rows))

    def citers_mean(scores: Floats) -> np.ndarray:
        """The best citer may be the context's own translation. The candidate itself takes its place."""
        (own, theirs), best = np.split(scores, [len(rows)]), np.full(len(rows), -np.inf)
        np.maximum.at(best, pairs, theirs)
        return (np.bincount(pairs, theirs, len(rows)) - np.where(counts, best, 0) + own) / np.maximum(
            counts, 1
        )

    listed = candidates.by_mention(rows, -1)
    names = model.score([each.name for each in passages], listed)[listed >= 0]
    _, windows = model.compare([each.around(_WINDOW) for each in passages], mentions, rows)
    likelihoods, cosines = model.compare(
        [each.around() for each in passages], np.r_[mentions, mentions[pairs]], np.r_[rows, citers]
    )
    return {
        "name score": names / _SCORE_UNIT,
        "window cosine": windows / _COSINE_UNIT,
        "context cosine": cosines[: len(rows)] / _COSINE_UNIT,
        "citers' cosine": citers_mean(cosines) / _COSINE_UNIT,
        "citers' likelihood": citers_mean(likelihoods) / _SCORE_UNIT,
    }


def _title_words(entities: Entities, candidates: Candidates) -> Features:
    """How much of a title, in either source, the name and the context spell out."""
    titles = [unit_sum(entities.weighted_words(each)) for each in entities.titles_of(candidates.entities)]
    name = word_sets([passage.name for passage in candidates.passages], entities.model.dictionary)
    context = word_sets(
        [f"{passage.before} {passage.after}" for passage in candidates.passages], entities.model.dictionary
    )

    def covered(words: Sparse) -> Floats:
        return np.maximum(*((words[candidates.mentions] * each).sum(axis=1) for each in titles))

    return {"title in name": covered(name), "title in context": covered(context - context * name)}


def _coherence(base: KnowledgeBase, spotter: Spotter, candidates: Candidates) -> Features:
    """How well a candidate goes with the other entities that the context names."""
    entities, others = base.entities, _other_entities(base, spotter, candidates.passages)

    def shared(profiles: Sparse) -> Floats:
        theirs = unit_length(others @ profiles)[candidates.mentions]
        return (theirs * profiles[candidates.entities]).sum(axis=1)

    return {
        "cited by context": candidates.cells(others @ entities.target.citations),
        "cited with context": np.sqrt(shared(entities.cited_by)),
        "shared categories": shared(entities.categories),
    }


def _other_entities(base: KnowledgeBase, spotter: Spotter, passages: list[Passage]) -> Sparse:
    """[mentions, entities] in unit rows. Rare names count most, as a common word is seldom meant as one."""
    found = [
        sorted(spotter.names_in(f"{each.before}\n{each.after}".casefold()) - {each.name.casefold()})
        for each in passages
    ]
    names = [name for each in found for name in each]
    rarity = np.minimum(base.entities.weighted_words(names).sum(axis=1), _RAREST)
    mentions = np.repeat(np.arange(len(found)), [*map(len, found)])
    named = matrix_of(mentions, np.arange(len(names)), rarity**2, (len(found), len(names)))
    return unit_length(strongest((named @ unit_sum(base.meanings(names))).sorted_indices(), _OTHERS))
