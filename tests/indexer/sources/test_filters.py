import numpy as np
import pytest

from cst_indexer.errors import InputError
from cst_indexer.reading import read_documents
from cst_indexer.sources.filters import Condition, group_codes, near_value_notes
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


def holding(cells):
    return source([{"id": number, "x": cell} for number, cell in enumerate(cells)])


MOMENTS = ["2024-03-03T14:30:00", "2024-03-03T23:30:00-05:00", "2024-12-31 08:00", "2024-03"]


@pytest.mark.parametrize(
    ("cells", "expression", "rows"),
    [
        (["31/12/2019", "15/06/2024"], "x>=2024-06-01", [1]),
        (["31.12.2019", "05.06.2024"], "x>=01.06.2024", [1]),
        (["12/31/2019", "6/5/2024 1:30 PM"], "x>6/5/2024 13:00", [1]),
        (["3 March 2024", "Apr 1, 2023", "2024年3月4日"], "x=2024-03", [0, 2]),
        (["Sun, 03 Mar 2024 23:30:00 -0100", "03-Mar-2024"], "x=2024-03-04", [0]),
        (MOMENTS, "x=2024-03-03", [0]),
        (MOMENTS, "x!=2024-03-03", [1, 2, 3]),
        (MOMENTS, "x<=2024-03-03", [0, 3]),
        (MOMENTS, "x>2024-03-03", [1, 2]),
        (MOMENTS, "x<=2024", [0, 1, 2, 3]),
        (MOMENTS, "x<2024-03-01T00:00", []),
        (MOMENTS, "x=2024-03-03T16:30+02:00", [0]),
        (["9,50", "12,50", "100,00"], "x>=20,00", [2]),
        (["9,50 €", "1.299,00 €", "-3 €"], "x>9.5", [1]),
        (["１２９９．５０", "(45.25)", "3.10-", "#DIV/0!"], "x<0", [1, 2]),
        (["1 234,5", "999"], "x>1000", [0]),
        (["9%", "12.5%", "100%"], "x>10%", [1, 2]),
        (["999.50", "1200", "2"], "x<1,000", [0, 2]),
        (["$1,299", "$999"], "x>1000", [0]),
        (["01/02/2024", "03/04/2024"], "x=03/04/2024", [1]),
        (["pear", "apple"], "x<banana", [1]),
    ],
)
def test_a_value_is_read_in_its_fields_notation(cells, expression, rows):
    shop = holding(cells)
    assert np.flatnonzero(Condition.parse(expression, shop).met(shop)).tolist() == rows


@pytest.mark.parametrize(
    ("cells", "expression", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "x>=2024-03-01", "day and month cannot be told apart"),
        (["01/02/2024", "03/04/2024"], "x=2024-02-01", "day and month cannot be told apart"),
        (["31/12/19", "15/06/24"], "x>=01/01/20", "cannot be compared"),
        (["2024-01-01", "2024-02-01", "soon"], "x>=today", "not all its values are dates"),
        (["2024-01-01"], "x>=yesterday", "holds dates"),
        (["2024-01-01"], "x>=01/02/2024", "could be 2024-02-01 or 2024-01-02"),
        (["0.2"], "x>10%", "write no %"),
        (["20%"], "x>0.1", "write a %"),
        (["9,50"], "x<1,000", "could be 1000 or 1"),
        (["1,234", "900"], "x<1,000", "plain numbers"),
        (["9 kg", "10 kg"], "x<10 kg", "plain numbers"),
    ],
)
def test_numbers_and_dates_are_never_ordered_as_text(cells, expression, cause):
    with pytest.raises(InputError, match=cause):
        Condition.parse(expression, holding(cells))


def test_numbers_and_dates_line_up_with_their_documents():
    prices, days = (
        holding(cells).field("x").numbers(3)
        for cells in (["12,5", "n/a", "3"], ["1970-01-03T12:00", "1969", None])
    )
    np.testing.assert_array_equal(prices, [12.5, np.nan, 3])
    np.testing.assert_array_equal(days, [2.5, -365, np.nan])


@pytest.mark.parametrize(
    "columns", [(["9,50", "1,25"], ["9.5"]), (["31/12/2019", "01/01/2020"], ["12/31/2019"])]
)
def test_groups_agree_although_the_sources_differ_in_notation(columns):
    assert [codes.tolist() for codes in group_codes("x", [*map(holding, columns)])] == [[0, 1], [0]]


@pytest.mark.parametrize("typed", ["Linksys", "linksis"])
def test_a_value_that_no_document_has_is_answered_with_the_near_one(typed):
    shop = holding(["LINKSYS", "Sony"])
    notes = near_value_notes([Condition.parse(each, shop) for each in (f"x={typed}", "x=Sony")], shop)
    assert notes == (f"No document of shop has x {typed!r}. Did you mean 'LINKSYS'?",)
