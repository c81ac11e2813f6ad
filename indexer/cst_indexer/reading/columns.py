"""Which of a table's columns are a document's id, title, text and links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from cst_indexer.errors import InputError
from cst_indexer.reading import spellings
from cst_indexer.reading.cells import is_list
from cst_indexer.reading.naming import person_columns
from cst_indexer.reading.table import Table, plain_spelling, quoted

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PHRASE_BYTES = 20  # on average: `patent_abstract` has longer cells, and `has_abstract` shorter
_PROSE_BYTES = 100  # on average: a column with longer cells is more likely text than a field


@dataclass(frozen=True)
class Columns:
    """The user's own names for the columns. Roles that are left out are found by their usual spellings.

    Sources name their columns differently, so a role may list several names, of which each source must
    have one. The text joins all that it has; the other roles take the first.
    """

    id: str | Sequence[str] | None = None
    title: str | Sequence[str] | None = None
    text: str | Sequence[str] | None = None
    links: str | Sequence[str] | None = None


def assign_roles(source: str, table: Table, chosen: Columns) -> dict[str, tuple[str, ...]]:
    """The columns that serve as `id`, `title`, `text` and `links`. A role that none has is left out."""
    roles = find_roles(source, table, chosen)
    if "id" not in roles:
        raise _missing(table, "id")
    if len(table.columns) == 1 and not roles.keys() & {"title", "text"}:
        raise _missing(table, "text")
    return roles


def find_roles(source: str, table: Table, chosen: Columns) -> dict[str, tuple[str, ...]]:
    """As `assign_roles`, but no role has to be filled."""
    roles = {
        role: _chosen_columns(table, role, [names] if isinstance(names, str) else names)
        for role, names in vars(chosen).items()
        if names
    }
    usual = {
        "id": (*spellings.ID[:3], f"{source} id", f"id {source}", *spellings.ID[3:]),
        "title": spellings.TITLE,
        "text": spellings.TEXT,
        "links": spellings.LINKS,
    }
    for role, names in usual.items():
        if role not in roles:
            roles[role] = _usual_columns(table, role, names, _free(table, roles))
    if not chosen.title and _is_no_title(table, roles["title"]):
        roles["title"] = ()
    if not roles["text"]:
        roles["text"] = tuple(name for name in _free(table, roles) if _is_prose(table, name))
    return {role: roles[role] for role in usual if roles[role]}


def _chosen_columns(table: Table, role: str, names: Sequence[str]) -> tuple[str, ...]:
    found = tuple(dict.fromkeys(filter(None, map(table.find, names))))
    if not found:
        raise InputError(
            f"{table.origin} has no column {quoted(names)}. Its columns are {quoted(table.columns)}. "
            f"If the sources differ, pass each one's name for the {role} column."
        )
    return found if role == "text" else found[:1]


def _free(table: Table, roles: dict[str, tuple[str, ...]]) -> list[str]:
    return [name for name in table.columns if not any(name in names for names in roles.values())]


def _usual_columns(table: Table, role: str, names: Sequence[str], free: list[str]) -> tuple[str, ...]:
    found = [name for name in map(table.find, names) if name in free]
    if role == "text" and table.find("text") not in found:
        # Papers and patents come in parts, such as `abstract` and `patent_claims`.
        parts = [name for name in free if _ends_with(name, names) and _size(table, name) > _PHRASE_BYTES]
        return tuple(name for name in free if name in found + parts)
    if found:
        _refuse_twins(table, role, found[0])
        return (found[0],)
    # `ProductID` or `paper_title`, where it is the only one of its kind.
    compounds = [name for name in free if role != "links" and _ends_with(name, [role])]
    if role == "id" and len(compounds) > 1:  # the others refer to other things, as `brand_id` does
        unique = [name for name in compounds if _is_unique(table, name)]
        compounds = unique[:1] if unique[:1] == free[:1] else unique
    return tuple(compounds) if len(compounds) == 1 else ()


def _is_unique(table: Table, name: str) -> bool:
    return not is_list(table.columns[name]) and pc.count_distinct(table.columns[name]).as_py() == len(table)


def _is_prose(table: Table, name: str) -> bool:
    """Long cells, which are not addresses or hashes."""
    cells = _items(table, name)
    return _size(table, name) > _PROSE_BYTES and pc.any(pc.match_substring_regex(cells, "[^!-~]")).as_py()


def _is_no_title(table: Table, title: tuple[str, ...]) -> bool:
    """Beside a person's names, `title` is `Dr` or a job, and `name` may be the given one."""
    person = person_columns(table)
    return bool(person and title) and (
        title[0] in person
        or (plain_spelling(title[0]).endswith("title") and _size(table, title[0]) < _PHRASE_BYTES)
    )


def _size(table: Table, name: str) -> float:
    """The mean length in bytes of a column's cells, or of the items in its lists."""
    return pc.mean(pc.binary_length(_items(table, name))).as_py() or 0.0


def _items(table: Table, name: str) -> pa.Array:
    column = table.columns[name]
    return column.values if is_list(column) else column


def _ends_with(name: str, endings: Sequence[str]) -> bool:
    words = _WORD.findall(name)
    return bool(words) and words[-1].lower() in endings and name.endswith(words[-1])


def _refuse_twins(table: Table, role: str, name: str) -> None:
    """Two spellings of one name hold different things, as when some JSON records say `Text`."""
    header = [cell.strip() for cell in table.header[1]] if table.header else list(table.columns)
    twins = [
        column
        for column, typed in zip(table.columns, header, strict=True)
        if typed.casefold() == name.casefold() and not table.columns[column].equals(table.columns[name])
    ]
    if twins:
        raise InputError(
            f"{table.origin}: both {quoted([name, twins[0]])} could be the {role}. "
            f"Rename one, or pass its name as the {role} column."
        )


def _missing(table: Table, role: str) -> InputError:
    return InputError(
        f"{table.origin} has no column {role!r}. Its columns are {quoted(table.columns)}. "
        f"Call one of them {role!r} in a header row, or pass its name as the {role} column."
    )
