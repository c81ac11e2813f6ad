"""Which columns count, and what kind of task the sources pose."""

import numpy as np
import pytest

import cst_search
from cst_search import InputError
from tests.examples import cst, cst_rows, write_documents
from tests.shops import is_right, links, listings

_GIVEN = ["Anna", "Boris", "Clara", "Dmitri", "Elena", "Farid", "Greta", "Hugo", "Ines", "Jonas"]
_FAMILY = ["Schneider", "Novak", "Okafor", "Lindqvist", "Moreau", "Tanaka", "Fernandez", "Kowalski"]
_STREETS = ["Mill", "Harbour", "Orchard", "Station", "Chapel", "Meadow", "Quarry"]


def people():
    """Generated records. Many share a name, and the second table has typing errors and gaps."""
    rng, register, patients = np.random.default_rng(0), [], []
    for number in range(300):
        given, family, street = (str(rng.choice(each)) for each in (_GIVEN, _FAMILY, _STREETS))
        born, street = (
            str(np.datetime64("1950-01-01") + rng.integers(18_000)),
            f"{rng.integers(1, 90)} {street}",
        )
        register.append(
            {
                "id": f"s{number:04}",
                "first_name": given,
                "last_name": family,
                "born": born,
                "address": f"{street} Road",
            }
        )
        slip = rng.integers(1, 4 * len(family))
        patients.append(
            {
                "id": f"m{number:04}",
                "forename": given,
                "surname": family[:slip] + family[slip + 1 :],
                "dob": born if rng.random() < 0.9 else None,
                "street": f"{street} Rd" if rng.random() < 0.8 else None,
            }
        )
    return {"register": register, "patients": patients}


def accuracy(hits):
    return np.mean([is_right(hit) for hit in hits if not hit.known])


def term_names(index):
    return " ".join(term.name for term in index.explain("shop", "s0100", "m0100").terms)


@pytest.mark.parametrize("known", [0, 60])
def test_a_table_of_people_is_matched_by_its_columns(tmp_path, known):
    index = cst_search.build(people(), links(range(known)) or None, path=tmp_path)
    assert accuracy(index.match("register", k=1)) >= 0.95
    assert any("born / dob" in note for note in index.notes)


def test_explanations_with_fields_add_up(shops):
    assert "price" in term_names(shops)
    for query in ("s0001", "s0200"):
        for hit in shops.search("shop", id=query, k=400)[::57]:
            explanation = shops.explain("shop", query, hit.target)
            assert sum(term.contribution for term in explanation.terms) == pytest.approx(hit.score, abs=1e-3)
            assert explanation.probability == pytest.approx(hit.probability, abs=1e-5)


@pytest.mark.parametrize("filler", ["", "{side}{number}x"], ids=["empty elsewhere", "unrelated elsewhere"])
def test_a_column_that_only_repeats_the_links_is_not_trusted(shops, tmp_path, filler):
    sources = {
        name: [
            row
            | {
                "ticket": f"t{number}q"
                if number < 150
                else filler.format(side=name, number=number + 1000 * side)
            }
            for number, row in enumerate(rows)
        ]
        for side, (name, rows) in enumerate(listings(400).items())
    }
    index = cst_search.build(sources, links(range(150)), path=tmp_path)
    assert any("ticket is no evidence" in note for note in index.notes)
    assert index.match("shop").to_arrow()["score"] == shops.match("shop").to_arrow()["score"]


def test_a_column_may_be_called_record(tmp_path):
    sources = {name: [row | {"record": row["text"]} for row in rows] for name, rows in listings(60).items()}
    assert any("record" in note for note in cst_search.build(sources, links(range(30)), path=tmp_path).notes)


def test_a_column_may_be_a_number_in_two_sources_and_text_in_a_third(tmp_path):
    sources = listings(60)
    sources["outlet"] = [
        row | {"id": f"o{row['id'][1:]}", "price": f"D-{row['price']}"} for row in sources["market"]
    ]
    index = cst_search.build(sources, links(range(30)), path=tmp_path)
    assert min(accuracy(index.match("shop", to=name, k=1)) for name in ("market", "outlet")) > 0.8


def test_an_update_says_when_a_column_no_longer_holds_numbers(tmp_path):
    sources = listings(60)
    cst_search.build(sources, links(range(30)), path=tmp_path)
    sources["shop"][0]["price"] = "call us"
    assert "price in shop is a number" in " ".join(
        cst_search.update(tmp_path, sources, links(range(30))).notes
    )


def test_links_that_pair_off_a_small_collection_are_one_to_one(languages):
    assert "ko to en is one-to-one (inferred;" in " ".join(languages.notes)


@pytest.fixture
def index_command(tmp_path):
    files = [write_documents(tmp_path / f"{name}.jsonl", rows) for name, rows in listings(120).items()]
    (tmp_path / "links.csv").write_text("shop,market\n" + "".join(f"{a},{b}\n" for a, b in links(range(50))))
    return "index", *files, "--links", tmp_path / "links.csv", "-o", tmp_path / "index"


def test_an_ignored_column_is_no_evidence_but_still_filters_even_after_retraining(index_command):
    path = index_command[-1]
    assert "field 'cost' to ignore" in cst(*index_command, "--ignore-column", "cost", status=2).stderr
    cst(*index_command, "--ignore-column", "price")
    cst("update", path, "--retrain")
    index = cst_search.open(path)
    assert "price" not in term_names(index)
    assert max(int(hit.fields["price"]) for hit in index.match("shop", filter="price<100")) < 100


@pytest.mark.parametrize(
    ("relation", "shared"),
    [
        ("one-to-one", ()),
        ("many-to-one", ("shop",)),
        ("one-to-many", ("market",)),
        ("many-to-many", ("shop", "market")),
    ],
)
def test_the_relation_says_whose_targets_may_be_shared(index_command, relation, shared):
    assert f"is {relation} (as given)" in " ".join(cst(*index_command, "--relation", relation).stderr.split())
    index = cst_search.open(index_command[-1])
    for source, query, taken in ("shop", "s0100", "m0001"), ("market", "m0100", "s0001"):
        terms = {term.name for term in index.explain(source, query, taken).terms}
        assert ("taken" in terms) == (source not in shared)
    assert cst_rows("match", index.path, "--from", "shop", "--one-to-one")


def test_an_unknown_relation_is_named(tmp_path):
    with pytest.raises(InputError, match="no relation 'few'"):
        cst_search.build(listings(5), path=tmp_path, relation="few")
