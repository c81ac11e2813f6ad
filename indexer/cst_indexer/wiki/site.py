"""Which wiki a dump comes from, and how that wiki spells its titles."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from html import unescape
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np

from cst_indexer.errors import InputError

if TYPE_CHECKING:  # it loads scipy, which would slow the start of every worker process
    from cst_core.arrays import Keys

MEDIA, ARTICLE, FILE, TEMPLATE, CATEGORY = -2, 0, 6, 10, 14
LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*|simple")

# Every wiki understands the English names beside its own.
_CANONICAL = {"media": MEDIA, "file": FILE, "image": FILE, "template": TEMPLATE, "category": CATEGORY}
_DOTTED_I = ("az", "kaa", "tr")
_HAN = ("gan", "wuu", "zh")
_CYRILLIC, _LATIN = "абвгдђежзијклмнопрстћуфхцчшљњџ", (*"abvgdđežzijklmnoprstćufhcčš", "lj", "nj", "dž")
_SERBIAN = {
    ord(case(letter)): case(latin)
    for letter, latin in zip(_CYRILLIC, _LATIN, strict=True)
    for case in (str.lower, str.title)
}
_QUALIFIED = re.compile(r"(.+?) ?[(（]([^()（）]+)[)）]")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")


@dataclass(frozen=True)
class Site:
    name: str
    codes: tuple[str, ...]  # by which other wikis link to this one: `no` is also `nb`
    database: str
    namespaces: dict[str, int]  # by lower-case name
    capitalised: bool

    @classmethod
    def of(cls, head: str, path: Path) -> Site:
        """Read the <siteinfo> at the start of an XML dump."""
        info = head.partition("<page>")[0]
        language, database = _first(r'xml:lang="([\w-]+)"', info).lower(), _first(r"<dbname>(.*?)<", info)
        code = database.removesuffix("wiki").replace("_", "-")
        name = code if database.endswith("wiki") and LANGUAGE_CODE.fullmatch(code) else language
        if not name:
            raise InputError(
                f'{path} does not name its language. Its first tag needs one, as in xml:lang="en".'
            )
        local = re.findall(r'<namespace key="(-?\d+)"[^>/]*>([^<]+)<', info)
        namespaces = _CANONICAL | {unescape(label).lower(): int(key) for key, label in local}
        codes = (name,) if name == "simple" else (name, language or name)  # Simple English is not `en`
        return cls(name, codes, database or f"{name}wiki", namespaces, "<case>case-sensitive" not in info)

    def identifier(self, page: int) -> str:
        """Page ids survive edits and renaming; the prefix keeps languages apart."""
        return f"{self.name}-{page}"

    def title(self, written: str) -> str:
        """The title that a link means, without its section."""
        if "%" in written or "&" in written:
            written = unescape(unquote(written))
        if not written.isascii():
            written = _DIRECTION_MARKS.sub("", written)
        title = " ".join(written.partition("#")[0].replace("_", " ").split())
        # Title case, unlike upper case, leaves Georgian letters as they are.
        initial = "İ" if title[:1] == "i" and self.name in _DOTTED_I else title[:1].title()
        return initial + title[1:] if self.capitalised and len(initial) == 1 else title

    def in_one_script(self, title: str) -> str:
        """What a title shares with its spellings in the wiki's other scripts; empty if it has just one."""
        if self.name in _HAN:
            from cst_indexer.words.folding import han_variants

            return "#" + title.translate(han_variants())  # no real title has a #
        return "#" + title.translate(_SERBIAN) if self.name in ("sr", "sh") else ""

    def split(self, title: str) -> tuple[int, str]:
        """A title's namespace, and its name there."""
        prefix, colon, name = title.partition(":")
        namespace = self.namespaces.get(prefix.replace("_", " ").strip().lower()) if colon else None
        return (ARTICLE, title) if namespace is None else (namespace, name)

    def template(self, written: str) -> str:
        return self.title(self.split(written)[1])


def page_id(written: str) -> int:
    if not 0 < int(written) < 2**31:
        raise ValueError(f"{written} is not a page id")
    return int(written)


def split_qualifier(title: str) -> tuple[str, str]:
    """`Mercury (planet)` is `Mercury`, qualified by `planet`."""
    match = _QUALIFIED.fullmatch(title)
    return (match[1], match[2]) if match else (title, "")


def title_keys(titles: Iterable[str]) -> Keys:
    """64-bit hashes, which stand for titles so that millions fit in memory."""
    digests = (blake2b(title.encode(errors="replace"), digest_size=8).digest() for title in titles)
    return np.frombuffer(b"".join(digests), np.uint64)


def _first(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""
