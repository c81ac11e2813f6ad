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
_VARIANTS = re.compile(r"-\{(?:([-\w; ]*+)\|)?([^{}]*+)\}-")
_VARIANT = re.compile(
    r"(?:^|;|=>)\s*+((?:zh|sr|kk|uz|ku|tg|gan|crh|wuu|sh)(?:-[a-zA-Z]+)?)\s*+:((?:&#?\w++;|[^;])*+)"
)
_PREFERRED = ("zh-cn", "zh-hans")
_EMPHASISED = re.compile(r"''.*")
_QUOTES = re.compile(r"(''+)")
_EMPHASIS = "\x04"  # stands for the quotes until the markup that depends on a line's first sign is gone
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
        if text.startswith("'", position):
            kept.append("<wbr>")  # keeps the quotes on its two sides apart
    return "".join(kept) + text[position:]


def strip_markup(text: str) -> str:
    """Take the result of `strip_opaque` the rest of the way."""
    text = _EMPHASISED.sub(_mark_emphasis, text)
    text = _TABLE_ROW.sub("", _strip_tables("\n" + strip_templates(text)))
    text = _TAG.sub(lambda tag: " " if tag[1] else "", text)
    text = _ADDRESS.sub("", _EXTERNAL_LINK.sub(r"\1", text))
    text = _VARIANTS.sub(_one_variant, _VARIANTS.sub(_one_variant, text))  # they may nest
    text = _SWITCH.sub(lambda switch: "" if switch[1] == switch[1].upper() else switch[0], text)
    return text.replace(_EMPHASIS, "")


def _mark_emphasis(line: re.Match[str]) -> str:
    """As MediaWiki does, take the quotes that cannot be italics (2), bold (3) or both (5) for apostrophes."""
    parts = _QUOTES.split(line[0])
    runs = [len(run) for run in parts[1::2]]
    spare = [run - 5 if run > 5 else int(run == 4) for run in runs]
    bold = [number for number, run in enumerate(runs) if run in (3, 4)]
    if bold and sum(run > 2 for run in runs) % 2 and (len(runs) - len(bold)) % 2:
        # One bold mark is an apostrophe and italics: best after a one-letter word, else after any word.
        parts[0] = line.string[max(line.start() - 2, 0) : line.start()]
        before = {number: (parts[2 * number] + "'" * spare[number])[-2:].rjust(2) for number in bold}
        spare[
            min(bold, key=lambda number: (before[number][1].isspace(), not before[number][0].isspace()))
        ] += 1
    return "".join("'" * count + _EMPHASIS + words for count, words in zip(spare, parts[2::2], strict=True))


def _one_variant(rule: re.Match[str]) -> str:
    """What `-{zh-cn:内存; zh-tw:記憶體}-` shows. The flags H, T and - make a rule that shows nothing."""
    if set((rule[1] or "").replace(";", " ").split()) & {"H", "T", "-"}:
        return ""
    variants = {code.lower(): words.strip() for code, words in _VARIANT.findall(rule[2])}
    return next((variants[code] for code in (*_PREFERRED, *variants) if code in variants), rule[2])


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
