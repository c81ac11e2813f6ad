"""v(e, d): how much a record is about each of its words, or subwords."""

from collections.abc import Mapping

import numpy as np

from cst_core.arrays import Floats, Sparse
from cst_core.corpus import WORDS
from cst_core.ranking import records as views
from cst_core.sparse import first_columns, strongest, unit_length, with_values

RARITY = 0.3
"""The power of the IDF in a vector. P(f) says the rest."""

PROMINENCE = {WORDS: (views.LEAD, 0.5), views.SUBWORDS: (views.TITLE_SUBWORDS, 2.0)}
"""Per view: another view, of the title or the opening, that adds to it, and how much."""

_MOST_TERMS = 4000


def text_vectors(counts: Mapping[str, Sparse], view: str, rarity: Floats) -> Sparse:
    """Of unit length, with more for the title and the opening."""
    prominent, weight = PROMINENCE[view]
    terms, lead = counts[view], counts[prominent]
    values = with_values(terms, 1 + np.log(terms.data)) + with_values(lead, weight * lead.data)
    return unit_length(strongest(_rarer(values, rarity), _MOST_TERMS))


def line_vectors(counts: Sparse, rarity: Floats) -> Sparse:
    """The same for titles and sentences, which have no opening."""
    return unit_length(_rarer(counts, rarity))


def known_terms(vectors: Sparse, width: int) -> Sparse:
    """Without the terms that the sample lacks. Their one column, the last, stays and is empty."""
    known = first_columns(vectors, width - 1)
    known.resize(known.shape[0], width)
    return known


def _rarer(values: Sparse, rarity: Floats) -> Sparse:
    return with_values(values, values.data * rarity.take(values.indices, mode="clip") ** RARITY)
