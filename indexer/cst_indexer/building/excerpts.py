"""Pieces of a document: its sentences, and what people might type to find it."""

import re
from collections.abc import Iterator
from itertools import islice
from random import Random

_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S)){8,500}")
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u9fff]+\s*"
)  # near enough to cut by
_READ, _LONGEST_HEADING = 1500, 120  # characters
_PHRASES_PER_TITLE = 0.4  # a few typed words are more often a name than a piece of a sentence


def sentences_of(text: str, most: int) -> list[str]:
    return [found[0] for found in islice(_SENTENCE.finditer(text), most)]


def typed_queries(title: str, text: str, random: Random) -> Iterator[str]:
    """People type what a document is about, and that mostly stands near its beginning."""
    heading, line_break, rest = text[:_READ].partition("\n")
    if not title and line_break and len(heading) <= _LONGEST_HEADING:
        title, text = heading.strip(), rest
    if title:
        yield title
    if not (sentences := _SENTENCE.findall(text[:_READ])):
        return
    words = _WORD.findall(random.choice(sentences))
    yield _excerpt(words, random.randint(7, 20), random)
    if not title or random.random() < _PHRASES_PER_TITLE:
        yield _excerpt(_WORD.findall(sentences[0]), random.randint(2, 5), random)


def _excerpt(words: list[str], count: int, random: Random) -> str:
    start = random.randint(0, max(len(words) - count, 0))
    return "".join(words[start : start + count]).strip()
