"""The HTML templates. Every value is escaped on its way in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

_LANGUAGE_CODE = re.compile(r"[a-z]{2}(-[A-Za-z]{2,4})?")


def templates(*packages: str) -> Environment:
    """The report's templates, and those in these packages' `templates` folders."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in ("cst_query.report", *packages)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "direction": _direction,
        "language": _language,
        "percent": "{:.0%}".format,
        "chance": _chance,
        "thousands": "{:,}".format,
    }
    return environment


def _direction(texts: Iterable[str]) -> str:
    """That of most letters. HTML's own `auto` goes by the first, which is often a Latin name's."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(texts)))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def _language(source: str) -> str:
    """A source called `ja` or `zh` tells the browser which forms of the Han characters to draw."""
    return source if _LANGUAGE_CODE.fullmatch(source) else ""


def _chance(probability: float) -> str:
    """Rounding must not promise certainty."""
    return ">99%" if probability >= 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"
