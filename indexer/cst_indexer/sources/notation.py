"""Numbers and dates, in the ways that people write them."""

import re
from datetime import UTC, datetime

PERCENT = "%", "％"

_CURRENCY = r"(?:[$£¥₩€₹円元원]|US\$|R\$|USD|EUR|GBP|CHF|JPY|CNY|KRW|INR|CAD|AUD)"
_DECIMAL = re.compile(r"(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_AMOUNT = re.compile(
    rf"([-+−]?)(?:{_CURRENCY}\s?)?([-−]?)([0-9.,][0-9.,'’\seE+-]*?)\s?(?:{_CURRENCY}|%)?",
)
# As accounts write a negative amount. Without decimals, `(2019)` and `2019-` are more likely years.
_OWED = re.compile(r"\((.{1,30}[.,]\d\d)\)|(.{1,30}[.,]\d\d)-")
_FULL_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | str.maketrans("￥￦", "¥₩")


def _digits(point: str, separator: str) -> re.Pattern[str]:
    """A leading zero or more than 15 digits marks a code."""
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{separator}'’\s]\d{{3}}){{1,4}}"
    return re.compile(rf"({whole})([{point}]\d*)?|[{point}]\d+|\d([{point}]\d+)?[eE][-+]?\d\d?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_AS_PYTHON = {
    ".": re.compile(r"[,'’\s]"),
    ",": re.compile(r"[.'’\s]"),
}


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_FULL_WIDTH)).strip()


def read_number(text: str, point: str = ".") -> float | None:
    """The number in a cell such as `12.5`, `$1,299.00` or `10%`. `point` is the decimal mark."""
    if point == "." and _DECIMAL.fullmatch(text):  # the usual case, several times faster
        return float(text)
    text = _plain(text)
    if owed := _OWED.fullmatch(text):
        text = "-" + (owed[1] or owed[2])
    amount = _AMOUNT.fullmatch(text)
    if not amount or not _DIGITS[point].fullmatch(amount[3]):
        return None
    number = float(_AS_PYTHON[point].sub("", amount[3]).replace(point, "."))
    return -number if amount[2] or amount[1] not in "+" else number


_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)? ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
_DATES = [
    re.compile(calendar + _CLOCK, re.IGNORECASE | re.ASCII)
    for calendar in (
        r"(?P<year>\d{4})(?:[-/.年년] ?(?P<month>\d\d?)(?:[-/.月월] ?(?P<day>\d\d?)[.日일]?|[月월])?)?",
        r"(?P<one>\d\d?)[-/.] ?(?P<other>\d\d?)[-/.] ?(?P<year>\d{4})",
        _WEEKDAY + r"(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ])?(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
        _WEEKDAY + r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]


def read_date(text: str, day_first: bool = True) -> str | None:
    """A year, month, day or moment in ISO 8601, as exact as it was written. A zone is converted to UTC."""
    text = _plain(text)
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not found:
        return None
    parts = found.groupdict()
    month, day = parts.get("month"), parts.get("day")
    if "one" in parts:
        day, month = (parts["one"], parts["other"]) if day_first else (parts["other"], parts["one"])
    try:
        number = _MONTHS.get(month.lower()) or int(month) if month else 1
        date = datetime(int(parts["year"]), number, int(day or 1)).date().isoformat()
        if parts["hour"]:
            return _moment(date, parts) if day else None
    except (ValueError, OverflowError):
        return None
    return date if day else date[: 7 if month else 4]


def _moment(date: str, parts: dict[str, str]) -> str:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    clock = f"{hour:02}:{parts['minute']}{parts['seconds'] or ''}{parts['zone'] or ''}"
    moment = datetime.fromisoformat(f"{date}T{clock}")
    return (moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment).isoformat()


def period(date: str) -> tuple[str, str]:
    """Two texts between which lie all the ISO dates that begin in this year, month, day or second."""
    first = date.removesuffix("T00:00:00")
    return first if "T" in first else first.removesuffix("-01").removesuffix("-01"), date + "~"
