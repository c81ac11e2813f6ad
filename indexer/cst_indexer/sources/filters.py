"""Conditions on the targets' fields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cst_core.arrays import Ints, Mask
from cst_indexer.errors import InputError
from cst_indexer.sources.fields import number_of
from cst_indexer.sources.source import Source

_EXPRESSION = re.compile(r"([^<>=]+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    """A missing value meets only `!=`. A list meets what any member does. Text compares by code point."""

    field: str
    operator: str  # = != < <= > >=
    value: str | float  # a float exactly when the field is numeric

    @classmethod
    def parse(cls, expression: str, target: Source) -> "Condition":
        parts = _EXPRESSION.fullmatch(expression)
        if not parts or not parts[3].strip():
            raise InputError(f"The filter {expression!r} is not FIELD=VALUE (or !=, <, <=, >, >=).")
        field, operator, value = parts[1].strip(), parts[2].replace("==", "="), parts[3].strip()
        kind, number = target.field(field).kind, number_of(value)
        if kind == "number":
            if number is None:
                raise InputError(f"The field {field!r} holds numbers, and {value!r} is not one.")
            return cls(field, operator, number)
        if kind != "date" and operator not in ("=", "!=") and number is not None:
            raise InputError(
                f"The field {field!r} cannot be compared with {value}: not all its values are plain numbers."
            )
        return cls(field, operator, value)

    def met(self, target: Source) -> Mask:
        negated = self.operator == "!="
        met = np.full(len(target), negated)
        met[target.field(self.field).rows_where("=" if negated else self.operator, self.value)] = not negated
        return met


def meeting(conditions: Sequence[Condition], target: Source, among: Mask) -> Mask:
    for condition in conditions:
        among = among & condition.met(target)
    return among


def same_as(field: str, source: Source, rows: Ints, target: Source) -> list[Condition | None]:
    """For each row, the condition that a target's field equals its own; None where it has no value."""
    if "list" in (source.field(field).kind, target.field(field).kind):
        raise InputError(f"The field {field!r} holds lists, and --same needs one value per document.")
    values = source.values(field, rows)
    if target.field(field).kind == "number":
        values = [number_of(value or "") for value in values]
    return [None if value in (None, "") else Condition(field, "=", value) for value in values]


def group_codes(field: str, sources: Sequence[Source]) -> list[Ints]:
    """Per source, a number for each document that is equal where the field is; -1 where it has no value."""
    codes: dict[Condition | None, int] = {None: -1}
    basis = next((source for source in sources if source.field(field).kind != "number"), sources[0])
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
