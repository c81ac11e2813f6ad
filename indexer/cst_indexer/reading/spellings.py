"""The names that people give their columns, likeliest first."""

from collections.abc import Iterable

from cst_indexer.reading.table import plain_spelling

ID = ("id", "docid", "documentid", "identifier", "uid", "uuid", "key", "pmid", "sku", "doi")
TITLE = ("title", "name", "headline", "heading", "productname", "itemname")
TEXT = ("text", "abstract", "summary", "description", "body", "content", "contents", "fulltext", "claims")
LINKS = ("links", "cites")
LABEL = ("label", "match", "ismatch", "matched", "matching")
GRADE = (
    "relevance",
    "grade",
    "score",
    "rel",
    "qrel",
    "relevancy",
    "relevant",
    "judgment",
    "judgement",
    "rating",
)

GIVEN_NAME = (
    *("givenname", "firstname", "forename", "fname", "first", "vorname", "prénom", "prenom", "nombre"),
    *("name", "nome"),
)
MIDDLE_NAME = ("middlename", "middleinitial", "middle")
FAMILY_NAME = (
    *("familyname", "lastname", "surname", "lname", "last", "nachname", "nom", "apellido", "apellidos"),
    "cognome",
)

_USUAL = frozenset((*ID, *TITLE, *TEXT, *LINKS, *LABEL, "alias", "entity", "mention", "context"))


def usual_names(cells: Iterable[str]) -> int:
    """How many of a row's cells are well-known column names."""
    return sum(len(cell) < 40 and plain_spelling(cell) in _USUAL for cell in cells)
