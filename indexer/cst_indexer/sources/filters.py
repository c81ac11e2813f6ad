"""Conditions on the targets' fields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

import numpy as np

from cst_core.arrays import Ints, Mask
from cst_indexer.errors import InputError
from cst_indexer.sources.fields import Field
from cst_indexer.sources.notation import PERCENT, period, read_date, read_number
from cst_indexer.sources.source import Source

_EXPRESSION = re.compile(r"([^<>=]+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_MEASURE = re.compile(r"\W{0,2}(0[.,]|[1-9])[\d.,]*\D{0,12}")  # such as `9 kg`
_CALENDAR = re.compile(r"\d\d?[-/. ]+\w+[-/. ]+\d\d|[^\W\d]{3,9}\.? \d\d?, \d{4}|\d\d?/\d{4}")
_SAMPLE = 50
_MOST_COMPARED = 5_000  # values, in the search for a misspelt one


@dataclass(frozen=True)
class Condition:
    """A missing value meets only `!=`. A list meets what any member does. Text compares by code point."""

    field: str
    operator: str  # = != < <= > >=
    value: str | float  # a float exactly when the field is numeric
    through: str | None = None  # if a date stands for a period, all from `value` to this counts as equal

    @classmethod
    def parse(cls, expression: str, target: Source) -> "Condition":
        parts = _EXPRESSION.fullmatch(expression)
        if not parts or not parts[3].strip():
            raise InputError(f"The filter {expression!r} is not FIELD=VALUE (or !=, <, <=, >, >=).")
        name, operator, value = parts[1].strip(), parts[2].replace("==", "="), parts[3].strip()
        field = target.field(name)
        if field.kind == "number":
            return cls(name, operator, _number(name, field, value))
        if field.kind == "date":
            return cls(name, operator, *period(_date(name, field, value)))
        _check_text(name, field, operator, value)
        return cls(name, operator, value)

    def met(self, target: Source) -> Mask:
        negated = self.operator == "!="
        rows = target.field(self.field).rows_where(
            "=" if negated else self.operator, self.value, self.through
        )
        met = np.full(len(target), negated)
        met[rows] = not negated
        return met


def _number(name: str, field: Field, value: str) -> float:
    if value.endswith(PERCENT) != ("%" in field.notation):
        held = "percentages, so write a % after" if "%" in field.notation else "numbers, so write no % after"
        raise InputError(f"The field {name!r} holds {held} the number in {value!r}.")
    numbers = [number for point in ".," if (number := read_number(value, point)) is not None]
    if not numbers:
        raise InputError(f"The field {name!r} holds numbers, and {value!r} is not one.")
    if numbers[0] != numbers[-1] and "," in field.notation:
        raise InputError(
            f"{value} could be {numbers[0]:.15g} or {numbers[-1]:.15g}. Write it without a separator."
        )
    return numbers[0]


def _date(name: str, field: Field, value: str) -> str:
    day_first, month_first = read_date(value, True), read_date(value, False)
    if day_first and month_first and day_first != month_first and not field.notation:
        raise InputError(f"{value} could be {day_first} or {month_first}. Write one of these.")
    if date := (month_first or day_first) if field.notation == "mdy" else (day_first or month_first):
        return date
    raise InputError(
        f"The field {name!r} holds dates, and {value!r} is not one. "
        "Write it as 2024, 2024-03, 2024-03-31 or 2024-03-31T14:30."
    )


def _check_text(name: str, field: Field, operator: str, value: str) -> None:
    """As text, 9 comes after 10, and 31/12/2019 after 15/06/2024."""
    sample = [
        field.values[at].as_py() for at in range(0, len(field.values), len(field.values) // _SAMPLE + 1)
    ]
    dates, measures = (
        2 * sum(map(bool, map(test, sample))) > len(sample) for test in (_is_date, _is_measure)
    )
    ordered = operator not in ("=", "!=")
    if dates and (ordered or (_is_date(value) and not len(field.rows_where("=", value)))):
        cause = "its day and month cannot be told apart, or not all its values are dates such as 2024-03-31"
    elif ordered and (
        measures or _is_date(value) or any(read_number(value, mark) is not None for mark in ".,")
    ):
        cause = (
            "not all its values are plain numbers or dates, written in one way that can mean only one thing"
        )
    else:
        return
    raise InputError(f"The field {name!r} cannot be compared with {value}: {cause}.")


def _is_date(text: str) -> bool:
    return not text.isdigit() and bool(read_date(text) or _CALENDAR.match(text))


def _is_measure(text: str) -> bool:
    return bool(_MEASURE.fullmatch(text))


def near_value_notes(conditions: Sequence[Condition], target: Source) -> tuple[str, ...]:
    """A note for each `=` or `!=` whose text no document has, with the values that may have been meant."""
    notes = []
    for condition in conditions:
        field, value = target.field(condition.field), str(condition.value)
        is_text = field.kind in ("text", "list") and condition.operator in ("=", "!=")
        if is_text and not len(field.rows_where("=", value)):
            near = " or ".join(map(repr, _near_values(field, value)))
            hint = f" Did you mean {near}?" if near else ""
            notes.append(f"No document of {target.name} has {condition.field} {value!r}.{hint}")
    return tuple(notes)


def _near_values(field: Field, value: str) -> list[str]:
    import pyarrow.compute as pc

    distinct = field.values.unique()
    if len(distinct) > _MOST_COMPARED:
        distinct = distinct.filter(pc.match_substring(distinct, value[:100], ignore_case=True))
    folded = {text.casefold(): text for text in distinct[:_MOST_COMPARED].to_pylist() if len(text) <= 100}
    if value.casefold() in folded:
        return [folded[value.casefold()]]
    return [folded[near] for near in get_close_matches(value.casefold()[:100], folded, cutoff=0.7)]


def meeting(conditions: Sequence[Condition], target: Source, among: Mask) -> Mask:
    for condition in conditions:
        among = among & condition.met(target)
    return among


def same_as(field: str, source: Source, rows: Ints, target: Source) -> list[Condition | None]:
    """For each row, the condition that a target's field equals its own; None where it has no value."""
    if "list" in (source.field(field).kind, target.field(field).kind):
        raise InputError(f"The field {field!r} holds lists, and --same needs one value per document.")
    ours, theirs = source.field(field), target.field(field)
    read = cache((ours if ours.kind == theirs.kind else theirs).read)
    values = [read(cell or "") for cell in source.values(field, rows)]
    return [None if value in (None, "") else Condition(field, "=", value) for value in values]


def group_codes(field: str, sources: Sequence[Source]) -> list[Ints]:
    """Per source, a number for each document that is equal where the field is; -1 where it has no value."""
    codes: dict[Condition | None, int] = {None: -1}
    basis = max(
        sources, key=lambda source: ("number", "date", "text", "list").index(source.field(field).kind)
    )
    return [
        np.array(
            [
                codes.setdefault(same, len(codes) - 1)
                for same in same_as(field, source, np.arange(len(source)), basis)
            ],
            np.int32,
        )
        for source in sources
    ]
