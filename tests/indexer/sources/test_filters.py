import pytest

from cst_indexer.errors import InputError
from cst_indexer.reading import read_documents
from cst_indexer.sources.filters import Condition, group_codes
from cst_indexer.sources.source import Source

ROWS = [
    {"id": "a", "price": "$1,299.00", "day": "2024-03-01", "code": "007", "tags": ["x", "y"], "size": "9"},
    {"id": "b", "price": "9.5", "day": "2023-12-31", "code": "7", "tags": [], "size": "10.0"},
    {"id": "c", "price": "n/a", "code": "a=b", "tags": ["y"]},
]


def source(rows):
    return Source.of("shop", read_documents("shop", [{"text": "some words", **row} for row in rows]).table)


@pytest.mark.parametrize(
    ("expression", "ids"),
    [
        ("price>100", "a"),
        ("price <= 9.50", "b"),
        ("price!=9.5", "ac"),
        ("size<10", "a"),
        ("size==10", "b"),
        ("day>=2024", "a"),
        ("day<2024-01-01", "b"),
        ("code=7", "b"),
        ("code=007", "a"),
        ("code=a=b", "c"),
        ("tags=y", "ac"),
        ("tags!=x", "bc"),
        ("id>a", "bc"),
    ],
)
def test_a_field_is_compared_as_what_it_holds(expression, ids):
    shop = source(ROWS)
    met = Condition.parse(expression, shop).met(shop)
    assert "".join(row["id"] for row, kept in zip(ROWS, met, strict=True) if kept) == ids


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("price", "not FIELD=VALUE"),
        ("price=", "not FIELD=VALUE"),
        ("colour=red", "no field 'colour'"),
        ("price<cheap", "holds numbers"),
        ("code<10", "not all its values are plain numbers"),
    ],
)
def test_a_filter_that_could_mislead_is_refused(expression, cause):
    with pytest.raises(InputError, match=cause):
        Condition.parse(expression, source(ROWS))


def test_groups_agree_across_sources_however_a_number_is_written():
    first, second = group_codes("size", [source(ROWS), source([{"id": "z", "size": 10}])])
    assert first.tolist() == [0, 1, -1] and second.tolist() == [1]
