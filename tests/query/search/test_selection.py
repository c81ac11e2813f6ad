import csv

import pytest

import cst_search
from cst_search import InputError
from tests.examples import JARGON, cst, cst_rows

TEXTS = ["a drone that lands at sea", "battery, cooled", "a battery"]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def found(hits):
    return [(hit.query, hit.target, pytest.approx(hit.probability, abs=1e-5)) for hit in hits]


@pytest.fixture(scope="module")
def papers():
    return read(JARGON / "papers.csv")[:12]


def test_typed_queries_get_the_hits_of_single_searches_in_their_order(jargon, tmp_path):
    expected = found(hit for text in TEXTS for hit in jargon.search("papers", text=text, k=3))
    (tmp_path / "queries.txt").write_text("\n\n".join([*TEXTS, TEXTS[0]]))
    table = write(tmp_path / "queries.csv", [{"Query": text} for text in TEXTS])
    assert len(expected) == 9
    for queries in TEXTS, tmp_path / "queries.txt", table:
        hits = jargon.match("papers", queries=queries, k=3)
        assert [(hit.query, hit.target, hit.probability) for hit in hits] == expected


def test_new_documents_keep_their_ids_or_are_numbered(jargon, papers):
    named = jargon.match("papers", queries=papers, k=1)
    bare = [{name: cell for name, cell in paper.items() if name != "id"} for paper in papers]
    numbered = jargon.match("papers", queries=bare, k=1).to_pandas()
    assert [hit.query for hit in named] == [paper["id"] for paper in papers]
    assert numbered["query"].tolist() == [*range(1, 13)]
    assert numbered["target"].tolist() == [hit.target for hit in named]
    alike = jargon.match("papers", ids=named.queries, k=1, similar=True)
    assert sum(new.target == old.target for new, old in zip(named, alike, strict=True)) >= 9


def test_new_documents_obey_same_and_filters(jargon, papers):
    hits = jargon.match("papers", queries=papers, same="subject", filter="subject!=energy")
    subjects = {paper["id"]: paper["subject"] for paper in papers}
    assert hits and all(hit.fields["subject"] == subjects[hit.query] != "energy" for hit in hits)


def test_new_documents_are_read_with_the_sources_own_column_names(tmp_path):
    def rows(name):
        return [{"ref": row["id"], "blurb": row["title"]} for row in read(JARGON / f"{name}.csv")]

    sources = [write(tmp_path / f"{name}.csv", rows(name)) for name in ("papers", "patents")]
    index = cst_search.build(
        sources, JARGON / "links.tsv", path=tmp_path / "index", id_column="ref", text_column="blurb"
    )
    hits = index.match("papers", queries=[{"ref": "new", "blurb": TEXTS[0]}], k=1)
    assert [(hit.query, hit.target) for hit in hits] == [
        ("new", index.search("papers", text=TEXTS[0])[0].target)
    ]


def test_the_command_shows_the_queries_and_lists_the_unmatched(jargon, papers, tmp_path):
    queries = write(tmp_path / "new.csv", [*papers[:2], dict.fromkeys(papers[0], "") | {"id": "blank"}])
    hits, rest = tmp_path / "hits.csv", tmp_path / "rest.csv"
    asking = "match", jargon.path, "--from", "papers", "--queries", queries
    result = cst(*asking, "-k", 1, "--show-query", "title", "-o", hits, "--unmatched", rest)
    assert [row["query_title"] for row in read(hits)] == [paper["title"] for paper in papers[:2]]
    assert [row["id"] for row in read(rest) if row["source"] == "papers"] == ["blank"]
    assert "No hits for blank" in result.stderr


@pytest.mark.parametrize("option", ["--queries", "--pairs"])
def test_the_given_file_is_never_replaced(jargon, tmp_path, option):
    given, asking = tmp_path / "hits.csv", ("match", jargon.path, "--from", "papers")
    cst(*asking, "-k", 1, "-o", given)
    before = given.read_bytes()
    assert "input" in cst(*asking, option, given, "-o", given, status=2).stderr
    assert given.read_bytes() == before


@pytest.mark.parametrize("score", ["combined", "cst", "blda"])
def test_given_pairs_score_as_their_hits_do(jargon, score):
    hits = jargon.match("patents", k=40, score=score)
    judged = jargon.match("patents", pairs=[(hit.target, hit.query) for hit in hits][::-1], score=score)
    assert [(hit.query, hit.rank, hit.known) for hit in judged][:1] == [(hits[0].query, 1, hits[0].known)]
    expected = {(hit.query, hit.target): hit for hit in hits}
    assert len(judged) == len(expected)
    for hit in judged:
        other = expected[hit.query, hit.target]
        assert hit.known == other.known
        assert (hit.score, hit.probability) == pytest.approx((other.score, other.probability), abs=1e-3)


def test_pairs_are_scored_whatever_their_labels_and_unknown_ids_are_named(jargon, tmp_path):
    hits = jargon.search("papers", id="paper-398", k=3)
    rows = [
        {"papers": "paper-398", "patents": hit.target, "label": label}
        for hit, label in zip(hits, [0, "", 1], strict=True)
    ]
    pairs = write(tmp_path / "pairs.csv", [*rows, rows[0] | {"patents": "gone"}])
    scored = cst_rows("match", jargon.path, "--from", "papers", "--pairs", pairs, "-k", 1)
    assert [(row["query"], row["target"], row["probability"]) for row in scored] == found(hits)
    assert "'gone' (line 5)" in jargon.match("papers", pairs=pairs).notes[0]


def test_a_pair_that_same_rules_out_has_no_chance(jargon, papers):
    pairs = [(papers[0]["id"], patent["id"]) for patent in read(JARGON / "patents.csv")]
    hits = [hit for hit in jargon.match("papers", pairs=pairs, same="subject") if not hit.known]
    assert {hit.probability for hit in hits if hit.fields["subject"] != papers[0]["subject"]} == {0}
    assert any(hit.probability for hit in hits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": []}, "no queries"),
        ({"queries": [" "]}, "only blanks"),
        ({"queries": "absent.txt"}, "cannot be read"),
        ({"queries": [{"colour": "red"}]}, "no column to search with"),
        ({"queries": [{"id": 1, "text": "a"}, {"id": 1, "text": "b"}]}, "same id"),
        ({"queries": TEXTS, "same": "subject"}, "typed queries have none"),
        ({"queries": TEXTS, "one_to_one": True}, "cst update"),
        ({"queries": TEXTS, "pairs": []}, "not both"),
        ({"pairs": []}, "no pairs"),
        ({"pairs": [{"papers": "a", "patents": "b"}]}, "unknown id"),
        ({"pairs": JARGON / "links.tsv", "one_to_one": True}, "one by one"),
    ],
)
def test_mistakes_are_named(jargon, options, message):
    with pytest.raises(InputError, match=message):
        jargon.match("papers", **options)
