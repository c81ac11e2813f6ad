"""The evidence for each pair of a mention and a candidate. Each signal spans a few units at most."""

import numpy as np
from cst_core.search.vectors import Vectors, pair_scores
from cst_indexer.scoring import Scorer

from cst_core.arrays import Floats, Ints, Sparse
from cst_core.linalg import unit_rows
from cst_core.sparse import strongest, unit_length, unit_sum, with_values
from cst_indexer.model import Embedding
from cst_indexer.words.splitting import Words
from cst_query.linking.candidates import Candidates, Questions
from cst_query.linking.knowledge import Knowledge
from cst_query.linking.mentions import Passage
from cst_query.linking.terms import as_words, cells, columns_of, hashed, phrases, presence, wholes

Signals = dict[str, np.ndarray]

_WINDOW = 50  # characters on each side
_OPENING = 200  # characters
_NEIGHBOUR = 30  # characters that hold the next word
_NAME_WORDS = 4  # the longest name that is looked for in a context
_COMPANY = 20  # entities
_SCORE_UNIT = 5  # of the combined score, a logit over a whole source


def signals_of(knowledge: Knowledge, questions: Questions, candidates: Candidates) -> Signals:
    """Each is [pairs]."""
    return (
        _standing(knowledge, candidates)
        | _matching(knowledge, questions, candidates)
        | _wording(knowledge, questions, candidates)
        | _company(knowledge, questions, candidates)
        | {"neighbours": _neighbours(knowledge, questions, candidates)}
    )


def text_scores(scorer: Scorer, texts: Embedding, candidates: Candidates) -> Floats:
    """The index's own score of each mention's text with its candidates, [pairs]."""
    pairs = candidates.mentions, candidates.entities
    return pair_scores(scorer.by_text(texts), scorer.targets, *pairs) + scorer.offset


def _standing(knowledge: Knowledge, candidates: Candidates) -> Signals:
    """What holds in any context. In a softmax, log(1 + 2n) is the smoothed share (n + ½) / Σ(n + ½)."""
    listings = candidates.listings
    return {
        **listings,
        "alias": np.maximum(listings["alias"], listings["commonness"] > 0),  # an anchor is an alias too
        "alias, loosely": np.maximum(listings["alias, loosely"], listings["commonness, loosely"] > 0),
        "commonness": np.log1p(2 * listings["commonness"]),
        "commonness, loosely": np.log1p(2 * listings["commonness, loosely"]),
        "similar name": listings["similar name"] ** 3,  # half alike is mostly chance
        "in-links": np.log1p(knowledge.in_links[candidates.entities]),
        "length": np.log(0.05 + knowledge.lengths[candidates.entities] / 1000),
    }


def _matching(knowledge: Knowledge, questions: Questions, candidates: Candidates) -> Signals:
    """The index's scores of the name, the words around it and the whole context."""
    name = knowledge.embed(questions.names)
    window = knowledge.embed([passage.around(_WINDOW) for passage in questions.passages])
    context = knowledge.embed(questions.contexts)
    return {
        "name score": text_scores(knowledge.scorer, name, candidates) / _SCORE_UNIT,
        "window score": text_scores(knowledge.scorer, window, candidates) / _SCORE_UNIT,
        "context score": text_scores(knowledge.scorer, context, candidates) / _SCORE_UNIT,
        "context topics": text_scores(knowledge.topics, context, candidates),
    }


def _wording(knowledge: Knowledge, questions: Questions, candidates: Candidates) -> Signals:
    """How much of a title, in either source, the name and the context spell out."""
    entities = knowledge.entities
    distinct, places = np.unique(candidates.entities, return_inverse=True)
    partners = entities.partners[distinct]
    openings = knowledge.beginnings(partners, _OPENING)
    titles = [
        unit_sum(knowledge.weigh(each, longest=1))
        for each in (entities.target.values("title", distinct), knowledge.beginnings(partners, 0))
    ]
    name = presence(hashed(phrases(questions.names, 1)))
    context = presence(hashed(phrases(questions.surroundings, 1)))

    def covered(words: Sparse) -> Floats:
        return np.maximum(*(_dots(words, each, candidates.mentions, places) for each in titles))

    named = _dots(knowledge.weigh(questions.names), knowledge.weigh(openings), candidates.mentions, places)
    return {
        "title in name": covered(name),
        "title in context": covered(context - context * name),
        "name in opening": np.sqrt(named),
    }


def _company(knowledge: Knowledge, questions: Questions, candidates: Candidates) -> Signals:
    """How well a candidate goes with the other entities that the context names."""
    company, pairs = _entities_named(knowledge, questions), (candidates.mentions, candidates.entities)
    topics = knowledge.topics.targets
    theirs = Vectors({name: unit_rows(company @ block) for name, block in topics.dense.items()})
    return {
        "company's topics": pair_scores(theirs, topics, *pairs),
        "company's links": cells(company @ knowledge.entities.target.citations, *pairs),
        "company's categories": _dots(company @ knowledge.categories, knowledge.categories, *pairs),
    }


def _entities_named(knowledge: Knowledge, questions: Questions) -> Sparse:
    """[mentions, entities] in unit rows. Rare names count most, as a common word is seldom meant as one."""
    said, own = phrases(questions.surroundings, _NAME_WORDS), wholes(as_words(questions.names))

    def named(signal: str) -> Sparse:
        register = knowledge.names.registers[signal]
        found = presence(said.over(register.keys))
        found -= found * own.over(register.keys)
        rarity = knowledge.rarity[columns_of(register.keys[found.indices])]
        return with_values(found, rarity**2) @ register.shares

    return unit_length(strongest((named("alias, loosely") + named("title, loosely"))[:, :-1], _COMPANY))


def _neighbours(knowledge: Knowledge, questions: Questions, candidates: Candidates) -> np.ndarray:
    """Whether the words and marks right beside the name also stood beside the candidate's anchors."""
    held_out = None if questions.held_out is None else questions.held_out[candidates.mentions]
    pairs, rows = knowledge.anchors.examples_of(candidates.entities, held_out)
    distinct, places = np.unique(rows, return_inverse=True)
    examples = _frames(knowledge.anchors.mentions.passages(distinct))
    likeness = _dots(_frames(questions.passages), examples, candidates.mentions[pairs], places)
    totals, counts = (np.bincount(pairs, weights, len(candidates)) for weights in (likeness, None))
    return np.sqrt(totals / (counts + 1))


def _frames(passages: list[Passage]) -> Sparse:
    """Unit rows of the word and the character on each side of each name."""
    befores = [passage.before[-_NEIGHBOUR:].rstrip() for passage in passages]
    afters = [passage.after[:_NEIGHBOUR].lstrip() for passage in passages]
    sides = (
        [f"<{text[-1:]}" for text in befores],
        [f">{text[:1]}" for text in afters],
        [f"< {words[:-1].rpartition(' ')[2]}" for words in Words.of(befores).texts()],
        [f"> {words.partition(' ')[0]}" for words in Words.of(afters).texts()],
    )
    return unit_length(sum(hashed(wholes(side)) for side in sides))


def _dots(first: Sparse, second: Sparse, first_rows: Ints, second_rows: Ints) -> Floats:
    return pair_scores(Vectors(sparse={"": first}), Vectors(sparse={"": second}), first_rows, second_rows)
