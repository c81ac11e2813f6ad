"""Removing all wikitext markup but links, headings and list marks.

Regular expressions do it in a few linear passes; a full parser would be most of the dump reader's time.
"""

import re

from cst_indexer.wiki.templates import strip_templates

_OPAQUE = (
    "ref|references|gallery|imagemap|timeline|graph|score|math|chem|ce|hiero|mapframe|maplink|inputbox|"
    "categorytree|templatedata|syntaxhighlight|source|includeonly|indicator|charinsert|style|script"
)
_BLOCK = "br|hr|p|div|center|blockquote|poem|li|ul|ol|dl|dt|dd|h[1-6]|table|caption|tr|td|th"
_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|mark|noinclude|nowiki|onlyinclude|"
    "pre|q|rb|rp|rt|ruby|s|samp|section|small|span|strike|strong|sub|sup|templatestyles|time|tt|u|var|wbr"
)

_OPENING = re.compile(rf"<(?:!--|({_OPAQUE}|nowiki|pre)(?:\s[^<>]*+)?(?<!/)>)", re.IGNORECASE)
_TABLE_EDGE = re.compile(r"\n[ \t:]*+(?:(\{\|)|\|\})|<(?:(table)\b|/table\s*>)", re.IGNORECASE)
_TABLE_ROW = re.compile(r"\n[ \t]*+[|!].*")
_TAG = re.compile(rf"</?(?:({_BLOCK})|{_INLINE}|{_OPAQUE})(?:[\s/][^<>]*+)?>", re.IGNORECASE)
_EXTERNAL_LINK = re.compile(
    r"\[(?:https?:|ftp:|mailto:|//)[^\s\[\]]*+ ?((?:[^\[\]\n]++|\[\[[^\[\]]*+\]\]|\[[^\[\]\n]*+\])*+)\]"
)
_ADDRESS = re.compile(r"https?://[!#-;=?-Z^-z~]*+")
_VARIANTS = re.compile(r"-\{(?:\w\|)?(?:[a-z]{2}(?:-[a-z]+)?:([^{};]*+)[^{}]*+|([^{}]*+))\}-")
_EMPHASIS = re.compile(r"''+")
_SWITCH = re.compile(r"__([^\W\d_]++(?:_[^\W\d_]++)*+)__")
_AS_TEXT = {ord(sign): f"&#{ord(sign)};" for sign in "[]{}<>|'=*_!:"}


def strip_opaque(text: str) -> str:
    """Drop comments, references and other elements that hold no prose, and disarm what <nowiki> holds."""
    kept, position, unclosed = [], 0, set()
    while opening := _OPENING.search(text, position):
        kept.append(text[position : opening.start()])
        position, name = opening.end(), (opening[1] or "").lower()
        if name in unclosed:
            continue
        closing = re.compile(rf"(?i)</{name}\s*>" if name else r"-->|\Z").search(text, position)
        if not closing:
            unclosed.add(name)
            continue
        if name in ("nowiki", "pre"):
            kept.append(text[position : closing.start()].translate(_AS_TEXT))
        position = closing.end()
    return "".join(kept) + text[position:]


def strip_markup(text: str) -> str:
    """Take the result of `strip_opaque` the rest of the way."""
    text = _TABLE_ROW.sub("", _strip_tables("\n" + strip_templates(text)))
    text = _TAG.sub(lambda tag: " " if tag[1] else "", text)
    text = _ADDRESS.sub("", _EXTERNAL_LINK.sub(r"\1", text))
    text = _VARIANTS.sub(r"\1\2", text)
    text = _SWITCH.sub(lambda switch: "" if switch[1] == switch[1].upper() else switch[0], text)
    return _EMPHASIS.sub("", text)


def switches(text: str) -> list[str]:
    """The words in `__NOTOC__` and its like."""
    return _SWITCH.findall(text)


def _strip_tables(text: str) -> str:
    spans, openings = [], []
    for edge in _TABLE_EDGE.finditer(text):
        if edge[1] or edge[2]:
            openings.append(edge.start())
        elif openings:
            spans.append((openings.pop(), edge.end()))
    # A template may have closed a table. Then its section's end is the best guess.
    end = 0
    for start in openings:
        if start >= end:
            heading = text.find("\n==", start)
            end = heading if heading >= 0 else len(text)
            spans.append((start, end))
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join(kept) + text[position:]
