"""The apostrophe that keeps a spreadsheet from running a cell as a formula, and its removal."""

import re

# Apostrophes that were typed count too, so that `unguard` undoes exactly what `guard` did.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*\s*[=+\-@]")


def guard(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
