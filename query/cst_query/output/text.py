"""Users' text, made harmless for a terminal and for the programs that open TSV and CSV."""

import re
from typing import Any

import orjson

from cst_indexer.formulas import guard

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_BREAKS = re.compile("\r\n|[\t\n\r\u2028\u2029]")
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")
_SEPARATORS = re.compile('[",;\t\n]')  # spreadsheets in much of Europe split at semicolons
_RISKY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")  # allowed raw, but they steer terminals or end lines


def terminal_safe(text: str) -> str:
    """Text on one line, in which what would steer a terminal is spelt out. Rich's markup is not escaped."""
    return _DIRECTION_OVERRIDES.sub(_spelt_out, _one_line(text))


def as_json(value: Any) -> str:
    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return _RISKY_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if (text := as_json(value)) == "null" else text


def tsv_cell(value: Any) -> str:
    """One line to a row, for `cut` and `sort`; quoted only where a CSV parser would go wrong."""
    cell = guard(_one_line(value)) if isinstance(value, str) else as_text(value)
    return _in_quotes(cell) if cell.startswith('"') else cell


def csv_cell(value: Any) -> str:
    cell = (
        guard(_CONTROLS.sub(_spelt_out, value.replace("\r\n", "\n")))
        if isinstance(value, str)
        else as_text(value)
    )
    return _in_quotes(cell) if _SEPARATORS.search(cell) else cell


def shown_cell(value: Any) -> str:
    """For people, not for programs."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return terminal_safe(", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value))


def _one_line(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub(_spelt_out, _BREAKS.sub(" ", text))


def _spelt_out(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()


def _in_quotes(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
