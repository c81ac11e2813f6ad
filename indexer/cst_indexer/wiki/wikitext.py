"""An article's plain text, and where its links stand in it."""

import re
from dataclasses import dataclass, field
from html import unescape
from typing import TypeAlias

from cst_indexer.wiki.markup import strip_markup
from cst_indexer.wiki.site import ARTICLE, CATEGORY, FILE, LANGUAGE_CODE, MEDIA, Site

Link: TypeAlias = tuple[str, int, int]
"""A title, and where the link's words start and end in the text."""

# A caption may hold links. Letters that follow a link, as in [[cat]]s, belong to it.
_WORDS = r"[^\[\]]++|\[[^\[\]]*+\](?!\][^\]])|\](?!\])|\[(?!\[)"
_LABEL = rf"(?:{_WORDS}|\[\[(?:{_WORDS})*+\]\])*+"
_LINK = re.compile(rf"\[\[([^\[\]|\n]*+)(?:\|({_LABEL}))?\]\]([a-zß-öø-ÿа-џά-ώ]*+)")
_MEDIA_FILE = re.compile(
    r"\.(?:jpe?g|png|svg|gif|tiff?|webp|xcf|og[gav]|webm|mp3|wav|flac|midi?|pdf|djvu|stl)\s*$", re.IGNORECASE
)
_UNCLOSED_FILE = re.compile(r"\[\[[^\[\]|\n:]++:[^\[\]|\n]++\|.*")
_STRAY_BRACKETS = re.compile(r"\[\[|\]\]|\{\{|\}\}")
_EMPTIED_ASIDE = re.compile(r"[(（][ ,;:、，；]*+[)）]|(\()[ ,;]++|(（)[ 、，；]++")
_ENTITY = re.compile(r"&#?\w{1,20};")
_HEADING = re.compile(r"(=++)(.*[^=])=++")

# XML cannot hold these control characters, so they can fence a link while the text around it changes.
_FENCED_LINK = re.compile("\x01([^\x01\x02]*+)\x02([^\x01\x03]*+)\x03")


@dataclass(frozen=True)
class Prose:
    text: str = ""  # a line for each paragraph, heading or list item
    links: list[Link] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    items: list[int] = field(default_factory=list)  # the lengths of the list items that hold a link


def read_prose(wikitext: str, site: Site) -> Prose:
    """Read wikitext from which `strip_opaque` has taken the comments and references."""
    linker = _Linker(site)
    text = _LINK.sub(linker.replace, strip_markup(wikitext))
    text = _STRAY_BRACKETS.sub("", _UNCLOSED_FILE.sub("", text))
    lines, items = _read_lines(_close_gaps(text))
    text, links = _locate_links("\n".join(lines), linker.titles)
    return Prose(text, links, list(dict.fromkeys(linker.categories)), items)


@dataclass(frozen=True)
class _Linker:
    """Fences the links to articles, collects the categories and drops images."""

    site: Site
    titles: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)

    def replace(self, link: re.Match[str]) -> str:
        target, label, trail = link[1].strip(), link[2], link[3]
        if ":" in target and target[0] != ":" and self._absorb(target, link):
            return trail
        target = target.removeprefix(":")
        words = (label or target) + trail
        if "[[" in words or "\n" in words:
            words = " ".join(_LINK.sub(lambda inner: inner[2] or inner[1], words).split())
        mention = words.strip()
        if not mention:
            return words
        self.titles.append(self.site.title(target))
        return words.replace(mention, f"\x01{len(self.titles) - 1}\x02{mention}\x03", 1)

    def _absorb(self, target: str, link: re.Match[str]) -> bool:
        """Take in a link that shows no words: an image, a category or another language's page.

        A dump lists one name for each namespace, so the other names are told by how they are used.
        """
        namespace, _ = self.site.split(target)
        prefix, _, name = target.partition(":")
        if namespace in (FILE, MEDIA) or _MEDIA_FILE.search(name):
            return True
        if LANGUAGE_CODE.fullmatch(prefix):
            return link[2] is None
        unlisted = namespace == ARTICLE and not prefix.isascii() and not name.startswith(" ")
        if namespace == CATEGORY or (unlisted and _fills_line(link)):
            self.categories.extend(filter(None, [self.site.title(name)]))
            return True
        return False


def _fills_line(match: re.Match[str]) -> bool:
    text = match.string
    return text[match.start() - 1] == "\n" and text[match.end() : match.end() + 1] in ("\n", "")


def _close_gaps(text: str) -> str:
    """Drop the brackets and commas that stood around what is gone."""
    text = _EMPTIED_ASIDE.sub(lambda aside: aside[1] or aside[2] or "", text)
    return text.replace(" ,", ",").replace(",,", ",").replace(" )", ")")


def _read_lines(text: str) -> tuple[list[str], list[int]]:
    """The lines without their marks, and the lengths of the list items that hold a link."""
    lines, items = [], []
    headings: list[tuple[int, str]] = []  # held back until their section turns out not to be empty
    for marked in text.split("\n"):
        if heading := _HEADING.fullmatch(marked.rstrip()):
            level = len(heading[1])
            headings = [*(above for above in headings if above[0] < level), (level, _tidy(heading[2]))]
            continue
        line = _tidy(marked.lstrip("*#:; "))
        if not any(map(str.isalnum, line)):
            continue
        lines += [words for _, words in headings if words]
        lines.append(line)
        headings = []
        if marked[0] in "*#:;" and "\x01" in line:
            items.append(len(_FENCED_LINK.sub(r"\2", line)))
    return lines, items


def _tidy(line: str) -> str:
    if "&" in line:
        line = _ENTITY.sub(lambda entity: unescape(entity[0]), line)
    return " ".join(line.split())


def _locate_links(fenced: str, titles: list[str]) -> tuple[str, list[Link]]:
    parts = _FENCED_LINK.split(fenced)  # text, then for each link its number, its words and more text
    links, position = [], len(parts[0])
    for number, words, following in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if words.strip():
            links.append((titles[int(number)], position, position + len(words)))
        position += len(words) + len(following)
    del parts[1::3]
    return "".join(parts), links
