"""`cst translate`: typed text as one ordinary query clause on a user's own fields."""

import re
from collections.abc import Iterator, Sequence

from cst_indexer.errors import InputError
from cst_indexer.limits import MAX_QUERY_CHARACTERS
from cst_indexer.servers.dialects import Json
from cst_indexer.servers.predictions import translations
from cst_indexer.snapshot import Snapshot

MAX_FIELDS = 16
MAX_CLAUSES = 800
"""It leaves a front-end a fifth of a server's 1,024. Each token of a phrase counts, on each field."""

_FIELD = re.compile(r"[^\s^,][^^,]*(\^\d{1,6}(\.\d+)?)?")
# The standard tokenizer keeps `Array.from` and `max_age` whole, so their parts would not find them.
_COMPOUND = re.compile(r"\b\w+(?:[.']\w+)+|\b[^\W_]+(?:_+[^\W_]+)+\b", re.ASCII)
# Analyzers cut Thai, Lao, Burmese, Khmer and CJK within a run of letters, at worst after each one.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"
_TOKEN = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_MOST_COMPOUNDS, _LONGEST_WORD = 5, 100
_LEAST_WEIGHT = 0.03
_OTHER_FIELDS = 0.3  # what they add beside the best one


def translate(
    snapshot: Snapshot,
    source: str,
    target: str | None,
    text: str,
    fields: Sequence[str],
    clauses: int = MAX_CLAUSES,
) -> Json:
    """A document matches if it holds a typed word, or one of its strong translations."""
    fields = _checked([fields] if isinstance(fields, str) else fields)
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"The query is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
    found = translations(snapshot, *snapshot.direction(source, target), text)
    compounds = dict.fromkeys([*dict.fromkeys(_COMPOUND.findall(text))][:_MOST_COMPOUNDS], 1.0)
    matching, ranking = (
        [_phrase(word, weight, fields) for word, weight in weights.items()]
        for weights in _strongest([compounds | found.matching, found.ranking], clauses // len(fields))
    )
    return (
        {"bool": {"must": {"bool": {"should": matching}}, "should": ranking}}
        if matching
        else {"match_none": {}}
    )


def _strongest(groups: list[dict[str, float]], room: int) -> Iterator[dict[str, float]]:
    """Of each group in turn, the weightiest phrases that fit into this many tokens in all."""
    for weights in groups:
        kept = {}
        for phrase, weight in sorted(weights.items(), key=lambda item: -item[1]):
            tokens = max(len(_TOKEN.findall(phrase[:_LONGEST_WORD])), 1)
            if weight >= _LEAST_WEIGHT and tokens <= room:
                kept[phrase] = weight
                room -= tokens
        yield kept


def _phrase(word: str, weight: float, fields: list[str]) -> Json:
    """A phrase, since a field's analyzer may cut a Chinese word into characters. It has no query syntax."""
    return {
        "multi_match": {
            "query": word[:_LONGEST_WORD],
            "type": "phrase",
            "fields": fields,
            "boost": round(weight, 3),
            "tie_breaker": _OTHER_FIELDS,
            "lenient": True,  # a field of numbers, or one without positions, is no error
        }
    }


def _checked(fields: Sequence[str]) -> list[str]:
    if not 1 <= len(fields) <= MAX_FIELDS:
        raise InputError(f"Name 1 to {MAX_FIELDS} fields of your index to search, such as title^2 and body.")
    for field in fields:
        if not _FIELD.fullmatch(field):
            raise InputError(f"{field!r} is not a field. Give each by itself, as NAME or NAME^WEIGHT.")
    return [*fields]
