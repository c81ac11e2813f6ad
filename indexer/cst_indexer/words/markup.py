"""HTML in a text: its tags are no words, and its entities are letters."""

import html
import re

# No pattern reads past the next of its kind, so that unclosed ones cannot take quadratic time.
_HIDDEN = re.compile(
    r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|<(script|style)\b[^<>]*+>(?:[^<]++|<(?!/?\1))*+</\1>", re.I
)
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)((?:[\s/][^<>]*+)?)>", re.I)
_ENTITY = re.compile(r"&#?\w{1,31};", re.A)
_LEFT_OPEN = frozenset({"br", "hr", "li", "p"})
_ATTRIBUTE = re.compile(r"\s[\w:-]++=[^=\s]|/$")


def without_markup(text: str) -> str:
    if "<" in text:
        text = _without_tags(_HIDDEN.sub(" ", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _without_tags(text: str) -> str:
    """A lone `<table>` or `<String>` is prose. Markup is closed, has attributes or comes in runs."""
    closed = {name.lower() for slash, name, _ in _TAG.findall(text) if slash}

    def replace(tag: re.Match[str]) -> str:
        name, (start, end) = tag[2].lower(), tag.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        unclosed = name in _LEFT_OPEN and (before.strip() or after.isalnum())
        markup = name in closed or unclosed or before == ">" or after == "<" or _ATTRIBUTE.search(tag[3])
        return " " if markup else tag[0]

    return _TAG.sub(replace, text)
