"""Removing templates from wikitext, but for the few that carry words of a sentence."""

import re

DEEPEST = 40

_PARAMETER = re.compile(r"\{\{\{[^{}]*+\}\}\}")
_INNERMOST = re.compile(r"\{\{(?!\{)((?:[^{}]++|\{(?!\{)|\}(?!\}))*+)\}\}")
_CALL = re.compile(r"\{\{([^{}|#\n]++)")
_NOTICE = re.compile(r"\{\{([^{}|#\n]++)[^{}]{0,200}+\}\}(?=[ \t]*+(?:\n|\{\{|\[\[|\Z))")
_ARGUMENT = re.compile(r"\|((?:\[\[[^\[\]]*+\]\]|[^|])*+)")
_NAMED = re.compile(r"\s*([\w -]++)=(.*)", re.DOTALL)

# The dump holds no expanded text. These names are shared by most wikis, which copy them from each other.
_FIRST_ARGUMENT = {
    *("abbr", "big", "em", "ipa", "math", "mvar", "nihongo", "nobr", "nowrap", "ruby", "sc", "small"),
    *("smallcaps", "smaller", "strong", "sub", "sup", "val", "var", "quote", "blockquote", "cquote"),
    *("angbr", "flag", "nts", "keypress", "要出典範囲", "読み仮名"),
}
_LAST_ARGUMENT = {"color", "lang", "langue", "langx", "rtl-lang", "script", "transl", "transliteration"}
_LINKS = {"ill", "interlanguage link", "仮リンク"}
_MEASURES = {"convert", "cvt"}
_SIGNS = {
    "nbsp": " ",
    "ndash": "–",
    "mdash": "—",
    "snd": " – ",
    "spaced ndash": " – ",
    "'": "&#39;",
    "·": " · ",
}


def strip_templates(text: str) -> str:
    if "{{{" in text:
        text = _PARAMETER.sub("", text)
    for _ in range(DEEPEST):
        text, found = _INNERMOST.subn(_words, text)
        if not found:
            break
    return text


def calls(text: str) -> set[str]:
    """The names of all templates that the text uses."""
    return set(_CALL.findall(text))


def notices(text: str) -> set[str]:
    """The names of the short templates that end a line, as those do that say what kind of page this is."""
    return set(_NOTICE.findall(text))


def _words(template: re.Match[str]) -> str:
    name = template[1].partition("|")[0].strip().lower()
    if name in _FIRST_ARGUMENT or name.startswith("lang-"):
        return "".join(_arguments(template[1])[:1])
    if name in _LAST_ARGUMENT:
        return "".join(_arguments(template[1])[1:][-1:])
    if name in _LINKS:
        return "".join(f"[[{title}]]" for title in _arguments(template[1])[:1])
    if name in _MEASURES:
        arguments = _arguments(template[1])
        is_range = len(arguments) > 3 and arguments[2][:1].isdigit()
        return " ".join(arguments[: 4 if is_range else 2])
    if name == "as of":
        return " ".join(["As of", *_arguments(template[1])[:1]])
    if name == "chem":
        return "".join(_arguments(template[1]))
    if name.startswith("formatnum:"):
        return name.removeprefix("formatnum:")
    return _SIGNS.get(name, "")


def _arguments(template: str) -> list[str]:
    """The positional arguments, also those written as `1=`."""
    values = []
    for argument in _ARGUMENT.findall(template):
        named = _NAMED.match(argument)
        if not named or named[1].strip().isdigit():
            values.append((named[2] if named else argument).strip())
    return values
