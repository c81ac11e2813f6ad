"""An explanation, made ready to be drawn as document – topics – document."""

from collections.abc import Mapping
from dataclasses import dataclass

from cst_indexer.sources.source import Source
from cst_query.explaining import Explainer, Explanation, WordMatch
from cst_query.report.marking import Fragment, marked

_TITLE_LENGTH = 200
_TEXT_LENGTH = 520
_COLOURS = 8  # the tints of shared.css
_FAINT = 0.05  # of the strongest word pair's weight: weaker pairs are mostly chance


@dataclass(frozen=True)
class Excerpt:
    """What is shown of a document, or of a typed text."""

    source: str
    id: str | None
    title: list[Fragment]
    text: list[Fragment]

    @classmethod
    def of(
        cls, source: Source, id: str, phrases: Mapping[str, int] | None = None, length: int = _TEXT_LENGTH
    ) -> "Excerpt":
        rows, phrases = [source.row_of(id)], phrases or {}
        (title,), (text,) = source.values("title", rows), source.values("text", rows)
        return cls(source.name, id, marked(title, phrases, _TITLE_LENGTH), marked(text, phrases, length))


@dataclass(frozen=True)
class Pair:
    explanation: Explanation
    query: Excerpt
    target: Excerpt
    words: list[tuple[WordMatch, int | None]]  # each with the number that marks it in the excerpts, if any

    @classmethod
    def of(cls, explainer: Explainer, document: str | None, text: str | None, target: str) -> "Pair":
        explanation, ranker = explainer.explain(document, text, target), explainer.ranker
        least = _FAINT * max((match.contribution for match in explanation.words), default=0)
        ours, theirs, words = _numbered([match for match in explanation.words if match.contribution >= least])
        query = (
            Excerpt.of(ranker.source, explanation.query, ours)
            if text is None
            else Excerpt(ranker.source.name, None, [], marked(text, ours, _TEXT_LENGTH))
        )
        return cls(explanation, query, Excerpt.of(ranker.target, target, theirs), words)


def _numbered(
    matches: list[WordMatch],
) -> tuple[dict[str, int], dict[str, int], list[tuple[WordMatch, int | None]]]:
    """Each side's marked words, and the pairs. A number stands for one pair: a word's strongest."""
    ours: dict[str, int] = {}
    theirs: dict[str, int] = {}
    pairs: list[tuple[WordMatch, int | None]] = []
    for match in matches:
        if match.query_word in ours or match.target_word in theirs or len(ours) == _COLOURS:
            pairs.append((match, None))
        else:
            ours[match.query_word] = theirs[match.target_word] = number = len(ours)
            pairs.append((match, number))
    return ours, theirs, pairs
