"""The fields that name a record which has no title."""

import re
from collections.abc import Mapping

import pyarrow.compute as pc

from cst_indexer.reading import spellings
from cst_indexer.reading.cells import is_list
from cst_indexer.reading.table import Table, plain_spelling

_NAME = re.compile("(name|title|label|titel|titre|t[ií]tulo|nom|nombre|제목|이름|标题|名称|名前|タイトル)$")
_SAMPLE = 1_000


def person_columns(table: Table) -> tuple[str, ...]:
    """A person's given, middle and family names, if the table has the first and the last of them."""
    given, middle, family = (
        table.find(*names) for names in (spellings.GIVEN_NAME, spellings.MIDDLE_NAME, spellings.FAMILY_NAME)
    )
    return tuple(filter(None, (given, middle, family))) if given and family else ()


def naming_columns(table: Table, roles: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """A person's names, or else the most name-like field. A document with a text needs no other name."""
    used = {name for names in roles.values() for name in names}
    if (person := person_columns(table)) and used.isdisjoint(person):
        return person
    free = [name for name, column in table.columns.items() if name not in used and not is_list(column)]
    likeness = {} if "text" in roles else {name: _likeness(table, name) for name in free}
    return (max(likeness, key=likeness.__getitem__),) if any(likeness.values()) else ()


def _likeness(table: Table, name: str) -> float:
    """Names differ from row to row, and are words rather than codes or addresses."""
    cells = pc.unique(table.columns[name][:_SAMPLE].drop_null()).to_pylist()
    letters = sum(
        sum(sign.isalpha() or sign == " " for sign in cell) / len(cell)
        for cell in cells
        if any(map(str.isalpha, cell)) and not re.search(r"://|\w@\w", cell)
    )
    return letters * (4 if _NAME.search(plain_spelling(name)) else 1)
