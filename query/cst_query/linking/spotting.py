"""Finding the names in a text."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from icu4py.breakers import WordBreaker

from cst_query.linking.knowledge_base import KnowledgeBase

MIN_LINK_PROBABILITY = 0.02

_DOCUMENTS = 3_000  # in which names are counted
_CONTEXTS = 10_000  # of anchors, likewise
_COMMON = 0.01  # the share of documents at which a name is half as likely a link as a rare one

# Korean writes the plural, particles and the copula on to the noun.
_KOREAN_ENDING = re.compile(
    "들?(?:에서|에게|한테|께서|으?로[서써]?|부터|까지|처럼|보다|마다|조차|마저|밖에|만큼|이?랑|이?나|이?라[고는]?|이?란"
    "|이?며|이?고|이?다|이자|이었[다고던]|였[다고던]|입니다|[이가은는을를의에와과도만인]){0,3}"
)
_HANGUL = re.compile("[가-힣]{2,20}")


class Spot(NamedTuple):
    start: int
    end: int
    link_probability: float


class Spotter:
    def __init__(self, base: KnowledgeBase) -> None:
        self._base = base
        self._names = sorted({_fold(name).strip() for each in base.names for name in {*each.names}} - {""})

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of every name that stands as whole words, in any case. They may overlap."""
        segments = [*chain.from_iterable(map(_pieces, WordBreaker(text, "und")))]
        offsets, names = [0, *accumulate(length for length, _, _ in segments)], self._names
        for first, (_, run, opens) in enumerate(segments):
            last, place = first + 1, 0
            while opens and (place := bisect_left(names, run, place)) < len(names):
                if names[place] == run:
                    yield offsets[first], offsets[last]
                if last == len(segments) or not names[place].startswith(run):
                    break
                run, last = run + segments[last][1], last + 1

    def spot(self, text: str, least: float) -> list[Spot]:
        """The names that are links at least so often, in order. Of overlapping ones the longest is kept."""
        spots = (Spot(*span, self.link_probability(text[slice(*span)])) for span in self.occurrences(text))
        taken, kept = bytearray(len(text)), []
        for spot in sorted(spots, key=lambda spot: (spot.start - spot.end, -spot.link_probability)):
            if spot.link_probability >= least and not any(taken[spot.start : spot.end]):
                taken[spot.start : spot.end] = b"\1" * (spot.end - spot.start)
                kept.append(spot)
        return sorted(kept)

    def link_probability(self, name: str) -> float:
        """Of the texts that show their links and hold the name as it is written, the share that link it.

        The prior, worth one text, is low for a common name and for one word in lower case.
        """
        shares, held, linked = self._counts
        prior = (0.1 if name.islower() and name.isalpha() else 0.5) / (1 + shares.get(name, 0) / _COMMON)
        return (linked[name] + prior) / (held[name] + 1)

    @cached_property
    def _counts(self) -> tuple[dict[str, float], Counter[str], Counter[str]]:
        """Each name's share of the documents, and the numbers of texts that hold it and that link it."""
        entities, anchors = self._base.entities, self._base.anchors
        rows, texts = entities.sample(_DOCUMENTS)
        found = [*map(self.names_in, texts)]
        # In a few documents, every name would seem common.
        shares = {name: count / (len(rows) + 1 / _COMMON) for name, count in Counter(chain(*found)).items()}
        held, linked = Counter[str](), Counter[str]()
        cited = (entities.source.citations[rows] @ entities.carried)[:, :-1]
        if pairs := [(row, name) for row in np.flatnonzero(np.diff(cited.indptr)) for name in found[row]]:
            documents, names = map(list, zip(*pairs, strict=True))
            cites = (cited[documents] * self._base.meanings(names)).sum(axis=1) > 0
            held.update(names)
            linked.update(name for name, link in zip(names, cites, strict=True) if link)
        for passage in anchors.mentions.passages(anchors.rows[:: len(anchors.rows) // _CONTEXTS + 1]):
            held.update(self.names_in(passage.around()) | {passage.name})
            linked[passage.name] += 1
        return shares, held, linked

    def names_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in self.occurrences(text)}


def _fold(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


@lru_cache(maxsize=2**16)
def _pieces(word: str) -> tuple[tuple[int, str, bool], ...]:
    """A word cut wherever a name may end: each piece's length, its folded form, and whether one may start."""
    if not _HANGUL.fullmatch(_fold(word)):
        pieces = filter(None, re.split("(['’]|[\u1100-\u11ff]+)", word))
        return tuple((len(piece), _fold(piece), not piece.isspace()) for piece in pieces)
    cuts = [0, *(cut for cut in range(1, len(word) + 1) if _KOREAN_ENDING.fullmatch(_fold(word[cut:])))]
    return tuple((end - start, _fold(word[start:end]), not start) for start, end in pairwise(cuts))
